// The C API's structs, as the core's operands.
#pragma once

#include "core/call.hpp"
#include "opspec_batch.h"

namespace opspec_core::exported {

// A copy of what the params struct holds for a param. One that was not set has neither part.
struct Value {
    std::optional<int64_t> whole;
    std::vector<double> reals;
};

Value given(int64_t value);
Value given(double value);
Value given(const OpspecValues& values);

// Each list is in the spec's order. `arrays` is empty, or has an entry for each param.
struct Settings {
    std::vector<int64_t> options;
    std::vector<Value> params;
    std::vector<OpspecArray> arrays;

    bool has_device_params() const;
};

const Dtype* read_dtype(OpspecDtype dtype, const Label& label);
OpspecDtype dtype_number(const Dtype& dtype);
Layout read_layout(OpspecLayout layout, const Label& label);

Operand read_tensors(OpspecImages images, std::string_view name, Arena& arena);
Span<const Operand> read_params(const Plan& plan, const Settings& settings, Arena& arena);

}  // namespace opspec_core::exported

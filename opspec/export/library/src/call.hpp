// One call: checked, and then run.
#pragma once

#include "plan.hpp"

namespace opspec_library {

// A copy of the caller's options and params, in the spec's order. A param that was not set has no elements.
struct Arguments {
    std::vector<int64_t> options;
    std::vector<std::vector<Number>> params;
};

std::vector<Number> given(int64_t value);
std::vector<Number> given(double value);
std::vector<Number> given(const OpspecValues& values);

using Tensors = std::vector<const OpspecTensor*>;

const Cell& find_cell(const Operator& op, OpspecDtype dtype, int64_t channels, OpspecLayout layout,
                      const Arguments& arguments);
std::vector<std::vector<Number>> read_params(const Operator& op, const Cell& cell, const Arguments& arguments);
void check_stream(int32_t device, OpspecStream stream);

// The constructor and `set_output` refuse whatever breaks a rule, so that `run` has nothing left to refuse.
class Call {
public:
    Call(const Operator& op, const Tensors& inputs, const Arguments& arguments);

    OpspecTensor describe_output(OpspecLayout layout) const;
    void report(double* values) const { scope_.cell->report(scope_, values); }
    void set_output(const OpspecTensor* dst);
    void run(OpspecStream stream) const;

private:
    void read_inputs(const Operator& op, const Tensors& inputs);
    void measure();

    Scope scope_;
    size_t output_;  // its place among the buffers
    int32_t device_;
    bool is_batched_ = false;
    int64_t samples_ = 1;
    std::vector<Size> buffer_sizes_, stage_sizes_;
};

}  // namespace opspec_library

// One call from C, from its arguments to its work.
#pragma once

#include <memory>

#include "arguments.hpp"
#include "core/latch.hpp"
#include "definition.hpp"

namespace opspec_core::exported {

using Inputs = std::initializer_list<OpspecImages>;

void run(Definition& definition, Inputs dst, Inputs inputs, const Settings& settings, OpspecStream stream);

// `count` is how many tensors `dst` has room for, and becomes how many the result has, or OPSPEC_NOT_A_LIST.
void describe(Definition& definition, OpspecTensor* dst, int64_t& count, int32_t output, OpspecLayout layout,
              Inputs inputs, const Settings& settings);

// `values` has room for the members of `count` reports structs.
void report(Definition& definition, double* values, int64_t count, Inputs inputs, const Settings& settings);

// The stateful form of an operator that has latched inputs.
class Latched {
public:
    Latched(Definition& definition, int64_t width, int64_t height, int32_t device, OpspecDtype dtype, int64_t channels,
            Settings settings);

    // `frames` has an entry for each input, which may be null.
    void push(const OpspecTensor* dst, Inputs frames, OpspecStream stream);

private:
    Definition& definition_;
    Settings settings_;
    std::unique_ptr<Latch> latch_;
    std::mutex lock_;
};

}  // namespace opspec_core::exported

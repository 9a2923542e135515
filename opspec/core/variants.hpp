// Choosing the quickest of a stage's kernels that a launch's arrays allow.
#pragma once

#include "launches.hpp"

namespace opspec_core {

// The rectangle that a launch covers, and the stage's buffers as that launch sees them.
struct Extent {
    Column height, width;
    int64_t samples;
    bool per_sample;  // whether the samples differ in anything but a constant step
    Span<Images> buffers;

    int64_t entries() const { return per_sample ? samples : 1; }  // of each column
    double positions() const;
};

// Pointwise work on contiguous images is first joined into one long row, so that an odd width costs nothing.
const Kernel& choose_kernel(const Plan& plan, size_t number, Target target, Extent& extent, Kernels& kernels,
                            Arena& arena);

}  // namespace opspec_core

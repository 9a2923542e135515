// From a checked call to launches: which kernel of each stage, its record and its grid.
#pragma once

#include "plan.hpp"

namespace opspec_library {

// A buffer's address. In the workspace, which is not allocated yet, `data` is null.
struct Place {
    unsigned char* data;
    int64_t workspace_offset;
};

struct Launch {
    const Kernel* kernel;
    Record record;
    int64_t samples, blocks;
    double positions;
    int64_t cleared_bytes;  // how much of the last buffer must be zero beforehand
    std::vector<Place> places;

    std::vector<void*> addresses(unsigned char* workspace) const;
};

struct Launches {
    std::vector<Launch> items;
    int64_t workspace_bytes = 0;
};

// `scope` holds the inputs and the output.
Launches plan_launches(Scope scope, const std::vector<Size>& buffer_sizes, const std::vector<Size>& stage_sizes,
                       int64_t samples, bool on_gpu);

}  // namespace opspec_library

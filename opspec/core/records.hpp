// A kernel's records: all that it uses which is known before its launch.
#pragma once

#include "plan.hpp"

namespace opspec_core {

struct Records {
    Span<char> bytes;  // one record, or one for each sample
    int64_t blocks;    // the grid's, for each sample
};

Records fill_records(const Kernel& kernel, const Scope& scope, Arena& arena);

}  // namespace opspec_core

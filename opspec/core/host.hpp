// Running launches on the host's cores.
#pragma once

#include "launches.hpp"

namespace opspec_core {

// OPSPEC_THREADS, or else the cores that this process may use.
int64_t thread_count();

// It reads the environment only for launches that are worth sharing out.
int64_t threads_for(const Launches& launches);

void run_on_host(const Launches& launches, char* workspace, int64_t threads, Arena& arena);

}  // namespace opspec_core

// What the library takes from CUDA's runtime: its kernels, which nvcc built, and pools. The core does the rest.
#pragma once

#include <functional>
#include <memory>

#include "core/driver.hpp"

namespace opspec_core::exported {

#ifdef OPSPEC_NO_BATCHES
constexpr bool has_batch_kernels = false;
#else
constexpr bool has_batch_kernels = true;
#endif

using Workspace = std::unique_ptr<char, std::function<void(char*)>>;

void require_gpu(int32_t device);

// On the current GPU.
void* gpu_function(const void* symbol);

// For the work that is queued on the stream while it lives.
Workspace gpu_workspace(int64_t bytes, int32_t device, Stream stream);

void release_gpu_memory();

}  // namespace opspec_core::exported

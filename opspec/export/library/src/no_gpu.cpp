// Stands in for gpu.cpp in a build without CUDA, where no call gets past `require_gpu`.
#include "core/failure.hpp"
#include "gpu.hpp"

namespace opspec_core::exported {

void require_gpu(int32_t device) {
    fail(Status::unavailable, "GPU ", device, " cannot be used: the library was built without CUDA");
}

void* gpu_function(const void* /*symbol*/) { return nullptr; }

Workspace gpu_workspace(int64_t /*bytes*/, int32_t /*device*/, Stream /*stream*/) { return nullptr; }

void release_gpu_memory() {}

}  // namespace opspec_core::exported

// Stands in for gpu.cpp in a build without CUDA.
#include "backends.hpp"
#include "errors.hpp"

namespace opspec_library {

void require_gpu(int32_t device) {
    throw Failure{OPSPEC_UNAVAILABLE, "", text("GPU ", device, " cannot be used: the library was built without CUDA")};
}

void run_on_gpu(const Launches&, int32_t device, OpspecStream) { require_gpu(device); }

void release_gpu_memory() {}

std::unique_ptr<Store> gpu_store(int32_t device) {
    require_gpu(device);
    return nullptr;
}

}  // namespace opspec_library

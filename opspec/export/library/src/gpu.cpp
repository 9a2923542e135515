#include "gpu.hpp"

#include <cuda_runtime.h>

#include <map>
#include <mutex>

#include "core/gpu_memory.hpp"

namespace opspec_core::exported {
namespace {

std::mutex pools_lock;
std::map<int32_t, cudaMemPool_t> pools;

void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    cudaGetLastError();  // it is reported here, so the caller's next CUDA call must not see it
    fail(error == cudaErrorMemoryAllocation ? Status::out_of_memory : Status::failed,
         "CUDA: ", cudaGetErrorString(error));
}

// Each device has its own pool, which keeps its memory between calls.
cudaMemPool_t pool_of(int32_t device) {
    const std::lock_guard<std::mutex> held(pools_lock);
    if (!pools.count(device)) {
        cudaMemPoolProps properties = {};
        properties.allocType = cudaMemAllocationTypePinned;
        properties.location.type = cudaMemLocationTypeDevice;
        properties.location.id = device;
        cudaMemPool_t pool = nullptr;
        uint64_t kept = UINT64_MAX;
        const BesideCaptures guard;
        check(cudaMemPoolCreate(&pool, &properties));
        check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
        pools[device] = pool;
    }
    return pools[device];
}

}  // namespace

void require_gpu(int32_t device) {
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess) fail(Status::unavailable, "no CUDA device is usable: ", cudaGetErrorString(error));
    if (device >= count) fail(Status::unavailable, "there is no GPU ", device, ": this machine has ", count);
}

void* gpu_function(const void* symbol) {
    cudaFunction_t function = nullptr;
    check(cudaGetFuncBySymbol(&function, symbol));
    return function;
}

Workspace gpu_workspace(int64_t bytes, int32_t device, Stream stream) {
    auto* const own = static_cast<cudaStream_t>(stream);
    void* data = nullptr;
    check(cudaMallocFromPoolAsync(&data, bytes, pool_of(device), own));
    return {static_cast<char*>(data), [own](char* block) { cudaFreeAsync(block, own); }};
}

void release_gpu_memory() {
    GpuMemory::release_idle();
    const std::lock_guard<std::mutex> held(pools_lock);
    for (const auto& entry : pools) check(cudaMemPoolTrimTo(entry.second, 0));
}

}  // namespace opspec_core::exported

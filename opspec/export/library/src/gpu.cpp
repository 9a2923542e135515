#include <cuda_runtime.h>

#include <algorithm>
#include <list>
#include <map>
#include <mutex>

#include "backends.hpp"
#include "errors.hpp"

namespace opspec_library {
namespace {

constexpr int64_t max_grid_rows = 65535;

std::mutex lock;
std::map<int32_t, cudaMemPool_t> pools;
std::list<Record> captured_records;  // a graph may be replayed at any time, so these are never freed

void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    cudaGetLastError();  // it is reported here, so the caller's next CUDA call must not see it
    const OpspecStatus status = error == cudaErrorMemoryAllocation ? OPSPEC_OUT_OF_MEMORY : OPSPEC_FAILED;
    throw Failure{status, "", text("CUDA: ", cudaGetErrorString(error))};
}

class OnDevice {
public:
    explicit OnDevice(int device) : device_(device) {
        check(cudaGetDevice(&previous_));
        if (previous_ != device_) check(cudaSetDevice(device_));
    }
    OnDevice(const OnDevice&) = delete;
    ~OnDevice() {
        if (previous_ != device_) cudaSetDevice(previous_);
    }

private:
    int device_, previous_ = 0;
};

// Each device has its own pool, which keeps its memory between calls.
cudaMemPool_t pool_of(int32_t device) {
    const std::lock_guard<std::mutex> held(lock);
    if (!pools.count(device)) {
        cudaMemPoolProps properties = {};
        properties.allocType = cudaMemAllocationTypePinned;
        properties.location.type = cudaMemLocationTypeDevice;
        properties.location.id = device;
        cudaMemPool_t pool;
        uint64_t kept = UINT64_MAX;
        cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;  // the first call may be a captured one
        cudaThreadExchangeStreamCaptureMode(&mode);
        cudaError_t error = cudaMemPoolCreate(&pool, &properties);
        if (error == cudaSuccess) error = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept);
        cudaThreadExchangeStreamCaptureMode(&mode);
        check(error);
        pools[device] = pool;
    }
    return pools[device];
}

// Memory for the work that is queued on a stream during its lifetime.
class Scratch {
public:
    Scratch(size_t bytes, int32_t device, cudaStream_t stream) : stream_(stream) {
        if (bytes) check(cudaMallocFromPoolAsync(&data_, bytes, pool_of(device), stream));
    }
    Scratch(const Scratch&) = delete;
    ~Scratch() {
        if (data_) cudaFreeAsync(data_, stream_);
    }
    unsigned char* data() const { return static_cast<unsigned char*>(data_); }

private:
    void* data_ = nullptr;
    cudaStream_t stream_;
};

size_t uploaded_bytes(const Launch& launch) { return launch.kernel->record_in_memory ? launch.record.size() * 8 : 0; }

void upload(void* to, const Launch& launch, cudaStream_t stream) {
    const Record* record = &launch.record;
    cudaStreamCaptureStatus capture;
    check(cudaStreamIsCapturing(stream, &capture));
    if (capture != cudaStreamCaptureStatusNone) {
        const std::lock_guard<std::mutex> held(lock);
        record = &captured_records.emplace_back(launch.record);
    }
    check(cudaMemcpyAsync(to, record->data(), uploaded_bytes(launch), cudaMemcpyHostToDevice, stream));
}

void enqueue(const Launch& launch, unsigned char* workspace, void* record_address, cudaStream_t stream) {
    std::vector<void*> buffers = launch.addresses(workspace);
    if (launch.cleared_bytes) check(cudaMemsetAsync(buffers.back(), 0, launch.cleared_bytes, stream));
    int64_t samples = launch.samples;
    std::vector<void*> arguments{const_cast<int64_t*>(launch.record.data()), &samples};
    if (launch.kernel->record_in_memory) {
        upload(record_address, launch, stream);
        arguments[0] = &record_address;
    }
    for (void*& buffer : buffers) arguments.push_back(&buffer);
    const int64_t rows = std::min(samples, max_grid_rows);
    const dim3 grid(launch.blocks, rows, (samples + rows - 1) / rows);
    check(cudaLaunchKernel(launch.kernel->on_gpu(), grid, dim3(launch.kernel->threads), arguments.data(), 0, stream));
}

class GpuStore : public Store {
public:
    explicit GpuStore(int32_t device) : device_(device) {
        const OnDevice current(device_);
        check(cudaEventCreateWithFlags(&last_work_, cudaEventDisableTiming));
    }
    ~GpuStore() override {
        cudaEventSynchronize(last_work_);
        for (void* block : blocks_) cudaFree(block);
        cudaEventDestroy(last_work_);
    }
    void* allocate(size_t bytes) override {
        const OnDevice current(device_);
        check(cudaMalloc(&blocks_.emplace_back(), bytes));
        return blocks_.back();
    }
    void copy(void* to, const void* from, size_t bytes, OpspecStream stream) override {
        const OnDevice current(device_);
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, (cudaStream_t)stream));
    }
    void begin(OpspecStream stream) override {
        const OnDevice current(device_);
        check(cudaStreamWaitEvent((cudaStream_t)stream, last_work_));
    }
    void end(OpspecStream stream) override {
        const OnDevice current(device_);
        check(cudaEventRecord(last_work_, (cudaStream_t)stream));
    }

private:
    int32_t device_;
    cudaEvent_t last_work_ = nullptr;
    std::vector<void*> blocks_;
};

}  // namespace

void require_gpu(int32_t device) {
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess) throw Failure{OPSPEC_UNAVAILABLE, "", text("no CUDA device is usable: ", cudaGetErrorString(error))};
    if (device >= count) throw Failure{OPSPEC_UNAVAILABLE, "", text("there is no GPU ", device, ": this machine has ", count)};
}

void run_on_gpu(const Launches& launches, int32_t device, OpspecStream stream) {
    const OnDevice current(device);
    size_t offset = launches.workspace_bytes, total = offset;
    for (const Launch& launch : launches.items) total += uploaded_bytes(launch);
    const Scratch scratch(total, device, (cudaStream_t)stream);
    for (const Launch& launch : launches.items) {
        enqueue(launch, scratch.data(), scratch.data() + offset, (cudaStream_t)stream);
        offset += uploaded_bytes(launch);
    }
}

void release_gpu_memory() {
    const std::lock_guard<std::mutex> held(lock);
    for (const auto& entry : pools) check(cudaMemPoolTrimTo(entry.second, 0));
}

std::unique_ptr<Store> gpu_store(int32_t device) {
    require_gpu(device);
    return std::make_unique<GpuStore>(device);
}

}  // namespace opspec_library

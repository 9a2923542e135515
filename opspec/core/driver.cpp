#include "driver.hpp"

#include <dlfcn.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "failure.hpp"

namespace opspec_core {
namespace {

std::atomic<const Driver*> loaded_driver{nullptr};

Driver functions_from(const std::function<void*(const char*)>& find) {
    const auto bind = [&](auto& function, const char* name) {
        function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(find(name));
        if (!function) fail(Status::unavailable, "the CUDA driver has no ", name, ": install one for CUDA 12 or later");
    };
    Driver table{};
    bind(table.init, "cuInit");
    bind(table.error_text, "cuGetErrorString");
    bind(table.device_count, "cuDeviceGetCount");
    bind(table.retain_primary_context, "cuDevicePrimaryCtxRetain");
    bind(table.current_device, "cuCtxGetDevice");
    bind(table.push_context, "cuCtxPushCurrent_v2");
    bind(table.pop_context, "cuCtxPopCurrent_v2");
    bind(table.create_stream, "cuStreamCreate");
    bind(table.synchronize_stream, "cuStreamSynchronize");
    bind(table.wait_for_event, "cuStreamWaitEvent");
    bind(table.create_event, "cuEventCreate");
    bind(table.record_event, "cuEventRecord");
    bind(table.query_event, "cuEventQuery");
    bind(table.synchronize_event, "cuEventSynchronize");
    bind(table.destroy_event, "cuEventDestroy_v2");
    bind(table.allocate, "cuMemAlloc_v2");
    bind(table.free, "cuMemFree_v2");
    bind(table.free_in_order, "cuMemFreeAsync");
    bind(table.allocate_pinned, "cuMemHostAlloc");
    bind(table.free_pinned, "cuMemFreeHost");
    bind(table.upload, "cuMemcpyHtoDAsync_v2");
    bind(table.copy, "cuMemcpyDtoDAsync_v2");
    bind(table.fill, "cuMemsetD8Async");
    bind(table.launch, "cuLaunchKernel");
    table.parameter_info = reinterpret_cast<decltype(table.parameter_info)>(find("cuFuncGetParamInfo"));
    bind(table.capture_info, "cuStreamGetCaptureInfo_v2");
    bind(table.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
    bind(table.create_user_object, "cuUserObjectCreate");
    bind(table.release_user_object, "cuUserObjectRelease");
    bind(table.give_to_graph, "cuGraphRetainUserObject");
    return table;
}

std::string cuda_error_text(const Driver& table, int result) {
    const char* known = nullptr;
    table.error_text(result, &known);
    return known ? known : text("error ", result);
}

Handle primary_context(int32_t device) {
    static std::mutex lock;
    static auto& contexts = *new std::map<int32_t, Handle>();  // calls may come while the program ends
    const std::lock_guard<std::mutex> held(lock);
    Handle& context = contexts[device];
    if (context) return context;
    int count = 0;
    check_cuda(driver().device_count(&count));
    if (device >= count) fail(Status::unavailable, "there is no GPU ", device, ": this machine has ", count);
    check_cuda(driver().retain_primary_context(&context, device));
    return context;
}

}  // namespace

void use_driver(const std::function<void*(const char*)>& find) {
    auto table = std::make_unique<const Driver>(functions_from(find));
    if (const int result = table->init(0)) {
        fail(Status::unavailable, "no CUDA device is usable: ", cuda_error_text(*table, result));
    }
    const Driver* none = nullptr;
    if (loaded_driver.compare_exchange_strong(none, table.get())) static_cast<void>(table.release());
}

const Driver& driver() {
    if (!loaded_driver.load()) {
        void* const library = dlopen("libcuda.so.1", RTLD_NOW);
        if (!library) fail(Status::unavailable, "no CUDA device is usable: the driver, libcuda.so.1, was not found");
        use_driver([&](const char* name) { return dlsym(library, name); });
    }
    return *loaded_driver.load();
}

void check_cuda(int result) {
    if (!result) return;
    fail(result == cuda_out_of_memory ? Status::out_of_memory : Status::failed,
         "CUDA: ", cuda_error_text(driver(), result));
}

OnDevice::OnDevice(int32_t device) {
    int current = 0;
    if (driver().current_device(&current) == 0 && current == device) return;
    check_cuda(driver().push_context(primary_context(device)));
    has_pushed_ = true;
}

OnDevice::~OnDevice() {
    Handle popped = nullptr;
    if (has_pushed_) loaded_driver.load()->pop_context(&popped);
}

}  // namespace opspec_core

// The CUDA driver, as a table of the functions that the core uses. Nothing of CUDA's is needed to build it.
#pragma once

#include <cstdint>
#include <functional>

#include "span.hpp"

namespace opspec_core {

// The driver's handles and its addresses of device memory are all the size of a pointer.
using Stream = void*;
using Handle = void*;

constexpr int cuda_out_of_memory = 2, cuda_not_ready = 600, cuda_would_join_capture = 906;

struct Driver {
    int (*init)(unsigned flags);
    int (*error_text)(int error, const char** text);
    int (*device_count)(int* count);
    int (*retain_primary_context)(Handle* context, int device);
    int (*current_device)(int* device);
    int (*push_context)(Handle context);
    int (*pop_context)(Handle* context);
    int (*create_stream)(Stream* stream, unsigned flags);
    int (*synchronize_stream)(Stream stream);
    int (*wait_for_event)(Stream stream, Handle event, unsigned flags);
    int (*create_event)(Handle* event, unsigned flags);
    int (*record_event)(Handle event, Stream stream);
    int (*query_event)(Handle event);
    int (*synchronize_event)(Handle event);
    int (*destroy_event)(Handle event);
    int (*allocate)(char** address, size_t bytes);
    int (*free)(char* address);
    int (*free_in_order)(char* address, Stream stream);
    int (*allocate_pinned)(char** address, size_t bytes, unsigned flags);
    int (*free_pinned)(char* address);
    int (*upload)(char* to, const char* from, size_t bytes, Stream stream);
    int (*copy)(char* to, const char* from, size_t bytes, Stream stream);
    int (*fill)(char* address, unsigned char value, size_t bytes, Stream stream);
    int (*launch)(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned threads_x,
                  unsigned threads_y, unsigned threads_z, unsigned shared_bytes, Stream stream, void** arguments,
                  void** extra);
    int (*parameter_info)(Handle function, size_t index, size_t* offset, size_t* bytes);  // null before CUDA 12.4
    int (*capture_info)(Stream stream, int* status, uint64_t* id, Handle* graph, void* nodes, size_t* node_count);
    int (*exchange_capture_mode)(int* mode);
    int (*create_user_object)(Handle* object, void* data, void (*destroy)(void*), unsigned references, unsigned flags);
    int (*release_user_object)(Handle object, unsigned references);
    int (*give_to_graph)(Handle graph, Handle object, unsigned references, unsigned flags);
};

// Loads the machine's driver on first use.
const Driver& driver();

// Takes another in its place, given the address of each function by its name in the driver. It must come first.
void use_driver(const std::function<void*(const char* name)>& find);

void check_cuda(int result);

// Makes a GPU the current one, and gives the thread back what it had.
class OnDevice : Immovable {
public:
    explicit OnDevice(int32_t device);
    ~OnDevice();

private:
    bool has_pushed_ = false;
};

// While any thread captures a graph, allocating or asking about an event spoils the capture, unless it is done in this.
class BesideCaptures : Immovable {
public:
    BesideCaptures() { check_cuda(driver().exchange_capture_mode(&mode_)); }
    ~BesideCaptures() { driver_.exchange_capture_mode(&mode_); }

private:
    const Driver& driver_ = driver();
    int mode_ = 2;  // relaxed
};

// An event of the current device.
class Event : Immovable {
public:
    Event() { check_cuda(driver_.create_event(&handle_, without_timing)); }
    ~Event() { driver_.destroy_event(handle_); }

    void record(Stream stream) const { check_cuda(driver_.record_event(handle_, stream)); }
    void hold_back(Stream stream) const { check_cuda(driver_.wait_for_event(stream, handle_, 0)); }

    // These two belong inside BesideCaptures. After a fault of the GPU's, nothing is left to wait for.
    bool has_passed() const { return driver_.query_event(handle_) != cuda_not_ready; }
    void wait() const { driver_.synchronize_event(handle_); }

private:
    static constexpr unsigned without_timing = 2;

    const Driver& driver_ = driver();
    Handle handle_ = nullptr;
};

}  // namespace opspec_core

// Running launches, on the host's cores or on a GPU.
#pragma once

#include <memory>

#include "launches.hpp"

namespace opspec_library {

void run_on_host(const Launches& launches);

void require_gpu(int32_t device);
void run_on_gpu(const Launches& launches, int32_t device, OpspecStream stream);
void release_gpu_memory();

// Where a latch keeps its frames. Work between `begin` and `end` follows the last such work, whatever the stream.
class Store {
public:
    virtual ~Store() = default;
    virtual void* allocate(size_t bytes) = 0;
    virtual void copy(void* to, const void* from, size_t bytes, OpspecStream stream) = 0;
    virtual void begin(OpspecStream) {}
    virtual void end(OpspecStream) {}
};

std::unique_ptr<Store> host_store();
std::unique_ptr<Store> gpu_store(int32_t device);

}  // namespace opspec_library

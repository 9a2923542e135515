#include "gpu_memory.hpp"

#include <algorithm>

namespace opspec_core {
namespace {

// A copy this small from ordinary memory travels among the stream's commands, which is the cheapest for the host.
constexpr int64_t largest_inline_copy = 16 << 10, smallest_slot = 4 << 10;
constexpr int64_t first_chunk = 256 << 10, largest_chunk = 16 << 20;
constexpr unsigned non_blocking = 1, take_reference = 1, no_destructor_sync = 1;

struct Gpus {
    std::mutex lock;
    std::map<int32_t, GpuMemory*> memories;
};

Gpus& gpus() {
    static Gpus& all = *new Gpus();  // a graph may be destroyed while the program ends
    return all;
}

void gather(const Launches& launches, char* block) {
    for (const Upload& each : launches.uploads) std::copy(each.bytes.begin(), each.bytes.end(), block + each.offset);
}

}  // namespace

GpuMemory::GpuMemory() {
    const BesideCaptures guard;
    check_cuda(driver().create_stream(&side_stream_, non_blocking));
}

GpuMemory& GpuMemory::of(int32_t device) {
    const std::lock_guard<std::mutex> held(gpus().lock);
    const auto found = gpus().memories.find(device);
    return *(found == gpus().memories.end() ? gpus().memories.emplace(device, new GpuMemory()).first : found)->second;
}

void GpuMemory::Ring::collect() {
    const auto is_busy = [](const std::unique_ptr<Slot>& slot) { return !slot->used.has_passed(); };
    const auto idle = std::partition(in_use.begin(), in_use.end(), is_busy);
    std::move(idle, in_use.end(), std::back_inserter(spare));
    in_use.erase(idle, in_use.end());
}

void GpuMemory::Ring::grow(int64_t size) {
    const int64_t bytes = std::max(size, std::clamp(static_cast<int64_t>(count) * size, first_chunk, largest_chunk));
    char *pinned = nullptr, *on_gpu = nullptr;
    check_cuda(driver().allocate_pinned(&pinned, bytes, 0));
    if (const int result = driver().allocate(&on_gpu, bytes)) {
        driver().free_pinned(pinned);
        check_cuda(result);
    }
    chunks.emplace_back(pinned, on_gpu);
    for (int64_t offset = 0; offset + size <= bytes; offset += size, ++count) {
        Slot& slot = *spare.emplace_back(std::make_unique<Slot>());
        slot.pinned = pinned + offset;
        slot.on_gpu = on_gpu + offset;
        slot.size = size;
    }
}

std::unique_ptr<GpuMemory::Slot> GpuMemory::take(int64_t bytes) {
    int64_t size = smallest_slot;
    while (size < bytes) size *= 2;
    const std::lock_guard<std::mutex> held(lock_);
    Ring& ring = rings_[size];
    std::unique_ptr<Slot> slot;
    const BesideCaptures guard;
    if (!ring.in_use.empty() && ring.in_use.front()->used.has_passed()) {
        slot = std::move(ring.in_use.front());
        ring.in_use.pop_front();
        return slot;
    }
    if (ring.spare.empty()) ring.collect();  // the oldest may be on a stream that is stalled
    if (ring.spare.empty()) ring.grow(size);
    slot = std::move(ring.spare.back());
    ring.spare.pop_back();
    return slot;
}

std::unique_ptr<GpuMemory::Slot> GpuMemory::upload(const Launches& launches, Stream stream) {
    std::unique_ptr<Slot> slot = take(launches.upload_bytes);
    if (launches.upload_bytes <= largest_inline_copy) {
        std::array<char, largest_inline_copy> bytes;
        gather(launches, bytes.data());
        check_cuda(driver().upload(slot->on_gpu, bytes.data(), launches.upload_bytes, stream));
        return slot;
    }
    // On the call's own stream, this copy would leave the GPU idle for longer than many kernels run.
    gather(launches, slot->pinned);
    check_cuda(driver().upload(slot->on_gpu, slot->pinned, launches.upload_bytes, side_stream_));
    slot->uploaded.record(side_stream_);
    slot->uploaded.hold_back(stream);
    return slot;
}

void GpuMemory::give_back(std::unique_ptr<Slot> slot, Stream stream) {
    slot->used.record(stream);
    const std::lock_guard<std::mutex> held(lock_);
    Ring& ring = rings_[slot->size];
    ring.in_use.push_back(std::move(slot));
}

char* GpuMemory::give_to_graph(const Launches& launches, Handle graph) {
    const BesideCaptures guard;
    auto block = std::make_unique<GraphBlock>(GraphBlock{this, nullptr, nullptr});
    check_cuda(driver().allocate(&block->address, launches.workspace_bytes + launches.upload_bytes));
    char* const address = block->address;
    // The driver calls this on a thread of its own, where CUDA may not be used.
    const auto bury = [](void* data) {
        auto* const dead = static_cast<GraphBlock*>(data);
        std::atomic<GraphBlock*>& newest = dead->owner->dead_blocks_;
        dead->next_dead = newest.load();
        while (!newest.compare_exchange_weak(dead->next_dead, dead)) {
        }
    };
    Handle object = nullptr;
    check_cuda(driver().create_user_object(&object, block.release(), bury, 1, no_destructor_sync));
    if (const int result = driver().give_to_graph(graph, object, 1, take_reference)) {
        driver().release_user_object(object, 1);
        check_cuda(result);
    }
    if (launches.upload_bytes) {  // once, so that a replay copies nothing
        std::vector<char> bytes(launches.upload_bytes);
        gather(launches, bytes.data());
        check_cuda(driver().upload(address + launches.workspace_bytes, bytes.data(), bytes.size(), side_stream_));
        check_cuda(driver().synchronize_stream(side_stream_));
    }
    return address;
}

template <class Free> void GpuMemory::for_each_dead_block(Free free) {
    if (!dead_blocks_.load()) return;
    const BesideCaptures guard;
    for (GraphBlock* next = dead_blocks_.exchange(nullptr); next;) {
        const std::unique_ptr<GraphBlock> block(std::exchange(next, next->next_dead));
        free(block->address);
    }
}

void GpuMemory::free_after_dead_graphs(Stream stream) {
    // A GPU that has no pools cannot free in order.
    for_each_dead_block(
        [&](char* address) { return driver().free_in_order(address, stream) && driver().free(address); });
}

void GpuMemory::release_idle() {
    const std::lock_guard<std::mutex> all_held(gpus().lock);
    for (const auto& [device, memory] : gpus().memories) {
        const OnDevice current(device);
        const BesideCaptures guard;
        memory->for_each_dead_block(driver().free);
        const std::lock_guard<std::mutex> held(memory->lock_);
        for (auto& [size, ring] : memory->rings_) {
            ring.collect();
            if (ring.spare.size() < ring.count) continue;
            for (const auto& [pinned, on_gpu] : ring.chunks) {
                driver().free_pinned(pinned);
                driver().free(on_gpu);
            }
            ring = Ring();
        }
    }
}

}  // namespace opspec_core

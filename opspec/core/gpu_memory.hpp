// The GPU memory that the core itself holds: a ring for records, and what captured graphs own.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "driver.hpp"
#include "launches.hpp"

namespace opspec_core {

// One for each GPU, which must be the current one. It lives as long as the process, and never makes the host wait.
class GpuMemory : Immovable {
public:
    // Pinned memory of the host's, and as much of the GPU's.
    struct Slot {
        char *pinned = nullptr, *on_gpu = nullptr;
        int64_t size = 0;
        Event uploaded, used;
    };

    static GpuMemory& of(int32_t device);

    // Frees what no queued work and no graph needs, on every GPU.
    static void release_idle();

    // Work that is queued on the stream from now on finds the uploads in the slot.
    std::unique_ptr<Slot> upload(const Launches& launches, Stream stream);

    // The slot is used again once what the stream holds now has run.
    void give_back(std::unique_ptr<Slot> slot, Stream stream);

    // The workspace, and after it the uploads, in memory that lasts as long as the graph and its instances.
    char* give_to_graph(const Launches& launches, Handle graph);

    void free_after_dead_graphs(Stream stream);

private:
    // The slots of one size.
    struct Ring {
        std::deque<std::unique_ptr<Slot>> in_use;
        std::vector<std::unique_ptr<Slot>> spare;
        std::vector<std::pair<char*, char*>> chunks;
        size_t count = 0;

        void collect();
        void grow(int64_t size);
    };

    struct GraphBlock {
        GpuMemory* owner;
        char* address;
        GraphBlock* next_dead;
    };

    GpuMemory();
    std::unique_ptr<Slot> take(int64_t bytes);
    template <class Free> void for_each_dead_block(Free free);

    Stream side_stream_ = nullptr;
    std::mutex lock_;
    std::map<int64_t, Ring> rings_;
    std::atomic<GraphBlock*> dead_blocks_{nullptr};
};

}  // namespace opspec_core

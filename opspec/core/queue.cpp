#include "queue.hpp"

#include <algorithm>

#include "gpu_memory.hpp"

namespace opspec_core {
namespace {

constexpr int64_t max_grid_rows = 65535;

struct Capture {
    Handle graph = nullptr;
    uint64_t id = 0;
    bool is_blocked = false;  // the default stream, while a stream that it waits for is capturing
};

Capture capture_of(Stream stream) {
    constexpr int active = 1, invalidated = 2;
    Capture capture;
    int status = 0;
    const int result = driver().capture_info(stream, &status, &capture.id, &capture.graph, nullptr, nullptr);
    if (result == cuda_would_join_capture) return {nullptr, 0, true};
    check_cuda(result);
    if (status == invalidated) fail(Status::failed, "CUDA: an earlier error has spoilt this stream's capture");
    return status == active ? capture : Capture();
}

// The default stream has two names.
Stream canonical(Stream stream) { return reinterpret_cast<uintptr_t>(stream) == 1 ? nullptr : stream; }

}  // namespace

bool is_capturing(Stream stream) {
    const Capture capture = capture_of(stream);
    return capture.graph || capture.is_blocked;
}

Queue::Queue(int32_t device, Stream stream, Span<const Stream> others)
    : device_(device), current_(device), stream_(canonical(stream)) {
    Capture capture = capture_of(stream_);
    std::vector<Capture> captures;
    for (Stream named : others) {
        Stream other = canonical(named);
        if (other == stream_ || std::count(others_.begin(), others_.end(), other)) continue;
        others_.push_back(other);
        captures.push_back(capture_of(other));
        if (!capture.graph && captures.back().graph) capture = captures.back();  // waiting for it joins its capture
    }
    if (capture.is_blocked || (capture.graph && !stream_)) {
        refuse("bad-stream",
               "a graph is being captured, and the default stream cannot take part: name the stream "
               "that is capturing, or make it the current one");
    }
    if (!capture.graph) return;
    // A capture cannot wait for work outside it.
    for (size_t place = others_.size(); place-- > 0;) {
        if (captures[place].id != capture.id) others_.erase(others_.begin() + static_cast<ptrdiff_t>(place));
    }
    graph_ = capture.graph;
    relaxed_.emplace();
}

void Queue::in_order(const std::function<void()>& work) const {
    if (others_.empty()) return work();
    const Event event;
    for (Stream other : others_) {
        event.record(other);
        event.hold_back(stream_);
    }
    ensuring(work, [&] {
        event.record(stream_);
        for (Stream other : others_) event.hold_back(other);
    });
}

void Queue::enqueue(const Launches& launches, char* workspace, Arena& arena) const {
    if (launches.items.empty()) return;
    if (is_captured()) {
        const bool needs_memory = launches.workspace_bytes || launches.upload_bytes;
        char* const owned = needs_memory ? GpuMemory::of(device_).give_to_graph(launches, graph_) : nullptr;
        return launch_all(launches, owned, owned + launches.workspace_bytes, arena);
    }
    GpuMemory& memory = GpuMemory::of(device_);
    memory.free_after_dead_graphs(stream_);
    if (!launches.upload_bytes) return launch_all(launches, workspace, nullptr, arena);
    std::unique_ptr<GpuMemory::Slot> slot = memory.upload(launches, stream_);
    ensuring([&] { launch_all(launches, workspace, slot->on_gpu, arena); },
             [&] { memory.give_back(std::move(slot), stream_); });
}

void Queue::launch_all(const Launches& launches, char* workspace, char* uploads, Arena& arena) const {
    for (Launch& launch : launches.items) {
        if (!launch.samples) continue;
        // A kernel takes its record or the address of its records, the number of samples, and its buffers.
        const Span<char*> buffers = arena.uninitialised<char*>(launch.buffers.size());
        const Span<void*> arguments = arena.uninitialised<void*>(2 + buffers.size());
        char* records = launch.records.resolved(workspace, uploads);
        arguments[0] = launch.kernel->has_records_in_memory ? static_cast<void*>(&records) : records;
        arguments[1] = &launch.samples;
        for (size_t place = 0; place < buffers.size(); ++place) {
            buffers[place] = launch.buffers[place].resolved(workspace, uploads);
            arguments[2 + place] = static_cast<void*>(&buffers[place]);
        }
        if (launch.cleared_bytes) check_cuda(driver().fill(buffers.back(), 0, launch.cleared_bytes, stream_));
        if (launch.is_settled_on_device) {  // a negative count has a thread complete each sample's record
            const int64_t threads = launch.kernel->threads, blocks = (launch.samples + threads - 1) / threads;
            launch.samples = -launch.samples;
            check_cuda(
                driver().launch(launch.function, blocks, 1, 1, threads, 1, 1, 0, stream_, arguments.data(), nullptr));
            launch.samples = -launch.samples;
            ++launches_made;
        }
        const int64_t rows = std::min(launch.samples, max_grid_rows), layers = (launch.samples + rows - 1) / rows;
        const int64_t blocks = std::min<int64_t>(launch.blocks, UINT32_MAX);  // too many must fail, not wrap
        check_cuda(driver().launch(launch.function, blocks, rows, layers, launch.kernel->threads, 1, 1, 0, stream_,
                                   arguments.data(), nullptr));
        ++launches_made;
    }
}

}  // namespace opspec_core

#include "queue.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "gpu_memory.hpp"

namespace opspec_core {
namespace {

constexpr int64_t max_grid_rows = 65535;

// A kernel's last argument, at its largest.
struct Carried {
    int64_t is_used;
    std::array<char, (13 << 10) - sizeof is_used> records;
};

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

bool has_uploaded_records(const Launch& launch) { return launch.records.kind == Place::Kind::upload; }

// How much room a kernel has for records, in its last argument, depends on the compiler that built it.
bool has_room_for_records(const Launch& launch) {
    const size_t needed = offsetof(Carried, records) + launch.record_bytes;
    if (launch.is_settled_on_device || needed > sizeof(Carried)) return false;
    size_t offset = 0, room = 0;
    const auto ask = driver().parameter_info;
    return ask && ask(launch.function, 2 + launch.buffers.size(), &offset, &room) == 0 && needed <= room;
}

// Whether all the uploads are records that can travel among their kernels' arguments, which saves a copy and an event.
bool needs_no_upload(const Launches& launches) {
    size_t carried = 0;
    for (const Launch& launch : launches.items) {
        if (!has_uploaded_records(launch)) continue;
        if (!has_room_for_records(launch)) return false;
        ++carried;
    }
    return carried == launches.uploads.size();
}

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
    if (needs_no_upload(launches)) return launch_all(launches, workspace, nullptr, arena);
    std::unique_ptr<GpuMemory::Slot> slot = memory.upload(launches, stream_);
    ensuring([&] { launch_all(launches, workspace, slot->on_gpu, arena); },
             [&] { memory.give_back(std::move(slot), stream_); });
}

void Queue::launch_all(const Launches& launches, char* workspace, char* uploads, Arena& arena) const {
    Carried carried;
    for (Launch& launch : launches.items) {
        if (!launch.samples) continue;
        // A kernel takes its record or the address of its records, the number of samples, and its buffers.
        // One that takes an address also has room for the records themselves.
        const Span<char*> buffers = arena.uninitialised<char*>(launch.buffers.size());
        const Span<void*> arguments = arena.uninitialised<void*>(3 + buffers.size());
        char* records = launch.records.resolved(workspace, uploads);
        carried.is_used = has_uploaded_records(launch) && !uploads;
        if (carried.is_used) std::copy_n(std::exchange(records, nullptr), launch.record_bytes, carried.records.begin());
        arguments.back() = &carried;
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

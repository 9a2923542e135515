// A call's place on a GPU: its stream, the streams that it must be ordered with, and the graph that it is captured in.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "driver.hpp"
#include "launches.hpp"

namespace opspec_core {

bool is_capturing(Stream stream);

// While it lives, the GPU is the current one; and in a capture, its thread may allocate and load kernels.
class Queue : Immovable {
public:
    // `others` are the streams on which the call's arrays may be in use. If any is capturing, the call is captured.
    Queue(int32_t device, Stream stream, Span<const Stream> others);

    Stream stream() const { return stream_; }

    // A captured call takes no workspace: its graph owns one.
    bool is_captured() const { return graph_ != nullptr; }

    // What `work` queues comes after what the other streams hold, and their later work after it.
    void in_order(const std::function<void()>& work) const;

    void enqueue(const Launches& launches, char* workspace, Arena& arena) const;

private:
    void launch_all(const Launches& launches, char* workspace, char* uploads, Arena& arena) const;

    int32_t device_;
    OnDevice current_;
    Stream stream_;
    std::vector<Stream> others_;
    Handle graph_ = nullptr;
    std::optional<BesideCaptures> relaxed_;
};

}  // namespace opspec_core

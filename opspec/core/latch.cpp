#include "latch.hpp"

#include <algorithm>
#include <utility>

namespace opspec_core {
namespace {

constexpr double largest_frame = 0x1p60;

bool is_given(const Operand& frame) { return frame.is_list || !frame.arrays.empty(); }

}  // namespace

Latch::Latch(int64_t height, int64_t width, int32_t device, const std::vector<Input>& inputs)
    : device_(device), kept_(inputs.size()), resized_(inputs.size()) {
    if (std::min(width, height) < 1 || std::max(width, height) > max_size) {
        refuse("bad-size", "`width` and `height` must be from 1 to 2^31 - 1, not ", width, " and ", height);
    }
    try {
        for (size_t index = 0; index < inputs.size(); ++index) {
            shape(kept_[index], inputs[index], height, width);
            if (inputs[index].is_latched) allocate(kept_[index]);
        }
    } catch (const std::bad_alloc&) {
        free_all();
        fail(Status::out_of_memory, place_name(device), " has no room for a ", width, "x", height, " latch");
    }
}

Latch::~Latch() { free_all(); }

void Latch::wait() const {
    if (!last_push_) return;
    const BesideCaptures guard;
    last_push_->wait();
}

void Latch::shape(Kept& kept, const Input& input, int64_t height, int64_t width) const {
    const int64_t size = input.dtype->size, pixel = input.channels * size;
    if (static_cast<double>(width * pixel) * static_cast<double>(height) > largest_frame) throw std::bad_alloc();
    kept = {input, {height, width, input.channels}, {width * pixel, pixel, size}, {}, false};
    kept.array = {nullptr, input.dtype, kept.shape, kept.strides, device_};
}

// Not from a pool, which would tie the memory to one stream.
void Latch::allocate(Kept& kept) const {
    if (device_ == host) {
        kept.array.data = new char[kept.bytes()];
        return;
    }
    const OnDevice current(device_);
    const BesideCaptures guard;
    const int result = driver().allocate(&kept.array.data, kept.bytes());
    if (result == cuda_out_of_memory) throw std::bad_alloc();
    check_cuda(result);
}

void Latch::release(Kept& kept) const {
    char* const data = std::exchange(kept.array.data, nullptr);
    if (device_ == host) {
        delete[] data;
    } else if (data) {
        const OnDevice current(device_);
        const BesideCaptures guard;
        wait();
        driver().free(data);
    }
}

void Latch::free_all() noexcept {
    try {
        for (Kept& kept : kept_) release(kept);
        for (Kept& kept : resized_) release(kept);
    } catch (const std::exception&) {
        return;  // the driver has shut down, and taken the memory with it
    }
}

void Latch::check_frame(const Operand& frame, size_t input, std::string_view name) const {
    const Array& wanted = form(input);
    const auto refuse_as = [&](const auto&... reason) {
        refuse("bad-frame", Label{name}, " must be a contiguous ", wanted.dtype->name, " HWC array of shape ",
               wanted.shape, " on ", place_name(device_), reason...);
    };
    if (frame.is_list) refuse_as(", not a list");
    const Array& array = frame.arrays[0];
    if (array.dtype != wanted.dtype || array.device != device_ ||
        !std::equal(array.shape.begin(), array.shape.end(), wanted.shape.begin(), wanted.shape.end())) {
        refuse_as(", not ", array.dtype->name, " ", array.shape, " on ", place_name(array.device));
    }
    if (is_planar(frame.layout)) refuse_as(", not a planar one");
    for (size_t axis = 0; axis < array.shape.size(); ++axis) {
        if (array.shape[axis] > 1 && array.strides[axis] != wanted.strides[axis])
            refuse_as(", but it is not contiguous");
    }
    if (!array.data) refuse_as(", but its data is NULL");
}

void Latch::check(Span<const Operand> frames) {
    std::string unlatched;
    bool is_partial = false;
    for (size_t index = 0; index < kept_.size(); ++index) {
        const Input& input = kept_[index].input;
        release(resized_[index]);
        const Span<const int64_t> given =
            frames[index].arrays.empty() ? Span<const int64_t>() : frames[index].arrays[0].shape;
        const bool may_differ =
            input.is_latched && input.has_any_size && given.size() == 3 && given[0] > 0 && given[1] > 0;
        if (may_differ && (given[0] != kept_[index].shape[0] || given[1] != kept_[index].shape[1])) {
            shape(resized_[index], input, given[0], given[1]);
            allocate(resized_[index]);
        }
        if (is_given(frames[index])) check_frame(frames[index], index, input.name);
        if (input.is_latched) continue;
        unlatched += text(unlatched.empty() ? "" : ", ", input.name);
        is_partial |= is_given(frames[index]) != is_given(frames[0]);
    }
    if (is_partial || std::none_of(frames.begin(), frames.end(), is_given)) {
        refuse("missing-argument", "push needs a latched input, or all of: ", unlatched);
    }
}

void Latch::check_queue(const Queue* queue) {
    if (!queue || !queue->is_captured()) return;
    refuse("bad-state", "a push cannot be captured in a graph, since it waits for earlier ones: capture a plain call");
}

bool Latch::is_ready(Span<const Operand> frames) const {
    for (size_t index = 0; index < kept_.size(); ++index) {
        if (kept_[index].input.is_latched && !kept_[index].is_filled && !is_given(frames[index])) return false;
    }
    return true;
}

Span<Operand> Latch::inputs(Span<const Operand> frames, Arena& arena) const {
    const Span<Operand> inputs = arena.make<Operand>(kept_.size());
    for (size_t index = 0; index < kept_.size(); ++index) {
        inputs[index].arrays = kept_[index].input.is_latched ? Span(&form(index), 1) : frames[index].arrays;
    }
    return inputs;
}

void Latch::push(Span<const Operand> frames, const Queue* queue, char* passed, const std::function<void()>& run) {
    const auto copy = [&](char* to, size_t input) {
        const char* const from = frames[input].arrays[0].data;
        if (to == from) return;
        if (queue) return check_cuda(driver().copy(to, from, kept_[input].bytes(), queue->stream()));
        std::memmove(to, from, kept_[input].bytes());
    };
    for (size_t index = 0; index < kept_.size(); ++index) {
        if (!resized_[index].array.data) continue;
        Kept& kept = kept_[index];
        release(kept);
        shape(kept, resized_[index].input, resized_[index].shape[0], resized_[index].shape[1]);
        kept.array.data = std::exchange(resized_[index].array.data, nullptr);
    }
    const auto work = [&] {
        for (size_t index = 0; index < kept_.size(); ++index) {
            if (!kept_[index].input.is_latched || !is_given(frames[index])) continue;
            copy(kept_[index].array.data, index);
            kept_[index].is_filled = true;
        }
        if (passed) return copy(passed, 0);
        if (is_given(frames[0])) run();
    };
    if (!queue) return work();
    if (!last_push_) last_push_ = std::make_unique<Event>();
    queue->in_order([&] {
        last_push_->hold_back(queue->stream());
        ensuring(work, [&] { last_push_->record(queue->stream()); });
    });
}

}  // namespace opspec_core

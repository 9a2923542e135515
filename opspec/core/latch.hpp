// The frames that a stateful operator keeps, and the rules on pushing them. Its owner lets one push in at a time.
#pragma once

#include <memory>

#include "queue.hpp"

namespace opspec_core {

class Latch : Immovable {
public:
    struct Input {
        std::string name;
        const Dtype* dtype;
        int64_t channels;
        bool is_latched, has_any_size;
    };

    Latch(int64_t height, int64_t width, int32_t device, const std::vector<Input>& inputs);

    // Waits for the work that uses the frames.
    ~Latch();

    int32_t device() const { return device_; }
    void wait() const;

    // `frames` has an entry for each input. One that is not given has no arrays, and is no list.
    // It also makes room for a latched frame of a new size, beside the one that is kept.
    void check(Span<const Operand> frames);
    void check_frame(const Operand& frame, size_t input, std::string_view name) const;
    static void check_queue(const Queue* queue);

    // Whether every latch has a frame after this push. Until then the first input passes through.
    bool is_ready(Span<const Operand> frames) const;

    // The operator's inputs for this push.
    Span<Operand> inputs(Span<const Operand> frames, Arena& arena) const;

    // Latches the frames, and then calls `run`, or copies the first input to `passed` if that is not null.
    // On a GPU, this comes after every earlier push, whatever its stream.
    void push(Span<const Operand> frames, const Queue* queue, char* passed, const std::function<void()>& run);

    // An input's frames: contiguous HWC. A latched one's holds its memory.
    const Array& form(size_t input) const { return (resized_[input].array.data ? resized_ : kept_)[input].array; }

private:
    struct Kept {
        Input input;
        std::array<int64_t, 3> shape, strides;
        Array array;
        bool is_filled;

        size_t bytes() const { return shape[0] * strides[0]; }
    };

    void shape(Kept& kept, const Input& input, int64_t height, int64_t width) const;
    void allocate(Kept& kept) const;
    void release(Kept& kept) const;
    void free_all() noexcept;

    int32_t device_;
    std::vector<Kept> kept_, resized_;  // the second have memory only between a check and its push
    std::unique_ptr<Event> last_push_;
};

}  // namespace opspec_core

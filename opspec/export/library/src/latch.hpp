// The stateful form of an operator that has latched inputs.
#pragma once

#include <mutex>

#include "backends.hpp"
#include "call.hpp"

namespace opspec_library {

class Latch {
public:
    Latch(const Operator& op, int64_t width, int64_t height, int32_t device, OpspecDtype dtype, int64_t channels,
          Arguments arguments);

    // `frames` has an entry for each input, which may be null.
    void push(const OpspecTensor* dst, const Tensors& frames, OpspecStream stream);

private:
    void check_frames(const Tensors& frames) const;
    void check_frame(const OpspecTensor* frame, const char* name, const OpspecTensor& wanted) const;

    const Operator& op_;
    const Arguments arguments_;
    std::vector<OpspecTensor> forms_;  // of each input; a latched one's holds its memory
    std::vector<bool> is_waiting_;     // latched, and not filled yet
    std::unique_ptr<Store> store_;
    std::mutex lock_;
};

}  // namespace opspec_library

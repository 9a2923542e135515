// Arguments as a front end describes them.
#pragma once

#include <array>
#include <string>

#include "numbers.hpp"
#include "span.hpp"

namespace opspec_core {

constexpr int32_t host = -1;  // as a device. A GPU is its CUDA index.
constexpr int64_t max_size = 2147483647;

inline std::string place_name(int32_t device) { return device == host ? "the host" : "GPU " + std::to_string(device); }

// A caller may name the first four.
enum class Layout : uint8_t { nhwc, hwc, nchw, chw, hw, unstated };

inline std::string_view name_of(Layout layout) {
    constexpr std::array<std::string_view, 6> names{"NHWC", "HWC", "NCHW", "CHW", "HW", ""};
    return names[static_cast<size_t>(layout)];
}

inline size_t rank_of(Layout layout) { return name_of(layout).size(); }
inline bool is_batched(Layout layout) { return layout == Layout::nhwc || layout == Layout::nchw; }
inline bool is_planar(Layout layout) { return layout == Layout::nchw || layout == Layout::chw; }

inline Layout with_batch_axis(Layout layout, bool batched) {
    if (is_planar(layout)) return batched ? Layout::nchw : Layout::chw;
    return batched ? Layout::nhwc : Layout::hwc;
}

struct Array {
    char* data = nullptr;
    const Dtype* dtype = nullptr;
    Span<const int64_t> shape, strides;  // the strides are in bytes
    int32_t device = host;
    bool is_writable = true;
};

// One array, or a list of them. A param that was not given has none.
struct Operand {
    Span<const Array> arrays;
    bool is_list = false;
    bool is_in_memory = false;  // a param that kernels read, and the host does not
    Layout layout = Layout::unstated;
};

}  // namespace opspec_core

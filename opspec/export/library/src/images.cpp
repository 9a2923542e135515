#include "images.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "errors.hpp"

namespace opspec_library {
namespace {

constexpr double largest_span = 0x1p60;
constexpr size_t most_runs = 1 << 22;

struct Axis {
    int64_t stride, size;
    bool operator<(const Axis& other) const { return stride < other.stride; }
    bool operator==(const Axis& other) const { return stride == other.stride && size == other.size; }
};

std::array<Axis, 4> axes_of(const Images& images) {
    return {{{images.step, images.count},
             {images.row_stride, images.height},
             {images.pixel_stride, images.width},
             {images.channel_stride, images.channels}}};
}

// A tensor's bytes from its lowest address, with every stride positive and the smallest first.
struct Footprint {
    int64_t low, high;
    std::array<Axis, 4> axes;

    explicit Footprint(const Images& images) : low((int64_t)(intptr_t)images.data), axes(axes_of(images)) {
        high = low + images.element_size;
        for (Axis& axis : axes) {
            (axis.stride < 0 ? low : high) += axis.stride * (axis.size - 1);
            axis.stride = std::abs(axis.stride);
        }
        std::sort(axes.begin(), axes.end());
    }
};

// Unbroken runs of bytes, all of one length. There are none if they would be too many to list.
struct Runs {
    int64_t length;
    std::vector<int64_t> starts;

    Runs(const Footprint& footprint, int64_t element_size) : length(element_size), starts{footprint.low} {
        for (const Axis& axis : footprint.axes) {
            const size_t known = starts.size();
            if (known == 1 && axis.stride <= length) {
                length += axis.stride * (axis.size - 1);
            } else if (known * axis.size > most_runs) {
                starts.clear();
            } else {
                for (size_t index = 0; index < known * (axis.size - 1); ++index) starts.push_back(starts[index] + axis.stride);
            }
        }
        std::sort(starts.begin(), starts.end());
    }
};

}  // namespace

bool Images::is_interleaved() const {
    const bool are_adjacent = channels == 1 || channel_stride == element_size;
    return are_adjacent && (width <= 1 || pixel_stride == channels * element_size);
}

bool Images::is_planar() const { return (width <= 1 || pixel_stride == element_size) && !is_interleaved(); }

bool Images::is_contiguous() const { return is_interleaved() && (height <= 1 || row_stride == width * pixel_bytes()); }

Images read_images(const OpspecTensor* tensor, const char* name) {
    if (!tensor) refuse("missing-argument", "`", name, "` is NULL");
    if (tensor->layout < OPSPEC_NHWC || tensor->layout > OPSPEC_CHW) {
        refuse("unsupported-layout", "the layout of `", name, "` cannot be ", tensor->layout, "; use NHWC, HWC, NCHW, CHW");
    }
    Images images;
    images.data = static_cast<unsigned char*>(tensor->data);
    images.dtype = tensor->dtype;
    images.element_size = opspec_element_size(tensor->dtype);
    if (!images.element_size) refuse("unsupported-dtype", "the dtype of `", name, "` cannot be ", tensor->dtype);

    const int rank = opspec_rank(tensor->layout);
    const bool is_planar = tensor->layout == OPSPEC_NCHW || tensor->layout == OPSPEC_CHW;
    bool is_aligned = (uintptr_t)tensor->data % images.element_size == 0;
    double span = 0;
    const auto read = [&](int axis, int64_t& size, int64_t& stride) {
        size = tensor->shape[axis];
        if (size < 0 || size > max_size) {
            refuse("bad-size", "`", name, "` is ", form_of(*tensor), "; each axis must be from 0 to 2^31 - 1");
        }
        stride = size > 1 ? tensor->strides[axis] : 0;  // which otherwise means nothing
        is_aligned &= stride % images.element_size == 0;
        span += std::fabs((double)stride) * (double)size;
    };
    images.is_batched = rank == 4;
    if (images.is_batched) read(0, images.count, images.step);
    read(rank - 3 + is_planar, images.height, images.row_stride);
    read(rank - 2 + is_planar, images.width, images.pixel_stride);
    read(is_planar ? rank - 3 : rank - 1, images.channels, images.channel_stride);
    if (span > largest_span) refuse("bad-size", "the strides of `", name, "` reach past any memory");
    if (!is_aligned) {
        refuse("unsupported-array", "the address and strides of `", name, "` must be multiples of ", images.element_size);
    }
    return images;
}

std::string dtype_name(OpspecDtype dtype) {
    static const char* const names[] = {"uint8",   "int8",     "uint16",  "int16",   "int32",
                                        "float16", "bfloat16", "float32", "float64", "int64"};
    return names[dtype];
}

std::string place_name(int32_t device) { return device == OPSPEC_HOST ? "the host" : text("GPU ", device); }

std::string form_of(const OpspecTensor& tensor) {
    std::string shape;
    for (int axis = 0; axis < opspec_rank(tensor.layout); ++axis) shape += text(axis ? ", " : "", tensor.shape[axis]);
    return text(dtype_name(tensor.dtype), " (", shape, ")");
}

bool overlaps_itself(const Images& images) {
    if (images.is_empty()) return false;
    int64_t covered = images.element_size;
    for (const Axis& axis : Footprint(images).axes) {
        if (axis.size > 1 && axis.stride < covered) return true;
        covered += axis.stride * (axis.size - 1);
    }
    return false;
}

bool is_same_view(const Images& a, const Images& b) {
    return a.data == b.data && a.element_size == b.element_size && axes_of(a) == axes_of(b);
}

bool share_memory(const Images& a, const Images& b) {
    if (a.is_empty() || b.is_empty()) return false;
    const Footprint first(a), second(b);
    if (first.high <= second.low || second.high <= first.low) return false;
    const Runs ours(first, a.element_size), theirs(second, b.element_size);
    if (ours.starts.empty() || theirs.starts.empty()) return true;
    return std::any_of(ours.starts.begin(), ours.starts.end(), [&](int64_t start) {
        const auto next = std::upper_bound(theirs.starts.begin(), theirs.starts.end(), start - theirs.length);
        return next != theirs.starts.end() && *next < start + ours.length;
    });
}

}  // namespace opspec_library

// One argument's images, as sizes and strides along named axes.
#pragma once

#include "arena.hpp"
#include "array.hpp"
#include "failure.hpp"

namespace opspec_core {

constexpr int64_t no_count = -1;

// Samples start `step` bytes apart, or each at its `offset`. With no count, the one image serves every sample.
struct Images {
    char* data = nullptr;
    const Dtype* dtype = nullptr;
    int64_t channels = 1, count = no_count, step = 0;
    int64_t rows = 0;  // of a param whose first axis has any length
    Column height, width, row_stride, pixel_stride, channel_stride, offset;
    Layout axes = Layout::hwc;

    bool is_listed() const { return offset.varies(); }
    int64_t image_count() const { return count == no_count ? 1 : count; }
    int64_t entries() const { return is_listed() ? count : 1; }  // of each column
    int64_t start(int64_t sample) const { return is_listed() ? offset[sample] : sample * step; }
};

// Names the axes of an array, or of each in a list that is not empty. A layout is never guessed from the sizes.
Images read_images(const Operand& operand, Layout layout, std::string_view name, Arena& arena);

Images empty_list(const Dtype* dtype, int64_t channels);

// For each of so many samples, the column's word at that sample's index.
Column gathered(Column column, Column indices, int64_t samples, Arena& arena);

// Likewise, the image at each sample's index, which must be in range.
Images gathered(const Images& images, Column indices, int64_t samples, Arena& arena);

// The layout by which a support matrix judges a first input.
Layout matrix_layout(const Images& source, Layout stated);

// An operator that takes any channel count would read a planar image, whose layout is not stated, as a flat one.
void refuse_likely_planes(const Images& images, std::string_view name);

// Refuses sizes and strides whose products could overflow.
void check_extent(const Array& array, const Label& label);

}  // namespace opspec_core

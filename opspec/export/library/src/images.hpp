// A tensor's sizes and strides along named axes.
#pragma once

#include <cstdint>
#include <string>

#include "opspec_tensor.h"

namespace opspec_library {

constexpr int64_t max_size = 2147483647;

struct Images {
    unsigned char* data = nullptr;
    OpspecDtype dtype = OPSPEC_UINT8;
    int64_t element_size = 1;
    bool is_batched = false;  // otherwise the one image serves every sample
    int64_t count = 1, height = 0, width = 0, channels = 0;
    int64_t step = 0, row_stride = 0, pixel_stride = 0, channel_stride = 0;

    bool is_empty() const { return !count || !height || !width || !channels; }
    bool is_interleaved() const;
    bool is_planar() const;
    bool is_contiguous() const;

    // From one column to the next if the rows are packed, and otherwise 0.
    int64_t pixel_bytes() const { return element_size * (is_interleaved() ? channels : is_planar()); }
};

Images read_images(const OpspecTensor* tensor, const char* name);
std::string dtype_name(OpspecDtype dtype);
std::string place_name(int32_t device);
std::string form_of(const OpspecTensor& tensor);

bool overlaps_itself(const Images& images);
bool is_same_view(const Images& a, const Images& b);
bool share_memory(const Images& a, const Images& b);

}  // namespace opspec_library

#include "variants.hpp"

#include <algorithm>

namespace opspec_core {
namespace {

// All are multiples of a power of two exactly when this is.
Word joined_bits(Column column, int64_t entries) {
    Word bits = column.value;
    for (int64_t entry = 0; column.varies() && entry < entries; ++entry) bits |= column.each[entry];
    return bits;
}

Word largest_magnitude(Column column, int64_t entries) {
    Word largest = std::abs(column.value);
    for (int64_t entry = 0; column.varies() && entry < entries; ++entry) {
        largest = std::max(largest, std::abs(column.each[entry]));
    }
    return largest;
}

bool has_pixel_stride(const Images& images, int64_t stride) {
    if (!images.pixel_stride.varies() && images.pixel_stride.value == stride) return true;
    for (int64_t entry = 0; entry < images.entries(); ++entry) {
        if (images.pixel_stride[entry] != stride && images.width[entry] > 1) return false;
    }
    return true;
}

// How a picture's rows are packed. Neither a param nor a picture with gaps in its rows has `pixel_bytes`.
struct Packing {
    bool is_picture, is_planar;
    int64_t pixel_bytes;
};

Packing packing_of(const Images& images, const Buffer& buffer) {
    if (buffer.is_param) return {false, false, 0};
    const int64_t size = images.dtype->size;
    bool has_adjacent_channels = true;
    for (int64_t entry = 0; entry < (images.channel_stride.varies() ? images.count : 1); ++entry) {
        has_adjacent_channels &= images.channels == 1 || images.channel_stride[entry] == size;
    }
    if (has_adjacent_channels && has_pixel_stride(images, images.channels * size)) {
        return {true, false, images.channels * size};
    }
    return has_pixel_stride(images, size) ? Packing{true, true, size} : Packing{true, false, 0};
}

bool rows_join(const Plan& plan, const Extent& extent, Span<const Packing> packings) {
    for (int64_t entry = 0; entry < extent.entries(); ++entry) {
        const int64_t height = extent.height[entry], width = extent.width[entry];
        if (height * width > plan.max_tiled_side) return false;
        for (size_t place = 0; place < packings.size(); ++place) {
            const int64_t bytes = packings[place].pixel_bytes;
            const bool is_contiguous =
                bytes && (height == 1 || extent.buffers[place].row_stride[entry] == width * bytes);
            if (packings[place].is_picture && !is_contiguous) return false;
        }
    }
    return true;
}

bool samples_join(const Plan& plan, const Extent& extent, Span<const Packing> packings, int64_t area) {
    if (extent.per_sample || area * extent.samples > plan.max_tiled_side) return false;
    for (size_t place = 0; place < packings.size(); ++place) {
        if (extent.buffers[place].step != area * packings[place].pixel_bytes) return false;
    }
    return true;
}

void flatten(const Plan& plan, Extent& extent, Span<const Packing> packings, Arena& arena) {
    Column area = Column::of(extent.height.value * extent.width.value);
    if (extent.height.varies() || extent.width.varies()) {
        const Span<Word> areas = arena.uninitialised<Word>(extent.samples);
        for (int64_t entry = 0; entry < extent.samples; ++entry)
            areas[entry] = extent.height[entry] * extent.width[entry];
        area = {areas.data()};
    } else if (samples_join(plan, extent, packings, area.value)) {
        area.value *= std::exchange(extent.samples, 1);
    }
    for (size_t place = 0; place < packings.size(); ++place) {
        Images& images = extent.buffers[place];
        if (!packings[place].is_picture) continue;
        images.width = area;
        images.row_stride = Column::of(0);
        images.pixel_stride = Column::of(packings[place].pixel_bytes);
        if (extent.samples == 1) images.step = 0;
    }
    extent.height = Column::of(1);
    extent.width = area;
}

// The bits that decide how the start of each row is aligned.
Word row_start_bits(const Images& images, int64_t entries) {
    const auto address = reinterpret_cast<intptr_t>(images.data);
    return address | images.step | joined_bits(images.offset, entries) | joined_bits(images.row_stride, entries);
}

bool has_aligned_elements(const Images& images, int64_t entries) {
    const Word strides = joined_bits(images.pixel_stride, entries) | joined_bits(images.channel_stride, entries);
    return images.dtype->size == 1 || ((row_start_bits(images, entries) | strides) & (images.dtype->size - 1)) == 0;
}

bool can_be_tiled(const Plan& plan, const Extent& extent, Span<const Packing> packings) {
    for (size_t place = 0; place < packings.size(); ++place) {
        const bool has_short_rows = largest_magnitude(extent.buffers[place].row_stride, extent.entries()) <= max_size;
        if (packings[place].is_picture && !(packings[place].pixel_bytes && has_short_rows)) return false;
    }
    for (int64_t entry = 0; entry < extent.entries(); ++entry) {
        const int64_t height = extent.height[entry], width = extent.width[entry];
        if (std::max(height, width) > plan.max_tiled_side || height * width > plan.max_tiled_area) return false;
    }
    return true;
}

bool is_aligned_for(const Kernel& kernel, const Plan& plan, const Extent& extent, Span<const Packing> packings) {
    const Stage& stage = plan.stages[kernel.variant.stage];
    for (size_t place = 0; place < packings.size(); ++place) {
        const Kernel::Alignment needed = kernel.alignments[place];
        if (needed.bytes == 1) continue;
        const Images& images = extent.buffers[place];
        const bool has_padded_rows = stage.buffers[place] >= plan.first_take() + plan.take_count;
        Word bits = row_start_bits(images, extent.entries());
        if (packings[place].is_planar) bits |= joined_bits(images.channel_stride, extent.entries());
        if (needed.whole_rows && !has_padded_rows) {
            bits |= joined_bits(images.width, extent.entries()) * packings[place].pixel_bytes;
        }
        if (bits & (needed.bytes - 1)) return false;
    }
    return true;
}

// A kernel with a record for each sample can stand in for one without.
const Kernel* find_kernel(Kernels& kernels, Variant variant) {
    const Kernel* found = kernels.find(variant);
    if (found || variant.per_sample) return found;
    variant.per_sample = true;
    return kernels.find(variant);
}

const Kernel* find_tiled(const Plan& plan, Variant variant, const Extent& extent, Span<const Packing> packings,
                         Kernels& kernels) {
    for (size_t place = 0; place < packings.size(); ++place) variant.planar[place] = "01"[packings[place].is_planar];
    variant.addressing = Addressing::aligned;
    const Kernel* aligned = find_kernel(kernels, variant);
    if (!aligned || is_aligned_for(*aligned, plan, extent, packings)) return aligned;
    variant.addressing = Addressing::unaligned;
    return find_kernel(kernels, variant);
}

}  // namespace

double Extent::positions() const {
    double total = 0;
    for (int64_t entry = 0; entry < entries(); ++entry) {
        total += static_cast<double>(height[entry]) * static_cast<double>(width[entry]);
    }
    return per_sample ? total : total * static_cast<double>(samples);
}

const Kernel& choose_kernel(const Plan& plan, size_t number, Target target, Extent& extent, Kernels& kernels,
                            Arena& arena) {
    const Stage& stage = plan.stages[number];
    const Span<Packing> packings = arena.uninitialised<Packing>(stage.buffers.size());
    for (size_t place = 0; place < packings.size(); ++place) {
        packings[place] = packing_of(extent.buffers[place], plan.buffers[stage.buffers[place]]);
    }
    if (stage.can_flatten && rows_join(plan, extent, packings)) flatten(plan, extent, packings, arena);

    Variant variant{number, target, Addressing::general, extent.per_sample, std::string(packings.size(), '0')};
    const auto is_usable = [&](const Images& images) { return has_aligned_elements(images, extent.entries()); };
    const Kernel* chosen = nullptr;
    if (!std::all_of(extent.buffers.begin(), extent.buffers.end(), is_usable)) {
        variant.addressing = Addressing::bytewise;
    } else if (stage.is_worth_tiling && can_be_tiled(plan, extent, packings)) {
        chosen = find_tiled(plan, variant, extent, packings, kernels);
    }
    if (!chosen) chosen = find_kernel(kernels, variant);
    if (!chosen) fail(Status::unavailable, "the library was built without the kernels that this call needs");
    return *chosen;
}

}  // namespace opspec_core

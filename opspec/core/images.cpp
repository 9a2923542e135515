#include "images.hpp"

#include <algorithm>
#include <cmath>

namespace opspec_core {
namespace {

constexpr double largest_span = 0x1p60;

struct Dimension {
    int64_t size, stride;
};

struct View {
    Layout axes;
    Dimension samples, rows, columns, channels;
};

Layout axes_of(const Array& array, Layout layout, const Label& label) {
    const size_t rank = array.shape.size();
    if (rank == 2 && !is_batched(layout)) return Layout::hw;
    if (layout == Layout::unstated) {
        if (rank == 3 || rank == 4) return with_batch_axis(Layout::hwc, rank == 4);
        refuse("bad-rank", label, " has shape ", array.shape, "; use rank 2 (HW), 3 (HWC) or 4 (NHWC)");
    }
    if (rank != rank_of(layout)) {
        refuse("bad-rank", label, " has shape ", array.shape, "; layout ", name_of(layout), " has rank ",
               rank_of(layout));
    }
    return layout;
}

View view_of(const Array& array, Layout layout, const Label& label) {
    const Layout axes = axes_of(array, layout, label);
    check_extent(array, label);
    // The stride of an axis with one entry means nothing, and must not spoil a test of alignment.
    const auto along = [&](size_t axis) {
        return Dimension{array.shape[axis], array.shape[axis] > 1 ? array.strides[axis] : 0};
    };
    if (axes == Layout::hw) return {axes, {no_count, 0}, along(0), along(1), {1, 0}};
    const size_t first = is_batched(axes);
    const Dimension samples = first ? along(0) : Dimension{no_count, 0};
    if (is_planar(axes)) return {axes, samples, along(first + 1), along(first + 2), along(first)};
    return {axes, samples, along(first), along(first + 1), along(first + 2)};
}

Images images_of(const Array& array, const View& view) {
    Images images;
    images.data = array.data;
    images.dtype = array.dtype;
    images.axes = view.axes;
    images.channels = view.channels.size;
    images.count = view.samples.size;
    images.step = view.samples.stride;
    images.height.value = view.rows.size;
    images.width.value = view.columns.size;
    images.row_stride.value = view.rows.stride;
    images.pixel_stride.value = view.columns.stride;
    images.channel_stride.value = view.channels.stride;
    return images;
}

// Whatever follows from strides that are all the same is then worked out once.
Column shared_if_equal(Span<Word> strides) {
    const bool are_equal = std::equal(strides.begin() + 1, strides.end(), strides.begin());
    return are_equal ? Column::of(strides[0]) : Column{strides.data()};
}

Images read_list(Span<const Array> arrays, Layout layout, std::string_view name, Arena& arena) {
    Images images = images_of(arrays[0], view_of(arrays[0], layout, {name, 0}));
    const auto column = [&] { return arena.uninitialised<Word>(arrays.size()); };
    const Span<Word> heights = column(), widths = column(), offsets = column();
    const Span<Word> row_strides = column(), pixel_strides = column(), channel_strides = column();
    for (size_t index = 0; index < arrays.size(); ++index) {
        const Array& array = arrays[index];
        const Label label{name, static_cast<int64_t>(index)};
        const View view = view_of(array, layout, label);
        if (is_batched(view.axes)) refuse("bad-rank", label, " has rank 4, but a list holds single images");
        if (array.dtype != images.dtype || view.channels.size != images.channels) {
            refuse("input-mismatch", label, " is ", array.dtype->name, "x", view.channels.size, ", but ",
                   Label{name, 0}, " is ", images.dtype->name, "x", images.channels);
        }
        heights[index] = view.rows.size;
        widths[index] = view.columns.size;
        row_strides[index] = view.rows.stride;
        pixel_strides[index] = view.columns.stride;
        channel_strides[index] = view.channels.stride;
        offsets[index] = reinterpret_cast<intptr_t>(array.data) - reinterpret_cast<intptr_t>(images.data);
    }
    images.count = static_cast<int64_t>(arrays.size());
    images.height = {heights.data()};
    images.width = {widths.data()};
    images.offset = {offsets.data()};
    images.row_stride = shared_if_equal(row_strides);
    images.pixel_stride = shared_if_equal(pixel_strides);
    images.channel_stride = shared_if_equal(channel_strides);
    return images;
}

}  // namespace

void refuse_likely_planes(const Images& images, std::string_view name) {
    constexpr int64_t most_listed_channels = 16;
    if (images.channels <= most_listed_channels) return;
    const int64_t height = images.height[0], width = images.width[0];
    if (width <= most_listed_channels || (height != 1 && height != 3 && height != 4)) return;
    const bool has_batch = is_batched(images.axes);
    refuse("unsupported-channels", Label{name}, " would be ", height, " high, with ", images.channels,
           " channels. If the channels come first, pass layout=\"", name_of(with_batch_axis(Layout::chw, has_batch)),
           "\", and if not, layout=\"", name_of(with_batch_axis(Layout::hwc, has_batch)), "\"");
}

void check_extent(const Array& array, const Label& label) {
    double span = 0;
    for (size_t axis = 0; axis < array.shape.size(); ++axis) {
        const int64_t size = array.shape[axis];
        if (size < 0 || size > max_size) {
            refuse("bad-size", label, " has shape ", array.shape, "; each axis must be from 0 to 2^31 - 1");
        }
        if (size > 1) span += std::fabs(static_cast<double>(array.strides[axis])) * static_cast<double>(size);
    }
    if (span > largest_span) refuse("bad-size", "the strides of ", label, " reach past any memory");
}

Images read_images(const Operand& operand, Layout layout, std::string_view name, Arena& arena) {
    if (!operand.is_list) return images_of(operand.arrays[0], view_of(operand.arrays[0], layout, {name}));
    return read_list(operand.arrays, is_batched(layout) ? with_batch_axis(layout, false) : layout, name, arena);
}

Images empty_list(const Dtype* dtype, int64_t channels) {
    static constexpr Word nothing = 0;
    Images images;
    images.dtype = dtype;
    images.channels = channels;
    images.count = 0;
    images.height = images.width = images.offset = {&nothing};
    return images;
}

Column gathered(Column column, Column indices, int64_t samples, Arena& arena) {
    if (!column.varies()) return column;
    const Span<Word> words = arena.uninitialised<Word>(std::max<int64_t>(samples, 1));
    words[0] = 0;
    for (int64_t sample = 0; sample < samples; ++sample) words[sample] = column[indices[sample]];
    return {words.data()};
}

Images gathered(const Images& images, Column indices, int64_t samples, Arena& arena) {
    if (images.count == no_count) return images;
    Images taken = images;
    for (Column* const column :
         {&taken.height, &taken.width, &taken.row_stride, &taken.pixel_stride, &taken.channel_stride}) {
        *column = gathered(*column, indices, samples, arena);
    }
    const Span<Word> starts = arena.uninitialised<Word>(std::max<int64_t>(samples, 1));
    for (int64_t sample = 0; sample < samples; ++sample) starts[sample] = images.start(indices[sample]);
    taken.offset = {starts.data()};
    taken.count = samples;
    taken.step = 0;
    return taken;
}

Layout matrix_layout(const Images& source, Layout stated) {
    return source.axes == Layout::hw ? with_batch_axis(stated, is_batched(stated)) : source.axes;
}

}  // namespace opspec_core

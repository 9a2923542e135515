// The rules on what a call writes: its form, and what it may share memory with.
#include <algorithm>

#include "call.hpp"
#include "overlap.hpp"

namespace opspec_core {
namespace {

constexpr double most_elements = 0x1p56;

void check_has_memory(const Operand& operand, std::string_view name) {
    for (const Array& array : operand.arrays) {
        if (array.data || std::count(array.shape.begin(), array.shape.end(), 0)) continue;
        refuse("unsupported-array", "the data of ", Label{name}, " is NULL");
    }
}

}  // namespace

Result::Shape Result::shape(int64_t index) const {
    const int64_t rows = height[index], columns = width[index];
    switch (axes) {
        case Layout::nhwc:
            return {{samples, rows, columns, channels}, 4};
        case Layout::nchw:
            return {{samples, channels, rows, columns}, 4};
        case Layout::chw:
            return {{channels, rows, columns}, 3};
        default:
            return {{rows, columns, channels}, rank_of(axes)};
    }
}

Result Call::result_of(const Buffer& buffer) const {
    const Column height = sizes_[buffer.size.height], width = sizes_[buffer.size.width];
    const bool is_list = height.varies() || width.varies(), has_batch_axis = has_count_ && !is_list;
    Layout axes = request_.out_layout;
    if (axes == Layout::unstated) {
        const bool stays_flat = buffers_[0].axes == Layout::hw && channels(buffer) == 1 && !has_batch_axis;
        axes = stays_flat ? Layout::hw : with_batch_axis(request_.layout, has_batch_axis);
    } else if (has_batch_axis && !is_batched(axes)) {
        refuse("unsupported-layout", "the result has ", samples_, " samples, so out_layout must be \"",
               name_of(with_batch_axis(axes, true)), "\"");
    } else if (is_list) {
        axes = with_batch_axis(axes, false);
    }
    const Result result{&buffer, axes, is_list, samples_, channels(buffer), height, width};
    const auto planes = static_cast<double>(result.channels * (is_list ? 1 : samples_));
    double elements = 0;
    for (int64_t index = 0; index < result.array_count(); ++index) {
        elements += planes * static_cast<double>(height[index]) * static_cast<double>(width[index]);
        if (elements <= most_elements) continue;
        refuse("bad-size", "a result of shape ", result.shape(index), " is larger than any memory");
    }
    return result;
}

void Call::set_outputs(Span<const Operand> outputs, bool are_new) {
    for (size_t index = 0; index < plan_.input_count; ++index) {
        check_has_memory(request_.inputs[index], plan_.buffers[index].name);
    }
    for (size_t index = 0; index < results_.size(); ++index) {
        const std::string name = results_.size() == 1 ? "dst" : text("dst[", index, "]");
        const Images& images = buffers_[plan_.input_count + index] = read_output(results_[index], outputs[index], name);
        for (int64_t entry = 0; entry < images.entries() && !are_new; ++entry) {
            if (!overlaps_itself(images, entry)) continue;
            refuse("output-overlap", "elements of ", Label{name, images.is_listed() ? entry : -1},
                   " share memory, as in a broadcast array");
        }
    }
    if (!are_new) check_overlap();
}

Images Call::read_output(const Result& result, const Operand& output, std::string_view name) const {
    const Buffer& buffer = *result.buffer;
    const int64_t count = result.array_count();
    if (output.is_list != result.is_list || static_cast<int64_t>(output.arrays.size()) != count) {
        if (result.is_list) refuse("output-mismatch", Label{name}, " must be a list of ", count, " arrays");
        refuse("output-mismatch", Label{name}, " must be one array of shape ", result.shape(0));
    }
    for (int64_t index = 0; index < count; ++index) {
        const Array& array = output.arrays[index];
        const Label label{name, result.is_list ? index : -1};
        const Result::Shape shape = result.shape(index);
        if (array.device != device_) {
            refuse("device-mismatch", label, " is on ", place_name(array.device), ", but the inputs are on ",
                   place_name(device_));
        }
        if (array.dtype != buffer.dtype ||
            !std::equal(array.shape.begin(), array.shape.end(), shape.data(), shape.data() + shape.size())) {
            refuse("output-mismatch", label, " is ", array.dtype->name, " ", array.shape, ", and must be ",
                   buffer.dtype->name, " ", shape, " (", name_of(result.axes), ")");
        }
        if (!array.is_writable) refuse("output-read-only", label, " is read-only");
    }
    check_has_memory(output, name);
    return count ? read_images(output, result.axes, name, arena_) : empty_list(buffer.dtype, result.channels);
}

void Call::check_overlap() const {
    const Span<Use> uses = arena_.uninitialised<Use>(buffers_.size());
    size_t count = 0;
    for (size_t index = 0; index < buffers_.size(); ++index) {
        const bool is_callers = buffers_[index].dtype && !laid_out_[index].data();
        if (is_callers) uses[count++] = {&buffers_[index], plan_.is_output(index)};
    }
    const std::optional<size_t> found = find_overlap(uses.part(0, count), plan_.works_in_place, arena_);
    if (!found) return;
    const Use& use = uses[*found];
    const Label label{plan_.buffers[use.images - buffers_.data()].name};
    refuse("output-overlap", "the output shares memory with ", use.is_written ? "another output" : text(label), "; ",
           plan_.works_in_place ? "only the very same view may be written in place"
                                : "this operator cannot work in place");
}

}  // namespace opspec_core

#include "latch.hpp"

#include <algorithm>
#include <optional>

#include "errors.hpp"

namespace opspec_library {

Latch::Latch(const Operator& op, int64_t width, int64_t height, int32_t device, OpspecDtype dtype, int64_t channels,
             Arguments arguments)
    : op_(op), arguments_(std::move(arguments)), is_waiting_(op.is_latched) {
    if (std::min(width, height) < 1 || std::max(width, height) > max_size) {
        refuse("bad-size", "`width` and `height` must be from 1 to 2^31 - 1, not ", width, " and ", height);
    }
    if (device < OPSPEC_HOST) refuse("bad-size", "`device` cannot be ", device);
    if (!opspec_element_size(dtype)) refuse("unsupported-dtype", "`dtype` cannot be ", dtype);
    const Cell& cell = find_cell(op, dtype, channels, OPSPEC_HWC, arguments_);
    read_params(op, cell, arguments_);
    store_ = device == OPSPEC_HOST ? host_store() : gpu_store(device);
    for (size_t index = 0; index < op.inputs.size(); ++index) {
        const Buffer& buffer = cell.buffers[index];
        if ((double)width * height * buffer.channels > 0x1p58) throw std::bad_alloc();
        OpspecTensor form = opspec_packed(nullptr, device, buffer.dtype, OPSPEC_HWC, 1, height, width, buffer.channels);
        if (op.is_latched[index]) form.data = store_->allocate(opspec_packed_bytes(&form));
        forms_.push_back(form);
    }
}

void Latch::check_frame(const OpspecTensor* frame, const char* name, const OpspecTensor& wanted) const {
    const Images images = read_images(frame, name);
    const bool has_form = frame->layout == OPSPEC_HWC && frame->dtype == wanted.dtype && frame->device == wanted.device &&
                          std::equal(wanted.shape, wanted.shape + 3, frame->shape);
    if (!has_form || !images.is_contiguous() || !frame->data) {
        refuse("bad-frame", "`", name, "` must be a contiguous HWC tensor of ", form_of(wanted), " on ", place_name(wanted.device));
    }
}

void Latch::check_frames(const Tensors& frames) const {
    for (size_t index = 0; index < frames.size(); ++index) {
        if (frames[index]) check_frame(frames[index], op_.inputs[index], forms_[index]);
        if (!op_.is_latched[index] && !frames[index] != !frames[0]) {
            refuse("missing-argument", "push needs all of the inputs that are not latched, or none of them");
        }
    }
    if (std::all_of(frames.begin(), frames.end(), std::logical_not<const OpspecTensor*>())) {
        refuse("missing-argument", "push needs a frame");
    }
}

void Latch::push(const OpspecTensor* dst, const Tensors& frames, OpspecStream stream) {
    const std::lock_guard<std::mutex> held(lock_);
    check_frames(frames);
    check_stream(forms_[0].device, stream);
    Tensors inputs = frames;
    bool is_ready = true;
    for (size_t index = 0; index < frames.size(); ++index) {
        if (op_.is_latched[index]) inputs[index] = &forms_[index];
        is_ready &= frames[index] || !is_waiting_[index];
    }
    std::optional<Call> call;  // checked before any latch changes
    if (frames[0]) {
        call.emplace(op_, inputs, arguments_).set_output(dst);
        if (!is_ready) check_frame(dst, "dst", forms_[0]);
    }

    store_->begin(stream);
    for (size_t index = 0; index < frames.size(); ++index) {
        if (!frames[index] || !op_.is_latched[index]) continue;
        store_->copy(forms_[index].data, frames[index]->data, opspec_packed_bytes(&forms_[index]), stream);
        is_waiting_[index] = false;
    }
    if (call && is_ready) call->run(stream);
    if (call && !is_ready && dst->data != frames[0]->data) {
        store_->copy(dst->data, frames[0]->data, opspec_packed_bytes(&forms_[0]), stream);
    }
    store_->end(stream);
}

}  // namespace opspec_library

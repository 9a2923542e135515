#include "call.hpp"

#include <algorithm>

#include "backends.hpp"
#include "errors.hpp"

namespace opspec_library {
namespace {

constexpr double most_elements = 0x1p60;

void check_options(const Operator& op, const Arguments& arguments) {
    for (size_t index = 0; index < op.options.size(); ++index) {
        const Option& option = op.options[index];
        const int64_t value = arguments.options[index];
        if (value == OPSPEC_UNSET) refuse("missing-argument", op.name, " needs `", option.name, "`");
        if (!std::count(option.values.begin(), option.values.end(), value)) {
            refuse("bad-option", "`", option.name, "` cannot be ", value, "; use ", option.listed);
        }
    }
}

void check_device(const char* name, int32_t device, int32_t wanted) {
    if (device < OPSPEC_HOST) refuse("unsupported-array", "the device of `", name, "` cannot be ", device);
    if (device != wanted) {
        refuse("device-mismatch", "`", name, "` is on ", place_name(device), ", but the first input is on ", place_name(wanted));
    }
}

void check_memory(const char* name, const Images& images) {
    if (!images.data && !images.is_empty()) refuse("unsupported-array", "the data of `", name, "` is NULL");
}

}  // namespace

const Cell& find_cell(const Operator& op, OpspecDtype dtype, int64_t channels, OpspecLayout layout,
                      const Arguments& arguments) {
    check_options(op, arguments);
    op.check_support(dtype, channels, layout);
    return **std::find_if(op.cells.begin(), op.cells.end(), [&](const Cell* cell) {
        return cell->buffers[0].dtype == dtype && cell->buffers[0].channels == channels && cell->options == arguments.options;
    });
}

void check_stream(int32_t device, OpspecStream stream) {
    if (device == OPSPEC_HOST && stream) refuse("bad-stream", "`stream` is given, but the tensors are on the host");
}

void fail_check(const Scope& scope, const char* code, const char* message, std::initializer_list<const char*> names) {
    std::string shown;
    for (const std::string name : names) {
        shown += shown.empty() ? " (" : ", ";
        for (size_t index = 0; index < scope.params.size(); ++index) {
            const std::vector<Number>& values = scope.params[index];
            if (name == scope.cell->params[index].name) shown += text(name, " = ", values[0].real, values.size() > 1 ? " ..." : "");
        }
        for (size_t index = 0; index < scope.images.size(); ++index) {
            const Images& images = scope.images[index];
            if (name == scope.cell->buffers[index].name) {
                shown += text("`", name, "` is ", images.height, " high and ", images.width, " wide");
            }
        }
    }
    refuse(code, message, shown, shown.empty() ? "" : ")");
}

Call::Call(const Operator& op, const Tensors& inputs, const Arguments& arguments) : output_(inputs.size()) {
    for (size_t index = 0; index < inputs.size(); ++index) scope_.images.push_back(read_images(inputs[index], op.inputs[index]));
    device_ = inputs[0]->device;
    scope_.cell = &find_cell(op, inputs[0]->dtype, scope_.images[0].channels, inputs[0]->layout, arguments);
    read_inputs(op, inputs);
    scope_.params = read_params(op, *scope_.cell, arguments);
    measure();
}

void Call::read_inputs(const Operator& op, const Tensors& inputs) {
    for (size_t index = 0; index < inputs.size(); ++index) {
        const Images& images = scope_.images[index];
        const Buffer& wanted = scope_.cell->buffers[index];
        check_device(op.inputs[index], inputs[index]->device, device_);
        if (images.dtype != wanted.dtype || images.channels != wanted.channels) {
            refuse("input-mismatch", "`", wanted.name, "` is ", dtype_name(images.dtype), "x", images.channels,
                   ", and must be ", dtype_name(wanted.dtype), "x", wanted.channels);
        }
        if (!images.is_batched) continue;
        if (is_batched_ && images.count != samples_) {
            refuse("batch-mismatch", "the numbers of samples differ: `", wanted.name, "` has ", images.count, ", not ", samples_);
        }
        is_batched_ = true;
        samples_ = images.count;
    }
}

void Call::measure() {
    const Cell& cell = *scope_.cell;
    const Size source{scope_.images[0].height, scope_.images[0].width};
    Scope checked = scope_;
    for (size_t index = 0; index < output_; ++index) {
        Images& images = checked.images[index];
        if (images.height && images.width) continue;
        if (samples_ && !cell.keeps_size) refuse("bad-size", "`", cell.buffers[index].name, "` has no pixels");
        if (samples_ && source.height && source.width) refuse("input-mismatch", "`", cell.buffers[index].name, "` has no pixels");
        images.height = std::max<int64_t>(images.height, 1);  // the generated code takes every size to be at least 1
        images.width = std::max<int64_t>(images.width, 1);
    }
    cell.check(checked);
    buffer_sizes_.resize(cell.buffers.size());
    stage_sizes_.resize(cell.stages.size());
    cell.measure(checked, buffer_sizes_.data(), stage_sizes_.data());
    Size& result = buffer_sizes_[output_];
    if (cell.keeps_size) result = source;
    if ((double)samples_ * result.height * result.width * cell.buffers[output_].channels > most_elements) {
        refuse("bad-size", "a result of ", result.height, "x", result.width, " pixels is larger than any memory");
    }
}

OpspecTensor Call::describe_output(OpspecLayout layout) const {
    if (layout < OPSPEC_NHWC || layout > OPSPEC_CHW) refuse("unsupported-layout", "the layout of `dst` cannot be ", layout);
    if (is_batched_ && opspec_rank(layout) == 3) {
        refuse("unsupported-layout", "the result has ", samples_, " samples, so the layout of `dst` must start with N");
    }
    const Buffer& buffer = scope_.cell->buffers[output_];
    const Size size = buffer_sizes_[output_];
    return opspec_packed(nullptr, device_, buffer.dtype, layout, samples_, size.height, size.width, buffer.channels);
}

void Call::set_output(const OpspecTensor* dst) {
    const Images output = read_images(dst, "dst");
    const OpspecTensor wanted = describe_output(dst->layout);
    check_device("dst", dst->device, device_);
    if (dst->dtype != wanted.dtype || !std::equal(dst->shape, dst->shape + opspec_rank(dst->layout), wanted.shape)) {
        refuse("output-mismatch", "`dst` is ", form_of(*dst), ", and must be ", form_of(wanted));
    }
    check_memory("dst", output);
    if (overlaps_itself(output)) refuse("output-overlap", "elements of `dst` share memory, as in a broadcast array");
    const bool in_place = scope_.cell->works_in_place;
    for (size_t index = 0; index < output_; ++index) {
        const Images& input = scope_.images[index];
        const char* name = scope_.cell->buffers[index].name;
        check_memory(name, input);
        if (share_memory(input, output) && !(in_place && is_same_view(input, output))) {
            refuse("output-overlap", "the output shares memory with `", name, "`; ",
                   in_place ? "only the very same view may be written in place" : "this operator cannot work in place");
        }
    }
    scope_.images.push_back(output);
}

void Call::run(OpspecStream stream) const {
    check_stream(device_, stream);
    if (scope_.images[output_].is_empty()) return;
    if (device_ != OPSPEC_HOST) require_gpu(device_);
    const Launches launches = plan_launches(scope_, buffer_sizes_, stage_sizes_, samples_, device_ != OPSPEC_HOST);
    if (device_ == OPSPEC_HOST) {
        run_on_host(launches);
    } else {
        run_on_gpu(launches, device_, stream);
    }
}

}  // namespace opspec_library

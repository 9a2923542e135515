#include "invocation.hpp"

#include <algorithm>

#include "core/host.hpp"
#include "core/params.hpp"
#include "gpu.hpp"

namespace opspec_core::exported {
namespace {

// With `are_optional`, a null tensor stands for an input that is not given.
Span<const Operand> read_inputs(const Definition& definition, Inputs given, Arena& arena, bool are_optional = false) {
    const Span<Operand> inputs = arena.make<Operand>(given.size());
    for (size_t index = 0; index < inputs.size(); ++index) {
        const OpspecImages images = given.begin()[index];
        if (images.tensors || !are_optional) inputs[index] = read_tensors(images, definition.inputs[index].name, arena);
    }
    return inputs;
}

// A call that has been checked, but for its output.
class Checked {
public:
    Checked(Definition& definition, Span<const Operand> inputs, const Settings& settings, Layout out_layout,
            Arena& arena)
        : inputs_(inputs), settings_(settings), out_layout_(out_layout), arena_(arena) {
        if (inputs[0].arrays.empty()) {
            check_empty_list(definition);
            return;
        }
        const Images source = read_images(inputs[0], inputs[0].layout, definition.inputs[0].name, arena);
        const auto layout = static_cast<OpspecLayout>(source.axes);
        LoadedCell& first = definition.cell_for(dtype_number(*source.dtype), source.channels, layout, settings.options);
        check_as(fitting_later_inputs(definition, first), source);
    }

    Call& call() { return *call_; }

    // Loads the kernels and reserves the workspace. After it, nothing can be refused. On the host there is no queue.
    void prepare(const Queue* queue) {
        launches_ = plan_launches(*call_, *plan_, queue ? Target::gpu : Target::cpu, arena_);
        launches_.load(*plan_, call_->device());
        if (!launches_.workspace_bytes || (queue && queue->is_captured())) return;
        workspace_ = queue ? gpu_workspace(launches_.workspace_bytes, call_->device(), queue->stream())
                           : Workspace(new char[launches_.workspace_bytes], std::default_delete<char[]>());
    }

    void run(const Queue* queue) const {
        if (queue) return queue->enqueue(launches_, workspace_.get(), arena_);
        run_on_host(launches_, workspace_.get(), threads_for(launches_), arena_);
    }

private:
    // Where the spec leaves an input's type open, there are cells for a few.
    LoadedCell& fitting_later_inputs(Definition& definition, LoadedCell& first) {
        for (LoadedCell& each : definition.cells) {
            const Cell& cell = each.cell;
            if (cell.dtype != first.cell.dtype || cell.channels != first.cell.channels ||
                cell.options != first.cell.options)
                continue;
            const auto fits = [&](const OpenInput& open) {
                const Operand& input = inputs_[open.place];
                if (input.arrays.empty()) return true;
                const Images images = read_images(input, input.layout, definition.inputs[open.place].name, arena_);
                return dtype_number(*images.dtype) == open.dtype && images.channels == open.channels;
            };
            if (std::all_of(cell.open_inputs.begin(), cell.open_inputs.end(), fits)) return each;
        }
        return first;
    }

    void check_as(LoadedCell& loaded, const Images& source) {
        const bool has_device_params = settings_.has_device_params();
        if (has_device_params && !has_batch_kernels) {
            fail(Status::unavailable, "params on a GPU need a library that was built with OPSPEC_BATCHES");
        }
        plan_ = &loaded.plan(has_device_params && !loaded.cell.with_device_params.bytes.empty());
        const Request request{inputs_, read_params(plan_->plan(), settings_, arena_), inputs_[0].layout, out_layout_};
        call_.emplace(plan_->plan(), source, request, arena_);
    }

    // It has no dtype or channel count, so it is given the first that the other arguments fit.
    void check_empty_list(Definition& definition) {
        definition.check_options(settings_.options);
        std::exception_ptr first_refusal;
        for (LoadedCell& each : definition.cells) {
            try {
                if (each.cell.options != settings_.options) continue;
                return check_as(each, empty_list(read_dtype(each.cell.dtype, {}),
                                                 each.cell.channels ? each.cell.channels : fewest_open_channels));
            } catch (const Failure&) {
                if (!first_refusal) first_refusal = std::current_exception();
            }
        }
        std::rethrow_exception(first_refusal);
    }

    Span<const Operand> inputs_;
    const Settings& settings_;
    Layout out_layout_;
    Arena& arena_;
    LoadedPlan* plan_ = nullptr;
    std::optional<Call> call_;
    Launches launches_;
    Workspace workspace_;
};

// Null on the host. It must outlive the workspace, which is freed on its GPU.
const Queue* enter(std::optional<Queue>& queue, int32_t device, OpspecStream stream) {
    if (device == host) {
        if (stream) refuse("bad-stream", "`stream` is given, but the tensors are on the host");
        return nullptr;
    }
    require_gpu(device);
    return &queue.emplace(device, stream, Span<const Stream>());
}

void copy_reports(const Definition& definition, const Call& call, Span<const Column> columns, int64_t sample,
                  double* values) {
    for (const Reported& member : definition.reports) {
        std::fill_n(values, member.length, 0);
        for (const Report& report : call.plan().reports) {
            for (size_t place = 0; report.name == member.name && place < report.values.size(); ++place) {
                const Word word = columns[report.values[place]][sample];
                values[place] = report.are_floats[place] ? to_real(word) : static_cast<double>(word);
            }
        }
        values += member.length;
    }
}

}  // namespace

void run(Definition& definition, Inputs dst, Inputs inputs, const Settings& settings, OpspecStream stream) {
    Arena arena;
    std::optional<Queue> entered;
    const Span<const Operand> operands = read_inputs(definition, inputs, arena);
    const Span<Operand> outputs = arena.make<Operand>(dst.size());
    size_t count = 0;
    for (const OpspecImages& each : dst) {
        if (each.tensors || !count) outputs[count++] = read_tensors(each, "dst", arena);
    }
    Checked checked(definition, operands, settings, outputs[0].layout, arena);
    if (operands[0].arrays.empty())
        return;  // an empty list is in no place, so neither `dst` nor the stream can be wrong
    const size_t wanted = checked.call().results().size();
    if (count != wanted) refuse("output-mismatch", "there are ", wanted, " outputs, and ", count, " are given");
    checked.call().set_outputs(outputs.part(0, count), false);
    const Queue* const queue = enter(entered, checked.call().device(), stream);
    checked.prepare(queue);
    checked.run(queue);
}

void describe(Definition& definition, OpspecTensor* dst, int64_t& count, int32_t output, OpspecLayout layout,
              Inputs inputs, const Settings& settings) {
    if (!dst && count) refuse("missing-argument", "`dst` is NULL");
    Arena arena;
    Checked checked(definition, read_inputs(definition, inputs, arena), settings, read_layout(layout, {"dst"}), arena);
    const Span<const Result> results = checked.call().results();
    if (output < 0 || static_cast<size_t>(output) >= results.size())
        refuse("output-mismatch", "there is no output ", output);
    const Result result = results[output];
    const int64_t room = std::exchange(count, result.is_list ? result.samples : OPSPEC_NOT_A_LIST);
    if (room < result.array_count()) {
        refuse("output-mismatch", "`dst` has room for ", room, " tensors, and needs ", result.array_count());
    }
    for (int64_t index = 0; index < result.array_count(); ++index) {
        dst[index] = opspec_packed(nullptr, checked.call().device(), dtype_number(*result.buffer->dtype),
                                   static_cast<OpspecLayout>(result.axes), result.samples, result.height[index],
                                   result.width[index], result.channels);
    }
}

void report(Definition& definition, double* values, int64_t count, Inputs inputs, const Settings& settings) {
    if (!values && count) refuse("missing-argument", "`reports` is NULL");
    Arena arena;
    Checked checked(definition, read_inputs(definition, inputs, arena), settings, Layout::unstated, arena);
    const Span<const Column> columns = checked.call().reports();
    const bool vary = std::any_of(columns.begin(), columns.end(), [](Column column) { return column.varies(); });
    if (count != checked.call().samples() && (vary || count != 1)) {
        refuse("batch-mismatch", "`reports` has room for ", count, " samples, and there are ",
               checked.call().samples());
    }
    size_t length = 0;
    for (const Reported& member : definition.reports) length += member.length;
    for (int64_t sample = 0; sample < count; ++sample) {
        copy_reports(definition, checked.call(), columns, sample, values + sample * length);
    }
}

Latched::Latched(Definition& definition, int64_t width, int64_t height, int32_t device, OpspecDtype dtype,
                 int64_t channels, Settings settings)
    : definition_(definition), settings_(std::move(settings)) {
    if (device < host) refuse("bad-size", "`device` cannot be ", device);
    read_dtype(dtype, {"dtype"});
    const Plan& plan = definition.cell_for(dtype, channels, OPSPEC_HWC, settings_.options).plan(false).plan();
    plan.array_refusals[static_cast<size_t>(Layout::hwc)].raise();
    Arena arena;
    const Span<const Operand> params = read_params(plan, settings_, arena);
    for (size_t index = 0; index < params.size(); ++index) {
        if (!plan.params[index].has_any_rows) read_host_param(plan.params[index], params[index], arena);
    }
    std::vector<Latch::Input> inputs;
    for (size_t index = 0; index < plan.input_count; ++index) {
        const Buffer& buffer = plan.buffers[index];
        inputs.push_back({buffer.name, buffer.dtype, buffer.channels ? buffer.channels : channels,
                          definition.inputs[index].is_latched, definition.inputs[index].has_any_size});
    }
    if (device != host) require_gpu(device);
    latch_ = std::make_unique<Latch>(height, width, device, inputs);
}

void Latched::push(const OpspecTensor* dst, Inputs frames, OpspecStream stream) {
    const std::lock_guard<std::mutex> held(lock_);
    Arena arena;
    std::optional<Queue> entered;
    const Span<const Operand> given = read_inputs(definition_, frames, arena, true);
    latch_->check(given);
    std::optional<Checked> checked;
    char* passed = nullptr;
    if (!given[0].arrays.empty()) {
        const Operand output = read_tensors(opspec_one(dst), "dst", arena);
        checked.emplace(definition_, latch_->inputs(given, arena), settings_, output.layout, arena);
        checked->call().set_outputs({&output, 1}, false);
        if (!latch_->is_ready(given)) {
            latch_->check_frame(output, 0, "dst");
            passed = output.arrays[0].data;
        }
    }
    const Queue* const queue = enter(entered, latch_->device(), stream);
    Latch::check_queue(queue);
    if (checked && !passed) checked->prepare(queue);
    latch_->push(given, queue, passed, [&] { checked->run(queue); });
}

}  // namespace opspec_core::exported

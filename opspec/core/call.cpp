// A call's inputs, params and conditions. outputs.cpp has the rules on what it writes.
#include "call.hpp"

#include <algorithm>
#include <numeric>

#include "params.hpp"

namespace opspec_core {

Layout layout_of(const Operand& input, Layout of_call) {
    if (input.layout != Layout::unstated || of_call == Layout::unstated) return input.layout;
    return with_batch_axis(of_call, input.arrays[0].shape.size() > 3);
}

Call::Call(const Plan& plan, const Images& source, const Request& request, Arena& arena)
    : plan_(plan),
      request_(request),
      arena_(arena),
      buffers_(arena.make<Images>(plan.buffers.size())),
      laid_out_(arena.make<Span<char>>(plan.buffers.size())),
      params_(arena.make<ParamValues>(plan.params.size())),
      places_(arena.make<Column>(plan.seeds.size())),
      indices_(arena.make<Column>(plan.take_count)),
      results_(arena.uninitialised<Result>(plan.output_count)) {
    const bool is_own_plan = request.inputs.size() == plan.input_count && request.params.size() == plan.params.size() &&
                             source.dtype == plan.buffers[0].dtype &&
                             (plan.buffers[0].channels ? source.channels == plan.buffers[0].channels
                                                       : source.channels >= fewest_open_channels);
    Reader::expect(is_own_plan, "it is for other arguments");
    find_device();
    if (!request.inputs[0].arrays.empty()) {
        const auto& refusals = source.is_listed() ? plan.list_refusals : plan.array_refusals;
        refusals[static_cast<size_t>(matrix_layout(source, request.layout))].raise();
        if (request.layout == Layout::unstated) refuse_likely_planes(source, plan.buffers[0].name);
    }
    buffers_[0] = source;
    for (size_t index = 1; index < plan.input_count; ++index) read_input(index);
    for (const Operand& input : request.inputs) {
        if (input.is_list) plan.refusal_of_any_list.raise();
    }
    for (size_t index = 0; index < params_.size(); ++index) read_param(index);
    count_samples();
    place_samples();
    for (size_t number = 0; number < plan.take_count; ++number) resolve_take(number);
    sizes_ = plan.sizes.run(scope(), arena);
    check_conditions();
    for (size_t index = 0; index < results_.size(); ++index) {
        results_[index] = result_of(plan.buffers[plan.input_count + index]);
    }
}

void Call::find_device() {
    const std::string* first = nullptr;
    const auto note = [&](const Operand& operand, const std::string& name) {
        for (const Array& array : operand.arrays) {
            if (first && array.device != device_) {
                refuse("device-mismatch", "the arrays must be in one place, but ", Label{*first}, " is on ",
                       place_name(device_), ", ", Label{name}, " is on ", place_name(array.device));
            }
            if (!first) first = &name;
            device_ = array.device;
        }
    };
    for (size_t index = 0; index < plan_.input_count; ++index) note(request_.inputs[index], plan_.buffers[index].name);
    for (size_t index = 0; index < params_.size(); ++index) {
        if (request_.params[index].is_in_memory) note(request_.params[index], plan_.params[index].name);
    }
}

void Call::read_input(size_t index) {
    const Operand& input = request_.inputs[index];
    const Buffer& wanted = plan_.buffers[index];
    if (input.arrays.empty()) {
        buffers_[index] = empty_list(wanted.dtype, channels(wanted));
        return;
    }
    const Layout layout = layout_of(input, wanted.follows_layout ? request_.layout : Layout::unstated);
    const Images& images = buffers_[index] = read_images(input, layout, wanted.name, arena_);
    if (images.dtype != wanted.dtype || images.channels != channels(wanted)) {
        refuse("input-mismatch", Label{wanted.name}, " is ", images.dtype->name, "x", images.channels, ", and must be ",
               wanted.dtype->name, "x", channels(wanted));
    }
}

void Call::read_param(size_t index) {
    if (plan_.params[index].has_any_rows) return read_rows(index);
    read_param(index, plan_.params[index], request_.params[index]);
}

// With no rows it still gets one of zeros, so that a kernel can always read the first.
void Call::read_rows(size_t index) {
    Param param = plan_.params[index];
    Operand given = request_.params[index];
    const int64_t rows = count_rows(param, given, arena_);
    if (rows) {
        param.elements *= param.shape[0] = rows;
    } else {
        param.fallback = {param.takes_whole_numbers ? std::clamp<Word>(0, param.low.whole, param.high.whole)
                                                    : to_word(std::clamp(0.0, param.low.real, param.high.real))};
        given = {};
    }
    read_param(index, param, given);
    buffers_[param.buffer.value_or(0)].rows = rows;
}

void Call::read_param(size_t index, const Param& param, const Operand& given) {
    params_[index] = given.is_in_memory ? ParamValues{nullptr, param.elements} : read_host_param(param, given, arena_);
    if (!param.buffer) {
        if (!given.is_in_memory) return;
        refuse("param-on-device", Label{param.name}, " sets the size of an image in memory: pass it on the host");
    }
    const size_t place = *param.buffer;
    buffers_[place] = given.is_in_memory
                          ? view_param_in_memory(param, plan_.buffers[place], given.arrays[0])
                          : lay_out_param(param, plan_.buffers[place], params_[index], laid_out_[place], arena_);
}

void Call::count_samples() {
    const auto for_each_count = [&](auto visit) {
        for (size_t index = 0; index < buffers_.size(); ++index) {
            const Buffer& buffer = plan_.buffers[index];
            const bool is_in_batch = buffer.is_read || (buffer.is_measured && buffers_[index].is_listed());
            if (buffers_[index].count != no_count && is_in_batch) visit(buffer.name, buffers_[index].count);
        }
        for (size_t index = 0; index < params_.size(); ++index) {
            const Param& param = plan_.params[index];
            if (params_[index].count != no_count && !param.buffer) visit(param.name, params_[index].count);
        }
    };
    bool differ = false;
    for_each_count([&](const std::string&, int64_t count) {
        differ |= has_count_ && count != samples_;
        has_count_ = true;
        samples_ = count;
    });
    if (!differ) return;
    std::string listed;
    for_each_count([&](const std::string& name, int64_t count) {
        listed += text(listed.empty() ? "" : ", ", Label{name}, " has ", count);
    });
    refuse("batch-mismatch", "the numbers of samples differ: ", listed);
}

void Call::place_samples() {
    for (size_t number = 0; number < places_.size() && has_count_; ++number) {
        if (varies(plan_.seeds[number])) continue;
        const Span<Word> places = arena_.uninitialised<Word>(samples_ + 1);
        std::iota(places.begin(), places.end(), 0);
        places_[number] = {places.data()};
    }
}

// Only its sizes. A check refuses an index that is out of range.
void Call::resolve_take(size_t number) {
    const Take& take = plan_.takes[number];
    const Span<const Column> found = take.code.run(scope(), arena_);
    const bool is_input = take.source < plan_.input_count;
    const Images& source = buffers_[take.source];
    const Label label{plan_.buffers[take.source].name};
    const int64_t count = is_input ? source.image_count() : samples_;
    if (samples_ && !count) refuse("bad-size", label, " has no image to take");
    const Column height = is_input ? source.height : found[take.size.height];
    const Column width = is_input ? source.width : found[take.size.width];
    if (take.is_on_device && (height.varies() || width.varies())) {
        refuse("param-on-device", "an index on a device takes from one array of images, and not from a list");
    }
    const Span<Word> indices = arena_.uninitialised<Word>(samples_ + 1);
    for (int64_t sample = 0; sample < samples_; ++sample)
        indices[sample] = std::clamp<Word>(found[0][sample], 0, count - 1);
    indices_[number] = {indices.data()};
    Images& view = buffers_[plan_.first_take() + number];
    view.height = gathered(height, indices_[number], samples_, arena_);
    view.width = gathered(width, indices_[number], samples_, arena_);
}

void Call::check_conditions() const {
    for (size_t index = 0; index < plan_.input_count && samples_ && !plan_.keeps_size; ++index) {
        const Images& images = buffers_[index];
        for (int64_t entry = 0; entry < images.entries(); ++entry) {
            if (images.height[entry] && images.width[entry]) continue;
            refuse("bad-size", Label{plan_.buffers[index].name, images.is_listed() ? entry : -1}, " has no pixels");
        }
    }
    for (const Check& check : plan_.checks) {
        const Column holds = sizes_[check.condition];
        const int64_t count = holds.varies() ? samples_ : 1;
        const Word* const each = holds.varies() ? holds.each : &holds.value;
        const int64_t sample = std::find(each, each + count, 0) - each;
        // Nobody can check a param in memory, so the kernel clamps it.
        if (sample < count && !first_in_memory(check.arguments)) fail_check(check, sample, holds.varies());
    }
}

void Call::fail_check(const Check& check, int64_t sample, bool names_sample) const {
    std::string shown = names_sample ? text("in sample ", sample) : "";
    for (const size_t argument : check.arguments) {
        if (argument >= plan_.input_count + params_.size()) continue;
        if (!samples_ && varies({static_cast<uint32_t>(argument)})) continue;
        if (!shown.empty()) shown += ", ";
        if (argument < plan_.input_count) {
            const Images& images = buffers_[argument];
            const Buffer& buffer = plan_.buffers[argument];
            shown += text(Label{buffer.name}, " is ");
            shown += buffer.is_measured ? text(images.height[sample], " high and ", images.width[sample], " wide")
                                        : text(images.image_count(), " images");
        } else {
            const size_t index = argument - plan_.input_count;
            shown += text(plan_.params[index].name, " = ", show_param(plan_.params[index], params_[index], sample));
        }
    }
    refuse(check.refusal.code, check.refusal.message, shown.empty() ? "" : text(" (", shown, ")"));
}

const Param* Call::first_in_memory(const Arguments& arguments) const {
    for (const size_t argument : arguments) {
        if (argument < plan_.input_count || argument >= plan_.input_count + params_.size()) continue;
        if (request_.params[argument - plan_.input_count].is_in_memory) {
            return &plan_.params[argument - plan_.input_count];
        }
    }
    return nullptr;
}

bool Call::varies(const Arguments& arguments) const {
    return std::any_of(arguments.begin(), arguments.end(), [&](size_t argument) {
        if (argument < plan_.input_count) return buffers_[argument].is_listed();
        const size_t index = argument - plan_.input_count;
        if (index < params_.size()) {
            const std::optional<uint32_t> buffer = plan_.params[index].buffer;
            return params_[index].count != no_count || (buffer && buffers_[*buffer].count != no_count);
        }
        return has_count_;  // a take, or the sample's place
    });
}

Span<const Column> Call::reports() const {
    for (const Report& report : plan_.reports) {
        if (const Param* param = first_in_memory(report.arguments)) {
            refuse("param-on-device", "the report ", Label{report.name}, " needs ", Label{param->name}, " on the host");
        }
    }
    return plan_.reported.run(scope(), arena_);
}

}  // namespace opspec_core

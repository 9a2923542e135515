// A call's inputs, params and conditions. outputs.cpp has the rules on what it writes.
#include "call.hpp"

#include <algorithm>

#include "params.hpp"

namespace opspec_core {

Call::Call(const Plan& plan, const Images& source, const Request& request, Arena& arena)
    : plan_(plan),
      request_(request),
      arena_(arena),
      buffers_(arena.make<Images>(plan.buffers.size())),
      laid_out_(arena.make<Span<char>>(plan.buffers.size())),
      params_(arena.make<ParamValues>(plan.params.size())),
      results_(arena.uninitialised<Result>(plan.output_count)) {
    const bool is_own_plan = request.inputs.size() == plan.input_count && request.params.size() == plan.params.size() &&
                             source.dtype == plan.buffers[0].dtype && source.channels == plan.buffers[0].channels;
    Reader::expect(is_own_plan, "it is for other arguments");
    find_device();
    if (!request.inputs[0].arrays.empty()) {
        const auto& refusals = source.is_listed() ? plan.list_refusals : plan.array_refusals;
        refusals[static_cast<size_t>(matrix_layout(source, request.layout))].raise();
    }
    buffers_[0] = source;
    for (size_t index = 1; index < plan.input_count; ++index) read_input(index);
    for (const Operand& input : request.inputs) {
        if (input.is_list) plan.refusal_of_any_list.raise();
    }
    for (size_t index = 0; index < params_.size(); ++index) read_param(index);
    count_samples();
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
        buffers_[index] = empty_list(wanted.dtype, wanted.channels);
        return;
    }
    Layout layout = input.layout;
    if (layout == Layout::unstated && request_.layout != Layout::unstated && wanted.follows_layout) {
        layout = with_batch_axis(request_.layout, input.arrays[0].shape.size() > 3);
    }
    const Images& images = buffers_[index] = read_images(input, layout, wanted.name, arena_);
    if (images.dtype != wanted.dtype || images.channels != wanted.channels) {
        refuse("input-mismatch", Label{wanted.name}, " is ", images.dtype->name, "x", images.channels, ", and must be ",
               wanted.dtype->name, "x", wanted.channels);
    }
}

void Call::read_param(size_t index) {
    const Param& param = plan_.params[index];
    const Operand& given = request_.params[index];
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
            if (buffers_[index].count != no_count) visit(plan_.buffers[index].name, buffers_[index].count);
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
        int64_t sample = 0;
        while (sample < count && holds[sample]) ++sample;
        // Nobody can check a param in memory, so the kernel clamps it.
        if (sample < count && !first_in_memory(check.arguments)) fail_check(check, sample, holds.varies());
    }
}

void Call::fail_check(const Check& check, int64_t sample, bool names_sample) const {
    std::string shown = names_sample ? text("in sample ", sample) : "";
    for (const size_t argument : check.arguments) {
        if (!samples_ && varies({static_cast<uint32_t>(argument)})) continue;
        if (!shown.empty()) shown += ", ";
        if (argument < plan_.input_count) {
            const Images& images = buffers_[argument];
            shown += text(Label{plan_.buffers[argument].name}, " is ", images.height[sample], " high and ",
                          images.width[sample], " wide");
        } else {
            const size_t index = argument - plan_.input_count;
            shown += text(plan_.params[index].name, " = ", show_param(plan_.params[index], params_[index], sample));
        }
    }
    refuse(check.refusal.code, check.refusal.message, shown.empty() ? "" : text(" (", shown, ")"));
}

const Param* Call::first_in_memory(const Arguments& arguments) const {
    for (const size_t argument : arguments) {
        if (argument < plan_.input_count) continue;
        if (request_.params[argument - plan_.input_count].is_in_memory) {
            return &plan_.params[argument - plan_.input_count];
        }
    }
    return nullptr;
}

bool Call::varies(const Arguments& arguments) const {
    return std::any_of(arguments.begin(), arguments.end(), [&](size_t argument) {
        if (argument < plan_.input_count) return buffers_[argument].is_listed();
        return params_[argument - plan_.input_count].count != no_count;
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

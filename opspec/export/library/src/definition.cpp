#include "definition.hpp"

#include <algorithm>

#include "gpu.hpp"

namespace opspec_core::exported {

LoadedPlan::LoadedPlan(const BuiltPlan& built) : built_(built), plan_(built.bytes) {
    for (const BuiltKernel& kernel : built.kernels) kernels_.emplace_back(kernel.bytes, plan_);
}

const Kernel* LoadedPlan::find(const Variant& variant) {
    for (const Kernel& kernel : kernels_) {
        if (kernel.variant == variant) return &kernel;
    }
    return nullptr;
}

void* LoadedPlan::function(const Kernel& kernel, int32_t device) {
    const BuiltKernel& built = built_.kernels[&kernel - kernels_.data()];
    return device == host ? reinterpret_cast<void*>(built.on_host) : gpu_function(built.on_gpu());
}

LoadedPlan& LoadedCell::plan(bool with_device_params) {
    const std::lock_guard<std::mutex> held(lock_);
    std::optional<LoadedPlan>& kept = plans_[with_device_params];
    return kept ? *kept : kept.emplace(with_device_params ? cell.with_device_params : cell.plan);
}

void Definition::check_options(const std::vector<int64_t>& chosen) const {
    for (size_t index = 0; index < options.size(); ++index) {
        const Option& option = options[index];
        if (chosen[index] == OPSPEC_UNSET) refuse("missing-argument", name, " needs ", Label{option.name});
        if (!std::count(option.values.begin(), option.values.end(), chosen[index])) {
            refuse("bad-option", Label{option.name}, " cannot be ", chosen[index], "; use ", option.listed);
        }
    }
}

LoadedCell& Definition::cell_for(OpspecDtype dtype, int64_t channels, OpspecLayout layout,
                                 const std::vector<int64_t>& chosen) {
    check_options(chosen);
    for (LoadedCell& each : cells) {
        const bool has_channels =
            each.cell.channels ? each.cell.channels == channels : channels >= fewest_open_channels;
        if (each.cell.dtype == dtype && has_channels && each.cell.options == chosen) return each;
    }
    check_support(dtype, channels, layout);
    const auto has_dtype = [&](const LoadedCell& each) {
        return each.cell.dtype == dtype && each.cell.options == chosen;
    };
    if (std::none_of(cells.begin(), cells.end(), has_dtype)) {
        refuse("unsupported-dtype", name, " does not support this dtype with these options");
    }
    refuse("unsupported-channels", name, " needs code for each channel count, and this library has none for ",
           channels);
}

}  // namespace opspec_core::exported

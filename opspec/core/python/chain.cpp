#include "chain.hpp"

#include <algorithm>

namespace opspec_core::python {
namespace {

constexpr size_t call_keywords = 3;

template <class Read> auto read_each(PyObject* owner, const char* name, Read read) {
    const Ref items = attribute(owner, name);
    std::vector<decltype(read(nullptr))> all;
    all.reserve(length(items));
    for (size_t index = 0; index < length(items); ++index) all.push_back(read(item(items, index)));
    return all;
}

// False if a name has no slot.
bool fill_slots(PyObject* slots, PyObject* arguments, Span<PyObject*> values) {
    PyObject *name = nullptr, *value = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(arguments, &position, &name, &value);) {
        PyObject* const slot = lookup(slots, name);
        if (!slot) return false;
        values[to_integer(slot)] = value;
    }
    return true;
}

// Images that are given by position go to the inputs that no keyword has filled.
bool fill_inputs(PyObject* images, Span<PyObject*> inputs) {
    if (static_cast<size_t>(std::count(inputs.begin(), inputs.end(), nullptr)) != length(images)) return false;
    size_t next = 0;
    for (PyObject*& input : inputs) {
        if (!input) input = item(images, next++);
    }
    return true;
}

}  // namespace

CompiledPlan::CompiledPlan(PyObject* compiler, PyObject* object, std::string_view bytes)
    : compiler_(Ref::borrow(compiler)),
      object_(Ref::borrow(object)),
      keys_(attribute(object, "keys")),
      gives_tuple_(attribute(object, "gives_tuple") == Py_True),
      plan_(bytes),
      kernels_(plan_.stages.size()) {}

const Kernel* CompiledPlan::find(const Variant& variant) {
    for (const auto& kernel : kernels_[variant.stage]) {
        if (kernel->variant == variant) return kernel.get();
    }
    const Ref made = call_method(compiler_, "kernel", object_, variant.stage, static_cast<int>(variant.target),
                                 static_cast<int>(variant.addressing), variant.per_sample, variant.planar);
    auto kernel = std::make_unique<Written>(to_bytes(item(made, 1)), plan_);
    Reader::expect(kernel->variant == variant, "a kernel is not the one that was asked for");
    kernel->object = Ref::borrow(item(made, 0));
    return kernels_[variant.stage].emplace_back(std::move(kernel)).get();
}

void* CompiledPlan::function(const Kernel& kernel, int32_t device) {
    const auto& written = static_cast<const Written&>(kernel);
    for (const auto& [place, loaded] : written.functions) {
        if (place == device) return loaded;
    }
    void* const loaded = to_address(call_method(compiler_, "load", written.object, device));
    written.functions.emplace_back(device, loaded);
    return loaded;
}

bool CompiledPlan::has_host_compiler() {
    if (!has_host_compiler_) has_host_compiler_ = call_method(compiler_, "has_host_compiler") == Py_True;
    return has_host_compiler_;
}

Chain::Chain(PyObject* compiler, PyObject* signature)
    : compiler_(Ref::borrow(compiler)),
      slots_(attribute(signature, "slots")),
      slots_of_steps_(read_each(signature, "slots_of_steps", Ref::borrow)),
      open_inputs_(read_each(signature, "open_inputs", to_integer)) {
    inputs_ = read_each(signature, "inputs", [](PyObject* name) { return Name{std::string(to_view(name)), "", true}; });
    params_ = read_each(signature, "params", [](PyObject* param) {
        return Name{std::string(to_view(item(param, 0))), std::string(to_view(item(param, 1))),
                    item(param, 2) == Py_True};
    });
    options_ = read_each(signature, "options", [](PyObject* option) {
        return Option{Ref::borrow(item(option, 0)), to_integer(item(option, 1))};
    });
}

Chain::Values Chain::bind(PyObject* bound, PyObject* images, PyObject* arguments, Arena& arena) const {
    const size_t first_option = inputs_.size() + params_.size(), first_keyword = first_option + options_.size();
    const Span<PyObject*> all = arena.make<PyObject*>(first_keyword + call_keywords);
    bool fits = true;
    for (size_t step = 0; step < slots_of_steps_.size(); ++step) {
        fits &= fill_slots(slots_of_steps_[step], item(bound, step), all);
    }
    fits = fits && fill_slots(slots_, arguments, all) && fill_inputs(images, all.part(0, inputs_.size()));
    const Values values{all.part(0, inputs_.size()),
                        all.part(inputs_.size(), params_.size()),
                        all.part(first_option, options_.size()),
                        all[first_keyword],
                        all[first_keyword + 1],
                        all[first_keyword + 2]};
    for (size_t index = 0; index < params_.size(); ++index) fits &= values.params[index] || !params_[index].is_required;
    for (size_t index = 0; index < options_.size(); ++index)
        fits &= values.options[index] || options_[index].fallback >= 0;
    if (fits) return values;
    call_method(compiler_, "refuse_names", bound, length(images), arguments);
    fail(Status::failed, "arguments that do not fit were not refused");
}

int64_t Chain::chosen(size_t option, PyObject* value) const {
    if (!value) return options_[option].fallback;
    PyObject* const place = lookup(options_[option].places, value);
    return place ? to_integer(place) : to_integer(call_method(compiler_, "option_place", option, value));
}

CompiledPlan& Chain::plan_for(const Values& values, const Images& source, const Request& request, Target target,
                              Arena& arena) {
    const Span<int64_t> key =
        arena.uninitialised<int64_t>(3 + options_.size() + 2 * (params_.size() + open_inputs_.size()));
    size_t size = 0;
    key[size++] = reinterpret_cast<intptr_t>(source.dtype);
    key[size++] = source.channels;
    key[size++] = static_cast<int64_t>(target);
    for (size_t index = 0; index < options_.size(); ++index) key[size++] = chosen(index, values.options[index]);
    const Span<Images> open_inputs = arena.make<Images>(open_inputs_.size());
    for (size_t place = 0; place < open_inputs.size(); ++place) {
        Operand first = request.inputs[open_inputs_[place]];
        open_inputs[place] = source;
        if (!first.arrays.empty()) {
            first.arrays = first.arrays.part(0, 1);
            open_inputs[place] =
                read_images(first, layout_of(first, request.layout), inputs_[open_inputs_[place]].text, arena);
        }
        key[size++] = reinterpret_cast<intptr_t>(open_inputs[place].dtype);
        key[size++] = open_inputs[place].channels;
    }
    for (size_t index = 0; index < params_.size(); ++index) {
        if (!request.params[index].is_in_memory) continue;
        key[size++] = static_cast<int64_t>(index);
        key[size++] = reinterpret_cast<intptr_t>(request.params[index].arrays[0].dtype);
    }
    constexpr int64_t any_channels = -1;  // an array may have 0
    const std::string_view bytes(reinterpret_cast<const char*>(key.data()), size * sizeof(int64_t));
    if (const auto found = plans_.find(bytes); found != plans_.end()) return *found->second;
    if (source.channels >= fewest_open_channels) {
        key[1] = any_channels;
        if (const auto found = plans_.find(bytes); found != plans_.end()) return *found->second;
    }
    std::unique_ptr<CompiledPlan> compiled =
        compile(key.part(3, options_.size()), open_inputs, source, request, target);
    const int64_t channels = compiled->plan().buffers[0].channels;
    key[1] = channels ? channels : any_channels;
    return *plans_.emplace(bytes, std::move(compiled)).first->second;
}

std::unique_ptr<CompiledPlan> Chain::compile(Span<const int64_t> options, Span<const Images> open_inputs,
                                             const Images& source, const Request& request, Target target) const {
    if (!request.inputs[0].arrays.empty()) {
        const bool is_guessed = request.layout == Layout::unstated && source.axes != Layout::hw;
        const Ref heights = tuple_of(is_guessed ? source.entries() : 0,
                                     [&](size_t entry) { return source.height[static_cast<int64_t>(entry)]; });
        call_method(compiler_, "check_cell", source.dtype->name, source.channels,
                    name_of(matrix_layout(source, request.layout)), source.is_listed(), heights);
    }
    const Ref in_memory = tuple_of(params_.size(), [&](size_t index) {
        const Operand& param = request.params[index];
        return param.is_in_memory ? param.arrays[0].dtype->name : "";
    });
    const Ref types = tuple_of(open_inputs.size(), [&](size_t place) {
        return tuple(open_inputs[place].dtype->name, open_inputs[place].channels);
    });
    const Ref made = call_method(compiler_, "plan", source.dtype->name, source.channels, options, types, in_memory,
                                 target == Target::cpu);
    return std::make_unique<CompiledPlan>(compiler_, item(made, 0), to_bytes(item(made, 1)));
}

}  // namespace opspec_core::python

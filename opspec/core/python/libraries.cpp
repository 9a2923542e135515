#include "libraries.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

namespace opspec_core::python {
namespace {

constexpr auto last_road = static_cast<int64_t>(Road::real);

// The interpreter's lock guards these. They are never destroyed, since Python may be gone by then.
struct Known {
    Ref hooks, dtypes = Ref::own(PyDict_New());
    std::deque<Library> libraries;
    std::unordered_map<PyTypeObject*, TypeFacts> types;
    PyTypeObject* last_type = nullptr;
    const TypeFacts* last_facts = nullptr;
    Ref last_dtype_object;
    const Dtype* last_dtype = nullptr;
    std::deque<std::string> other_names;
    std::deque<Dtype> other_dtypes;
};

Known& known() {
    static Known& all = *new Known();
    return all;
}

CupyGetters cupy_getters(PyObject* library) {
    const Ref types = call_method(library, "array_and_memory_types");
    PyObject* const array = item(types, 0);
    PyObject* const memory = item(types, 1);
    return {{array, "data"},  {memory, "ptr"},    {memory, "device_id"},   {array, "dtype"},
            {array, "shape"}, {array, "strides"}, {array, "_c_contiguous"}};
}

const TypeFacts& learn(PyTypeObject* type) {
    auto* const object = reinterpret_cast<PyObject*>(type);
    const Ref answer = call_method(hooks(), "classify", object);
    TypeFacts facts;
    facts.road = static_cast<Road>(std::clamp<int64_t>(to_integer(item(answer, 0)), 0, last_road));
    if (PyObject* const library = item(answer, 1); library != Py_None) {
        facts.library = &Library::of(library);
        if (facts.road == Road::cupy) facts.cupy = cupy_getters(library);
        if (facts.road == Road::torch) {
            facts.table = dlpack::exchange_table(object);
            facts.is_negated = attribute(library, "is_negated");
            if (!facts.table) facts.road = Road::described;
        }
    }
    Py_INCREF(object);  // so that no other type takes its address
    return known().types.emplace(type, std::move(facts)).first->second;
}

}  // namespace

Library::Library(PyObject* object)
    : object_(Ref::borrow(object)),
      current_stream_(attribute(object, "current_stream")),
      note_write_(attribute(object, "note_write")) {}

Library& Library::of(PyObject* object) {
    for (Library& library : known().libraries) {
        if (library.object() == object) return library;
    }
    Library made(object);
    return known().libraries.emplace_back(std::move(made));
}

Ref Library::Allocator::operator()(Span<const int64_t> shape) const {
    if (!takes_strides) return call(function, shape, own_dtype);
    const auto stride = [&](size_t axis) {
        int64_t elements = 1;
        for (size_t inner = axis + 1; inner < shape.size(); ++inner) elements *= std::max<int64_t>(shape[inner], 1);
        return elements;
    };
    return call(function, shape, tuple_of(shape.size(), stride), own_dtype);
}

Ref Library::allocate(Span<const int64_t> shape, const Dtype& dtype, int32_t device) {
    for (const Allocator& allocator : allocators_) {
        if (allocator.dtype == &dtype && allocator.device == device) return allocator(shape);
    }
    const Ref made = call_method(object_, "allocator", dtype.name, device);
    const Ref function = Ref::borrow(item(made, 0));
    return allocators_.emplace_back(
        Allocator{&dtype, device, function, Ref::borrow(item(made, 1)), item(made, 2) == Py_True})(shape);
}

Stream Library::current_stream(int32_t device) const { return to_address(call(current_stream_, device)); }

void set_hooks(PyObject* hooks) { known().hooks = Ref::borrow(hooks); }

PyObject* hooks() {
    if (!known().hooks) fail(Status::failed, "the core has not been told about the array libraries");
    return known().hooks;
}

const TypeFacts& facts_of(PyObject* value) {
    Known& all = known();
    PyTypeObject* const type = Py_TYPE(value);
    if (all.last_facts && type == all.last_type) return *all.last_facts;
    const auto found = all.types.find(type);
    const TypeFacts& facts = found == all.types.end() ? learn(type) : found->second;
    all.last_type = type;
    all.last_facts = &facts;
    return facts;
}

const Dtype* dtype_of(PyObject* dtype) {
    Known& all = known();
    if (dtype == all.last_dtype_object) return all.last_dtype;
    if (PyObject* const address = lookup(all.dtypes, dtype)) {
        all.last_dtype_object = Ref::borrow(dtype);
        return all.last_dtype = reinterpret_cast<const Dtype*>(to_address(address));
    }
    const Ref name = call_method(hooks(), "dtype_name", dtype);
    const Dtype* found = dtype_named(to_view(name));
    if (!found) found = &all.other_dtypes.emplace_back(Dtype{all.other_names.emplace_back(to_view(name)), 1});
    if (PyDict_SetItem(all.dtypes, dtype, to_python(reinterpret_cast<intptr_t>(found))) < 0) throw PythonError();
    return found;
}

}  // namespace opspec_core::python

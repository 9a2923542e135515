#include "operands.hpp"

#include <algorithm>

#include "literals.hpp"

namespace opspec_core::python {
namespace {

// A tensor that has no memory gives its offset for an address. Real ones are seldom this low.
constexpr uintptr_t suspect_addresses = uintptr_t{1} << 40;
constexpr size_t items_ahead = 6;

// A tensor that was made long ago has left the caches. Its fields lie behind a pointer that follows Python's header,
// and a hint to fetch them is harmless even if that word is something else.
void prefetch_fields(const PyObject* tensor) {
    constexpr size_t words = 2, lines = 3, line_bytes = 64;
    for (size_t word = 0; word < words; ++word) {
        const char* const fields = reinterpret_cast<const char* const*>(tensor + 1)[word];
        for (size_t line = 0; fields && line < lines; ++line) __builtin_prefetch(fields + line * line_bytes);
    }
}

}  // namespace

Operand Operands::images(PyObject* value, std::string_view name) { return read_images(value, name, false); }

Operand Operands::output(PyObject* value, std::string_view name) { return read_images(value, name, true); }

Operand Operands::read_images(PyObject* value, std::string_view name, bool is_written) {
    const bool is_list = is_sequence(value);
    PyObject* const items = is_list ? snapshot(value) : nullptr;
    const Span<Array> arrays = arena_.make<Array>(is_list ? length(items) : 1);
    for (size_t index = 0; index < arrays.size(); ++index) {
        PyObject* const each = is_list ? item(items, index) : value;
        if (index + items_ahead < arrays.size() && facts_of(each).road == Road::torch) {
            PyObject* const later = item(items, index + items_ahead);
            if (Py_TYPE(later) == Py_TYPE(each)) prefetch_fields(later);
        }
        Library& library = read(each, {name, is_list ? static_cast<int64_t>(index) : -1}, arrays[index]);
        if (!leading_) is_led_by_foreign_ = !facts_of(each).library;
        note_use(library, arrays[index]);
        if (is_written && library.notes_writes()) written_.emplace_back(&library, each);
    }
    return {arrays, is_list};
}

Operand Operands::param(PyObject* value, std::string_view name, std::string_view kind) {
    const Span<Array> arrays = arena_.make<Array>(1);
    Array& array = arrays[0];
    if (read_literal(value, array, arena_)) return {arrays};
    const TypeFacts& facts = facts_of(value);
    const bool is_forced = facts.road == Road::in_memory;
    if (is_forced) value = kept_.emplace_back(attribute(value, "array"));
    if (is_forced || facts.library || call_method(hooks(), "is_on_device", value) == Py_True) {
        Library& library = read(value, {name}, array);
        if (is_forced || array.device != host) {
            note_use(library, array);
            return {arrays, false, true};
        }
        if (array.dtype->read) return {arrays};
    }
    read_buffer(kept_.emplace_back(call_method(hooks(), "as_numbers", value, name, kind)), array);
    if (!array.dtype->read) fail(Status::failed, "a param was not turned into numbers");
    return {arrays};
}

Library& Operands::read(PyObject* value, const Label& label, Array& array) {
    const TypeFacts& facts = facts_of(value);
    if (facts.road == Road::buffer) {
        read_buffer(value, array);
    } else if (facts.road == Road::cupy) {
        read_cupy(value, facts.cupy, array);
    } else if (facts.road != Road::torch || !read_torch(value, facts, array)) {
        return read_described(value, label, array, !facts.library);
    }
    return *facts.library;
}

void Operands::read_buffer(PyObject* value, Array& array) {
    static PyObject* const dtype = interned("dtype");
    array.dtype = dtype_of(attribute(value, dtype));
    Py_buffer view;
    if (PyObject_GetBuffer(value, &view, PyBUF_STRIDES) < 0) throw PythonError();  // with no format, so any dtype
    ensuring(
        [&] {
            const size_t rank = view.ndim;
            const Span<int64_t> numbers = arena_.uninitialised<int64_t>(2 * rank);
            for (size_t axis = 0; axis < rank; ++axis) {
                numbers[axis] = view.shape[axis];
                numbers[rank + axis] = view.strides[axis];
            }
            array.shape = numbers.part(0, rank);
            array.strides = numbers.part(rank, rank);
            array.data = static_cast<char*>(view.buf);
            array.is_writable = !view.readonly;
        },
        [&] { PyBuffer_Release(&view); });
}

void Operands::read_cupy(PyObject* value, const CupyGetters& get, Array& array) {
    const Ref memory = get.memory(value);
    array.data = to_address(get.address(memory));
    array.device = static_cast<int32_t>(to_integer(get.device(memory)));
    array.dtype = dtype_of(get.dtype(value));
    array.shape = read_integers(get.shape(value));
    if (get.is_contiguous(value) != Py_True) {  // building a tuple takes CuPy longer than all the rest
        array.strides = read_integers(get.strides(value));
        return;
    }
    const Span<int64_t> strides = arena_.uninitialised<int64_t>(array.shape.size());
    uint64_t bytes = array.dtype->size;
    for (size_t axis = strides.size(); axis-- > 0; bytes *= array.shape[axis]) {
        strides[axis] = static_cast<int64_t>(bytes);
    }
    array.strides = strides;
}

// False for a tensor that is at all unusual, which Python then reads or refuses.
bool Operands::read_torch(PyObject* value, const TypeFacts& facts, Array& array) {
    static PyObject* const requires_grad = interned("requires_grad");
    dlpack::Tensor tensor{};
    if (facts.table->describe(value, &tensor) != 0) {
        PyErr_Clear();
        return false;
    }
    if (!dlpack::read(tensor, array, arena_) || reinterpret_cast<uintptr_t>(array.data) < suspect_addresses)
        return false;
    if (array.dtype->is_float && attribute(value, requires_grad) == Py_True) return false;
    return call(facts.is_negated, value) == Py_False;
}

// See `Described` in libraries.py.
Library& Operands::read_described(PyObject* value, const Label& label, Array& array, bool is_foreign) {
    const Ref found = call_method(hooks(), "describe", value, to_text(label), stream_);
    PyObject* const memory = item(found, 1);
    if (PyCapsule_CheckExact(memory)) {
        array = dlpack::read_capsule(memory, label, arena_);
    } else {
        array.data = to_address(item(memory, 0));
        array.shape = read_integers(item(memory, 1));
        array.strides = read_integers(item(memory, 2));
        array.dtype = dtype_of(item(memory, 3));
        array.device = static_cast<int32_t>(to_integer(item(memory, 4)));
    }
    if (array.strides.size() != array.shape.size()) refuse("unsupported-array", label, " lacks a stride for each axis");
    array.is_writable &= item(found, 2) == Py_True;
    if (PyObject* const stream = item(found, 3); stream != Py_None) producers_streams_.push_back(to_address(stream));
    (is_foreign && array.device != host ? foreign_on_gpu_ : kept_).push_back(found);
    return Library::of(item(found, 0));
}

Span<const int64_t> Operands::read_integers(PyObject* tuple) {
    const Span<int64_t> numbers = arena_.uninitialised<int64_t>(length(tuple));
    for (size_t index = 0; index < numbers.size(); ++index) numbers[index] = to_integer(item(tuple, index));
    return numbers;
}

void Operands::note_use(Library& library, const Array& array) {
    if (!leading_) leading_ = &library;
    if (&library == leading_ || array.device == host) return;
    if (!std::count(other_libraries_.begin(), other_libraries_.end(), &library)) other_libraries_.push_back(&library);
}

Library& Operands::leading_library() {
    if (!leading_) leading_ = &Library::of(attribute(hooks(), "NUMPY"));
    return *leading_;
}

Ref Operands::allocate(Span<const int64_t> shape, const Dtype& dtype, int32_t device, Array& array) {
    Ref made = leading_library().allocate(shape, dtype, device);
    read(made, {"dst"}, array);
    return made;
}

Span<const Stream> Operands::streams(int32_t device) {
    const Span<Stream> all = arena_.uninitialised<Stream>(1 + other_libraries_.size() + producers_streams_.size());
    Stream* next = all.data();
    *next++ = leading_library().current_stream(device);
    for (const Library* library : other_libraries_) *next++ = library->current_stream(device);
    std::copy(producers_streams_.begin(), producers_streams_.end(), next);
    return all;
}

void Operands::note_writes() const {
    for (const auto& [library, array] : written_) library->note_write(array);
}

void Operands::hold_foreign_arrays(Stream stream) const {
    if (foreign_on_gpu_.empty()) return;
    const Ref owners = tuple_of(foreign_on_gpu_.size(), [&](size_t index) { return foreign_on_gpu_[index]; });
    call_method(hooks(), "keep_until", Finish::of(stream), reinterpret_cast<intptr_t>(stream), owners);
}

Ref Finish::of(Stream stream) {
    auto finish = std::make_unique<Finish>();
    finish->event.record(stream);
    return wrap(std::move(finish));
}

}  // namespace opspec_core::python

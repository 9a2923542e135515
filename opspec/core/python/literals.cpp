#include "literals.hpp"

namespace opspec_core::python {
namespace {

constexpr size_t deepest = 8;
constexpr int64_t most_items = 1 << 26;  // lists that share their items may describe more than any memory holds

bool is_plain_sequence(PyObject* value) { return PyList_CheckExact(value) || PyTuple_CheckExact(value); }

class Filler {
public:
    Filler(Span<const int64_t> shape, Word* words) : shape_(shape), first_(words), next_(words) {}

    bool are_floats() const { return are_floats_; }

    bool fill(PyObject* value, size_t depth) {
        if (depth == shape_.size()) return add(value);
        if (!is_plain_sequence(value)) return false;
        if (depth + 1 == shape_.size() && add_plain_integers(value, shape_[depth])) return true;
        const Ref items = Ref::own(PySequence_Tuple(value));
        if (static_cast<int64_t>(length(items)) != shape_[depth]) return false;
        for (int64_t index = 0; index < shape_[depth]; ++index) {
            if (!fill(item(items, index), depth + 1)) return false;
        }
        return true;
    }

private:
    // As boxes come. No Python code runs meanwhile, so a list needs no snapshot. False adds nothing.
    bool add_plain_integers(PyObject* sequence, int64_t count) {
        if (are_floats_ || PySequence_Size(sequence) != count) return false;
        const auto item_of = PyList_CheckExact(sequence) ? PyList_GetItem : PyTuple_GetItem;
        Word* const words = next_;
        for (int64_t index = 0; index < count; ++index) {
            PyObject* const each = item_of(sequence, index);
            if (!PyLong_CheckExact(each)) return false;
            int overflow = 0;
            words[index] = PyLong_AsLongLongAndOverflow(each, &overflow);
            if (overflow) return false;
        }
        next_ += count;
        return true;
    }

    bool add(PyObject* value) {
        if (PyLong_CheckExact(value) || PyBool_Check(value)) return add_integer(value);
        const Road road = PyFloat_CheckExact(value) ? Road::real : facts_of(value).road;
        if (road == Road::integer) return add_integer(Ref::own(PyNumber_Long(value)));
        if (road != Road::real) return false;
        if (!std::exchange(are_floats_, true)) {
            for (Word* word = first_; word < next_; ++word) *word = to_word(static_cast<double>(*word));
        }
        *next_++ = to_word(PyFloat_AsDouble(value));
        if (PyErr_Occurred()) throw PythonError();
        return true;
    }

    bool add_integer(PyObject* value) {
        int overflow = 0;
        const int64_t whole = PyLong_AsLongLongAndOverflow(value, &overflow);
        *next_++ = are_floats_ ? to_word(static_cast<double>(whole)) : whole;
        return !overflow;
    }

    Span<const int64_t> shape_;
    Word *first_, *next_;
    bool are_floats_ = false;
};

}  // namespace

bool read_literal(PyObject* value, Array& array, Arena& arena) {
    static const Dtype* const int64 = dtype_named("int64");
    static const Dtype* const float64 = dtype_named("float64");
    size_t rank = 0;
    int64_t count = 1;
    if (is_plain_sequence(value)) {
        const Span<int64_t> shape = arena.uninitialised<int64_t>(deepest),
                            strides = arena.uninitialised<int64_t>(deepest);
        for (Ref first = Ref::borrow(value); is_plain_sequence(first); first = Ref::own(PySequence_GetItem(first, 0))) {
            const int64_t size = PySequence_Size(first);
            if (rank == deepest || size == 0 || size > most_items / count) return false;
            count *= shape[rank++] = size;
        }
        for (size_t axis = rank, stride = sizeof(Word); axis-- > 0; stride *= shape[axis]) {
            strides[axis] = static_cast<int64_t>(stride);
        }
        array.shape = shape.part(0, rank);
        array.strides = strides.part(0, rank);
    }
    const Span<Word> words = arena.uninitialised<Word>(count);
    Filler filler(array.shape, words.data());
    if (!filler.fill(value, 0)) return false;
    array.data = reinterpret_cast<char*>(words.data());
    array.dtype = filler.are_floats() ? float64 : int64;
    return true;
}

}  // namespace opspec_core::python

// One call's arrays and params, read from Python's objects.
#pragma once

#include "libraries.hpp"

namespace opspec_core::python {

// It keeps alive whatever its operands point into.
class Operands : Immovable {
public:
    // `stream` is the call's, or None.
    Operands(Arena& arena, PyObject* stream) : arena_(arena), stream_(stream) {}

    // An array, or a list of them.
    Operand images(PyObject* value, std::string_view name);

    // `kind` is the param's type in its spec.
    Operand param(PyObject* value, std::string_view name, std::string_view kind);

    // The same for a `dst`.
    Operand output(PyObject* value, std::string_view name);

    // A list's items as a tuple, since another thread may change the list while the kernels run.
    PyObject* snapshot(PyObject* list) { return kept_.emplace_back(Ref::own(PySequence_Tuple(list))); }

    // A new array of the leading library's.
    Ref allocate(Span<const int64_t> shape, const Dtype& dtype, int32_t device, Array& array);

    // Its library is that of the first array that was read.
    Library& leading_library();
    bool is_led_by_foreign_array() const { return is_led_by_foreign_; }

    // Those on which the arrays may be in use, the leading library's current one first.
    Span<const Stream> streams(int32_t device);

    void note_writes() const;

    // Foreign arrays' libraries know nothing of our work, so their memory is held until it has run.
    void hold_foreign_arrays(Stream stream) const;

private:
    Operand read_images(PyObject* value, std::string_view name, bool is_written);
    Library& read(PyObject* value, const Label& label, Array& array);
    void read_buffer(PyObject* value, Array& array);
    void read_cupy(PyObject* value, const CupyGetters& get, Array& array);
    bool read_torch(PyObject* value, const TypeFacts& facts, Array& array);
    Library& read_described(PyObject* value, const Label& label, Array& array, bool is_foreign);
    Span<const int64_t> read_integers(PyObject* tuple);
    void note_use(Library& library, const Array& array);

    Arena& arena_;
    PyObject* stream_;
    std::vector<Ref> kept_, foreign_on_gpu_;
    std::vector<std::pair<Library*, PyObject*>> written_;
    Library* leading_ = nullptr;
    bool is_led_by_foreign_ = false;
    std::vector<Library*> other_libraries_;  // that have arrays on a GPU
    std::vector<Stream> producers_streams_;
};

// An event in Python's hands.
struct Finish {
    static constexpr const char* capsule_name = "opspec.Finish";

    // Of the work that the stream holds now.
    static Ref of(Stream stream);

    Event event;
};

}  // namespace opspec_core::python

// The array libraries, as opspec/api/libraries.py describes them. Python is asked once about each type and dtype.
#pragma once

#include <deque>

#include "../driver.hpp"
#include "dlpack.hpp"

namespace opspec_core::python {

// Where results and workspaces come from, and whose current stream a call follows.
class Library {
public:
    explicit Library(PyObject* object);

    // It lives as long as the process.
    static Library& of(PyObject* object);

    PyObject* object() const { return object_; }
    Ref allocate(Span<const int64_t> shape, const Dtype& dtype, int32_t device);
    Stream current_stream(int32_t device) const;

    // Tells the library that one of its arrays is about to be written.
    bool notes_writes() const { return note_write_ != Py_None; }
    void note_write(PyObject* array) const { call(note_write_, array); }

private:
    struct Allocator {
        const Dtype* dtype;
        int32_t device;
        Ref function, own_dtype;
        bool takes_strides;

        Ref operator()(Span<const int64_t> shape) const;
    };

    Ref object_, current_stream_, note_write_;
    std::deque<Allocator> allocators_;  // one may be in use while another thread adds to them
};

// How a type's values are read. These are the members of `Road` in libraries.py.
enum class Road : uint8_t { buffer, cupy, torch, described, foreign, in_memory, integer, real };

struct CupyGetters {
    Getter memory, address, device, dtype, shape, strides, is_contiguous;
};

struct TypeFacts {
    Road road = Road::foreign;
    Library* library = nullptr;  // null unless its values are arrays of one of our libraries
    const dlpack::ExchangeTable* table = nullptr;
    Ref is_negated;
    CupyGetters cupy;
};

// Takes the object whose functions the core asks about arrays.
void set_hooks(PyObject* hooks);
PyObject* hooks();

const TypeFacts& facts_of(PyObject* value);

// For a dtype object of any library's.
const Dtype* dtype_of(PyObject* dtype);

}  // namespace opspec_core::python

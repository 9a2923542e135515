#include "object.hpp"

#include <unistd.h>

namespace opspec_core::python {
namespace {

void raise_failure(const Failure& failure) {
    const std::string_view message = failure.what();
    if (failure.status == Status::out_of_memory) return PyErr_SetObject(PyExc_MemoryError, to_python(message));
    if (failure.status == Status::failed) return PyErr_SetObject(PyExc_RuntimeError, to_python(message));
    const Ref errors = Ref::own(PyImport_ImportModule("opspec.errors"));
    if (failure.status == Status::unavailable) {
        return PyErr_SetObject(attribute(errors, "BackendUnavailable"), to_python(message));
    }
    const Ref kind = attribute(errors, "InvalidArgument");
    PyErr_SetObject(kind, call(kind, call_method(errors, "Code", failure.code), message));
}

}  // namespace

void wait_for_the_end() {
    for (;;) pause();
}

Getter::Getter(PyObject* type, const char* name)
    : descriptor_(attribute(type, name)),
      get_(reinterpret_cast<descrgetfunc>(PyType_GetSlot(Py_TYPE(descriptor_.get()), Py_tp_descr_get))) {
    if (!get_) fail(Status::failed, repr(type), " does not define `", name, "` for its objects");
}

std::string_view to_view(PyObject* text) {
    Py_ssize_t size = 0;
    const char* const start = PyUnicode_AsUTF8AndSize(text, &size);
    if (!start) throw PythonError();
    return {start, static_cast<size_t>(size)};
}

std::string_view to_bytes(PyObject* bytes) {
    char* start = nullptr;
    Py_ssize_t size = 0;
    if (PyBytes_AsStringAndSize(bytes, &start, &size) < 0) throw PythonError();
    return {start, static_cast<size_t>(size)};
}

std::string repr(PyObject* object) { return std::string(to_view(Ref::own(PyObject_Repr(object)))); }

void raise_in_python() {
    try {
        try {
            throw;
        } catch (const Failure& failure) {
            raise_failure(failure);
        }
    } catch (const PythonError& error) {
        PyErr_Restore(error.kind, error.value, error.trace);
    } catch (const std::bad_alloc&) {
        PyErr_NoMemory();
    } catch (const std::exception& error) {
        PyErr_SetString(PyExc_RuntimeError, error.what());
    }
}

}  // namespace opspec_core::python

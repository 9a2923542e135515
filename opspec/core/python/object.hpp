// Python's objects, errors and interpreter lock, as C++ values. Only the stable ABI is used.
#pragma once

#include <Python.h>

#include <memory>

#include "../failure.hpp"

namespace opspec_core::python {

// Takes over Python's error, so that the destructors on its way out may call Python. `raise_in_python` puts it back.
struct PythonError : std::exception {
    PythonError() { PyErr_Fetch(&kind, &value, &trace); }

    PyObject *kind = nullptr, *value = nullptr, *trace = nullptr;
};

// An owned reference.
class Ref {
public:
    Ref() = default;
    Ref(Ref&& other) noexcept : object_(other.release()) {}
    Ref(const Ref& other) : object_(Py_XNewRef(other.object_)) {}
    ~Ref() { Py_XDECREF(object_); }

    Ref& operator=(Ref other) noexcept {
        std::swap(object_, other.object_);
        return *this;
    }

    // Takes what a function of Python's returned.
    static Ref own(PyObject* result) {
        if (!result) throw PythonError();
        return Ref(result);
    }

    static Ref borrow(PyObject* object) { return Ref(Py_XNewRef(object)); }

    operator PyObject*() const { return object_; }  // NOLINT(misc-explicit-constructor)
    PyObject* get() const { return object_; }
    PyObject* release() { return std::exchange(object_, nullptr); }

private:
    explicit Ref(PyObject* object) : object_(object) {}

    PyObject* object_ = nullptr;
};

[[noreturn]] void wait_for_the_end();

// While Python shuts down, it ends a daemon thread that asks for the lock by unwinding it. The thread must not then
// run our destructors without the lock, so it stops here.
template <class Work> auto may_retake_lock(const Work& work) noexcept {
    try {
        return work();
    } catch (...) {
        wait_for_the_end();
    }
}

template <class Work> void without_lock(const Work& work) {
    PyThreadState* const state = PyEval_SaveThread();
    ensuring(work, [&] { may_retake_lock([&] { PyEval_RestoreThread(state); }); });
}

inline Ref to_python(PyObject* object) { return Ref::borrow(object); }
inline Ref to_python(Ref object) { return object; }

inline Ref to_python(std::string_view words) {
    return Ref::own(PyUnicode_DecodeUTF8(words.data(), static_cast<Py_ssize_t>(words.size()), "replace"));
}

template <class T, class = std::enable_if_t<std::is_integral_v<T>>> Ref to_python(T value) {
    if constexpr (std::is_same_v<T, bool>) return Ref::own(PyBool_FromLong(value));
    return Ref::own(PyLong_FromLongLong(static_cast<int64_t>(value)));
}

template <class Make> Ref tuple_of(size_t count, const Make& make) {
    Ref tuple = Ref::own(PyTuple_New(static_cast<Py_ssize_t>(count)));
    for (size_t index = 0; index < count; ++index) {
        PyTuple_SetItem(tuple, static_cast<Py_ssize_t>(index), to_python(make(index)).release());
    }
    return tuple;
}

inline Ref to_python(Span<const int64_t> numbers) {
    return tuple_of(numbers.size(), [&](size_t index) { return numbers[index]; });
}

template <class... Items> Ref tuple(const Items&... items) {
    return Ref::own(PyTuple_Pack(sizeof...(items), to_python(items).get()...));
}

template <class... Objects> Ref call_with(PyObject* function, const Objects&... objects) {
    return Ref::own(may_retake_lock([&] { return PyObject_CallFunctionObjArgs(function, objects.get()..., nullptr); }));
}

template <class... Arguments> Ref call(PyObject* function, const Arguments&... arguments) {
    return call_with(function, to_python(arguments)...);
}

inline Ref attribute(PyObject* object, PyObject* name) { return Ref::own(PyObject_GetAttr(object, name)); }
inline Ref attribute(PyObject* object, const char* name) { return Ref::own(PyObject_GetAttrString(object, name)); }

// For a name that is looked up on every call.
inline PyObject* interned(const char* name) { return Ref::own(PyUnicode_InternFromString(name)).release(); }

// An attribute that a type defines for its objects, read without searching for it each time.
class Getter {
public:
    Getter() = default;
    Getter(PyObject* type, const char* name);

    Ref operator()(PyObject* object) const { return Ref::own(get_(descriptor_, object, nullptr)); }

private:
    Ref descriptor_;
    descrgetfunc get_ = nullptr;
};

template <class... Arguments> Ref call_method(PyObject* object, const char* name, const Arguments&... arguments) {
    return call(attribute(object, name), arguments...);
}

inline int64_t to_integer(PyObject* object) {
    const int64_t value = PyLong_AsLongLong(object);
    if (value == -1 && PyErr_Occurred()) throw PythonError();
    return value;
}

inline char* to_address(PyObject* object) {
    void* const address = PyLong_AsVoidPtr(object);
    if (!address && PyErr_Occurred()) throw PythonError();
    return static_cast<char*>(address);
}

inline size_t length(PyObject* tuple) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0) throw PythonError();
    return count;
}

// Borrowed, as is what `lookup` returns.
inline PyObject* item(PyObject* tuple, size_t index) {
    PyObject* const found = PyTuple_GetItem(tuple, static_cast<Py_ssize_t>(index));
    if (!found) throw PythonError();
    return found;
}

// Null if the key is missing, or cannot be hashed.
inline PyObject* lookup(PyObject* dictionary, PyObject* key) {
    PyObject* const found = PyDict_GetItemWithError(dictionary, key);
    if (!found) PyErr_Clear();
    return found;
}

inline bool is_sequence(PyObject* object) {
    return (PyType_GetFlags(Py_TYPE(object)) & (Py_TPFLAGS_LIST_SUBCLASS | Py_TPFLAGS_TUPLE_SUBCLASS)) != 0;
}

// These last as long as the object.
std::string_view to_view(PyObject* text);
std::string_view to_bytes(PyObject* bytes);

std::string repr(PyObject* object);

// Sets Python's error indicator from the exception that is being handled.
void raise_in_python();

// One of the core's objects in Python's hands. `T::capsule_name` tells the kinds apart.
template <class T> T& unwrap(PyObject* capsule) {
    void* const object = PyCapsule_GetPointer(capsule, T::capsule_name);
    if (!object) throw PythonError();
    return *static_cast<T*>(object);
}

template <class T> Ref wrap(std::unique_ptr<T> object) {
    const auto destroy = [](PyObject* capsule) {
        delete static_cast<T*>(PyCapsule_GetPointer(capsule, T::capsule_name));
    };
    Ref capsule = Ref::own(PyCapsule_New(object.get(), T::capsule_name, destroy));
    static_cast<void>(object.release());
    return capsule;
}

}  // namespace opspec_core::python

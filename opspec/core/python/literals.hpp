// Numbers, and nested lists of them, as arrays.
#pragma once

#include "libraries.hpp"

namespace opspec_core::python {

// As NumPy would read it: int64, or float64 if any item is a float. False for anything that only NumPy can judge.
bool read_literal(PyObject* value, Array& array, Arena& arena);

}  // namespace opspec_core::python

// The parts of DLPack 1's binary interface that the core reads.
#pragma once

#include "../arena.hpp"
#include "../array.hpp"
#include "object.hpp"

namespace opspec_core::python::dlpack {

struct Tensor {
    char* data;
    int32_t device_type, device;
    int32_t rank;
    uint8_t type_code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides;  // the strides count elements, and are null if it is contiguous
    uint64_t byte_offset;
};

// What a type's `__dlpack_c_exchange_api__` points to.
struct ExchangeTable {
    uint32_t major, minor;
    const ExchangeTable* older;
    void *allocate, *to_owning_tensor, *to_python;
    int (*describe)(void* object, Tensor* tensor);  // may be null
};

// Null if the type has none that can describe an array.
const ExchangeTable* exchange_table(PyObject* type);

// False if the core knows no such dtype or device.
bool read(const Tensor& tensor, Array& array, Arena& arena);

// The array lasts as long as the capsule, which is left unconsumed.
Array read_capsule(PyObject* capsule, const Label& label, Arena& arena);

}  // namespace opspec_core::python::dlpack

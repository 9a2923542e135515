// Whether two elements are the same: bit for bit, except that any NaN equals any other.
#pragma once

#include <cmath>
#include <cstring>

#include "opspec_tensor.h"

template <class T> T read_as(const unsigned char* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
}

inline double float_element(uint32_t bits, int exponent_bits, int fraction_bits) {
    const uint32_t sign = 1u << (exponent_bits + fraction_bits), one = 1u << fraction_bits;
    const uint32_t magnitude = bits & (sign - 1), fraction = magnitude % one;
    const int exponent = magnitude / one, largest = (1 << exponent_bits) - 1;
    double value = std::ldexp(exponent ? one + fraction : 2 * fraction, exponent - largest / 2 - fraction_bits);
    if (exponent == largest) value = fraction ? NAN : INFINITY;
    return bits & sign ? -value : value;
}

inline double element_at(const unsigned char* at, OpspecDtype dtype) {
    switch (dtype) {
        case OPSPEC_INT64: return (double)read_as<int64_t>(at);
        case OPSPEC_BOOL:
        case OPSPEC_UINT8: return read_as<uint8_t>(at);
        case OPSPEC_INT8: return read_as<int8_t>(at);
        case OPSPEC_UINT16: return read_as<uint16_t>(at);
        case OPSPEC_INT16: return read_as<int16_t>(at);
        case OPSPEC_INT32: return read_as<int32_t>(at);
        case OPSPEC_FLOAT16: return float_element(read_as<uint16_t>(at), 5, 10);
        case OPSPEC_BFLOAT16: return float_element(read_as<uint16_t>(at), 8, 7);
        default: return float_element(read_as<uint32_t>(at), 8, 23);
    }
}

inline bool is_same(const unsigned char* got, const unsigned char* wanted, OpspecDtype dtype) {
    if (!std::memcmp(got, wanted, opspec_element_size(dtype))) return true;
    return std::isnan(element_at(got, dtype)) && std::isnan(element_at(wanted, dtype));
}

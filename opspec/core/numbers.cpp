#include "numbers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace opspec_core {
namespace {

double narrowed(double value, int fraction_bits, int lowest_exponent, double largest) {
    if (!std::isfinite(value) || value == 0) return value;
    const int last_place = std::max(std::ilogb(value), lowest_exponent) - fraction_bits;
    const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
    return std::fabs(rounded) > largest ? std::copysign(INFINITY, value) : rounded;
}

template <class T> Number read_integer(const void* address) {
    const T value = read_as<T>(address);
    const bool fits = std::is_signed_v<T> || static_cast<int64_t>(value) >= 0;
    return {static_cast<double>(value), static_cast<int64_t>(value), fits};
}

template <class T> Number read_float(const void* address) { return {read_as<T>(address), 0, false}; }

Number read_bool(const void* address) {
    const int64_t truth = read_as<uint8_t>(address) != 0;
    return {static_cast<double>(truth), truth, true};
}

Number read_bfloat16(const void* address) {
    const uint32_t bits = uint32_t{read_as<uint16_t>(address)} << 16;
    return read_float<float>(&bits);
}

Number read_float16(const void* address) {
    const int bits = read_as<uint16_t>(address), exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = std::ldexp(exponent ? 1024 + fraction : 2 * fraction, exponent - 25);
    if (exponent == 31) magnitude = fraction ? NAN : INFINITY;
    return {bits >> 15 ? -magnitude : magnitude, 0, false};
}

template <class T> Word saturated_integer(Number number) {
    using Limits = std::numeric_limits<T>;
    return static_cast<Word>(std::clamp<double>(std::nearbyint(number.real), Limits::min(), Limits::max()));
}

Word saturated_whole(Number number) {
    if (number.is_whole) return number.whole;
    if (number.real >= 0x1p63) return std::numeric_limits<Word>::max();
    return static_cast<Word>(std::max(std::nearbyint(number.real), -0x1p63));
}

// An integer is rounded once, not by way of a double.
double single_of(Number number) {
    return number.is_whole ? static_cast<float>(number.whole) : static_cast<float>(number.real);
}

constexpr std::array<Dtype, 13> dtypes{{
    {"uint8", 1, false, read_integer<uint8_t>, saturated_integer<uint8_t>},
    {"int8", 1, false, read_integer<int8_t>, saturated_integer<int8_t>},
    {"uint16", 2, false, read_integer<uint16_t>, saturated_integer<uint16_t>},
    {"int16", 2, false, read_integer<int16_t>, saturated_integer<int16_t>},
    {"int32", 4, false, read_integer<int32_t>, saturated_integer<int32_t>},
    {"float16", 2, true, read_float16, [](Number number) { return to_word(to_float16(single_of(number))); }},
    {"bfloat16", 2, true, read_bfloat16, [](Number number) { return to_word(to_bfloat16(single_of(number))); }},
    {"float32", 4, true, read_float<float>, [](Number number) { return to_word(single_of(number)); }},
    {"float64", 8, true, read_float<double>, [](Number number) { return to_word(number.real); }},
    {"int64", 8, false, read_integer<int64_t>, saturated_whole},
    {"bool", 1, false, read_bool, [](Number number) { return Word{number.real != 0}; }},
    {"uint32", 4, false, read_integer<uint32_t>},
    {"uint64", 8, false, read_integer<uint64_t>},
}};

}  // namespace

const Dtype* dtype_named(std::string_view name) {
    for (const Dtype& dtype : dtypes) {
        if (dtype.name == name) return &dtype;
    }
    return nullptr;
}

double to_float16(double single) { return narrowed(single, 10, -14, 65504); }

double to_bfloat16(double single) { return narrowed(single, 7, -126, 0x1.FEp127); }

}  // namespace opspec_core

// The core's copy of the functions that it shares with kernels.
#pragma once

#include "numbers.hpp"

namespace opspec_core::elementary {

using i32 = int32_t;
using i64 = int64_t;
using u32 = uint32_t;
using u64 = uint64_t;
using f64 = double;

inline f64 as_f64(u64 bits) { return read_as<f64>(&bits); }
inline u64 f64_bits(f64 value) { return read_as<u64>(&value); }

#define OPSPEC_FN inline
#define OPSPEC_RARE inline
#define OPSPEC_TABLE inline constexpr
#define OPSPEC_MATH(name) __builtin_##name
#include "elementary.inc"
#undef OPSPEC_FN
#undef OPSPEC_RARE
#undef OPSPEC_TABLE
#undef OPSPEC_MATH

}  // namespace opspec_core::elementary

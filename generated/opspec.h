// What opspec's kernels are written in. The device and the host differ only here.
// It includes no header: bare NVRTC has none, and the host compiles faster without.
#ifndef OPSPEC_H
#define OPSPEC_H

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#ifdef __CUDACC__
// The primitives on a GPU.

#define OPSPEC_FN static __device__ __forceinline__
#define OPSPEC_RARE static __device__ __noinline__
#define OPSPEC_TABLE alignas(128) static __device__ const
#define OPSPEC_SHARED __shared__
#define OPSPEC_OF_BLOCK static __shared__
#define OPSPEC_ALIASES
#define OPSPEC_THREADS(count) if (const u32 thread = threadIdx.x; true)
#define OPSPEC_KEEP_LOOP _Pragma("unroll 1")
#define OPSPEC_VECTORISE
#define OPSPEC_UNROLL _Pragma("unroll")
#define OPSPEC_PRAGMA(text) _Pragma(#text)
#define OPSPEC_LONG_LOOP(turns) OPSPEC_PRAGMA(unroll turns)
#define OPSPEC_MATH(name) name
#ifdef OPSPEC_ALL_REGISTERS  // for a kernel that would otherwise spill a few, to fit more blocks
#define OPSPEC_BLOCK(threads) __launch_bounds__(threads, 1)
#else
#define OPSPEC_BLOCK(threads) __launch_bounds__(threads)
#endif
#if defined OPSPEC_ALL_REGISTERS || __CUDA_ARCH__ < 800
#define OPSPEC_LIGHT_BLOCK(threads) OPSPEC_BLOCK(threads)
#else  // left to itself, the compiler delays a tile's loads to save registers that no further block could use
#define OPSPEC_LIGHT_BLOCK(threads) __launch_bounds__(threads, 1536 / threads)
#endif

// Records that fit travel among a kernel's arguments: 64 usual ones. Every launch pays for all the room, and some
// drivers for CUDA 12 allow only 4 KB of those.
struct Carried {
    i64 is_used;
    u8 records[(__CUDACC_VER_MAJOR__ >= 13 ? 13 : 3) * 1024 - 8];
};

// Arguments lie in global memory too. If they are used, `uploaded` is null, and only tells the compiler that no store
// changes a record. A choice between two pointers, or a test for null, has it load each field again after every store.
template <class Record> OPSPEC_FN const Record* records_in(const Record* uploaded, const Carried& carried) {
    return (const Record*)((const u8*)uploaded + (carried.is_used ? (i64)carried.records : 0));
}

OPSPEC_FN void barrier() { __syncthreads(); }
OPSPEC_FN void prefetch(i64 address) { asm volatile("prefetch.global.L1 [%0];" : : "l"(address)); }  // it never faults
OPSPEC_FN bool in_whole_warp(bool holds) { return __all_sync(__activemask(), holds); }
OPSPEC_FN i64 grid_sample() { return blockIdx.z * gridDim.y + blockIdx.y; }
OPSPEC_FN void shared_add(u32* counter, u32 amount) { atomicAdd(counter, amount); }
OPSPEC_FN void atomic_add(i64* total, i64 amount) { atomicAdd((u64*)total, (u64)amount); }
OPSPEC_FN void atomic_max(i64* largest, i64 value) { atomicMax(largest, value); }

OPSPEC_FN f32 as_f32(u32 bits) { return __uint_as_float(bits); }
OPSPEC_FN u32 f32_bits(f32 value) { return __float_as_uint(value); }
OPSPEC_FN f64 as_f64(u64 bits) { return __longlong_as_double((i64)bits); }
OPSPEC_FN u64 f64_bits(f64 value) { return (u64)__double_as_longlong(value); }
OPSPEC_FN u32 permute(u32 low, u32 high, u32 selector) { return __byte_perm(low, high, selector); }
OPSPEC_FN i32 uint8_of(u32 word, i32 place) { return place ? permute(word, 0, 0x4440 + place) : word & 255; }
OPSPEC_FN u32 funnel(u32 low, u32 high, i32 bits) { return __funnelshift_r(low, high, bits); }
OPSPEC_FN u32 min_lanes(u32 a, u32 b) { return __vminu2(a, b); }
OPSPEC_FN u32 max_lanes(u32 a, u32 b) { return __vmaxu2(a, b); }
OPSPEC_FN i32 multiply_high(i32 a, i64 b) { return (i32)__umulhi((u32)a, (u32)b); }
OPSPEC_FN i32 dot_low(u32 halves, u32 bytes, i32 sum) { return (i32)__dp2a_lo(halves, bytes, (u32)sum); }
OPSPEC_FN i32 dot_high(u32 halves, u32 bytes, i32 sum) { return (i32)__dp2a_hi(halves, bytes, (u32)sum); }
OPSPEC_FN i32 dot_of_four(u32 bytes, u32 signed_bytes, i32 sum) {
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(bytes), "r"(signed_bytes));
    return sum;
}

// How much greater each lane of `a` is, or 0. Lanes are below 2048, where float16 arithmetic on their bits is exact.
OPSPEC_FN u32 excess_lanes(u32 a, u32 b) {
#if __CUDA_ARCH__ >= 800
    u32 excess;
    asm("fma.rn.relu.f16x2 %0, %1, %2, %3;" : "=r"(excess) : "r"(b), "r"(0xbc00bc00), "r"(a));
    return excess;
#else
    return max_lanes(a, b) - b;
#endif
}

// Factors that the compiler cannot see keep this on the multiplier, which a sort otherwise leaves idle.
template <class T> __constant__ T units[2] = {1, (T)-1};
template <class T> OPSPEC_FN T other_lanes(T a, T b, T one) { return one * units<T>[1] + (a * units<T>[0] + b); }

OPSPEC_FN f32 at_least(f32 value, f32 low) { return fmaxf(value, low); }
OPSPEC_FN f32 at_most(f32 value, f32 high) { return fminf(value, high); }
OPSPEC_FN f32 add_down(f32 value, f32 large) { return __fadd_rd(value, large); }
OPSPEC_FN f32 fma_down(f32 a, f32 b, f32 large) { return __fmaf_rd(a, b, large); }
OPSPEC_FN i32 distance_between(i32 a, i32 b) { return (i32)__sad(a, b, 0); }
OPSPEC_FN i32 byte_distance(u32 a, u32 b) { return (i32)__vsadu4(a, b); }
OPSPEC_FN i32 leading_zeros(i32 value) { return __clz(value); }
OPSPEC_FN i32 leading_zeros(i64 value) { return __clzll(value); }

OPSPEC_FN f32 word_to_f32(i32 value) {  // left to itself, the compiler takes the slow conversion of a narrow integer
    f32 result;
    asm("cvt.rn.f32.s32 %0, %1;" : "=f"(result) : "r"(value));
    return result;
}

OPSPEC_FN f32 rough_reciprocal(f32 divisor) {
    f32 rough;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(rough) : "f"(divisor));
    return rough;
}

OPSPEC_FN f32 reciprocal_of(f32 divisor) {
    const f32 rough = rough_reciprocal(divisor);
    return fmaf(rough, fmaf(-divisor, rough, 1.0f), rough);
}

// The steps of CUDA's own division, without its test for extreme exponents, which also sends 0 the slow way.
OPSPEC_FN f32 ordinary_quotient(f32 value, f32 divisor) {
    const f32 reciprocal = reciprocal_of(divisor);
    const f32 estimate = value * (divisor == 0 ? rough_reciprocal(divisor) : reciprocal);
    const f32 refined = fmaf(fmaf(-divisor, estimate, value), reciprocal, estimate);
    return (divisor == 0) | (value == 0) ? estimate : refined;
}

// These conversions saturate, and from f32 they give 0 for NaN. A number is known not to be NaN.
#define OPSPEC_ROUNDING(kind, mode)                                  \
    OPSPEC_FN i32 kind##_to_int(f32 value) {                         \
        i32 result;                                                  \
        asm("cvt." mode ".s32.f32 %0, %1;" : "=r"(result) : "f"(value)); \
        return result;                                               \
    }                                                                \
    OPSPEC_FN i32 kind##_of_number(f64 value) {                      \
        i32 result;                                                  \
        asm("cvt." mode ".s32.f64 %0, %1;" : "=r"(result) : "d"(value)); \
        return result;                                               \
    }                                                                \
    OPSPEC_FN i32 kind##_to_int(f64 value) {                         \
        const i32 result = kind##_of_number(value);                  \
        return value == value ? result : 0;                          \
    }
OPSPEC_ROUNDING(round, "rni")
OPSPEC_ROUNDING(floor, "rmi")
OPSPEC_ROUNDING(ceil, "rpi")
OPSPEC_ROUNDING(trunc, "rzi")

OPSPEC_FN f32 from_float16(u32 bits) {
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((u16)bits));
    return value;
}

OPSPEC_FN u32 float16_bits(f32 value) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}
#else
// The primitives on the host.

#ifdef __OPTIMIZE__
#define OPSPEC_FN static inline __attribute__((always_inline, unused))
#else
#define OPSPEC_FN static inline __attribute__((unused))
#endif
#define OPSPEC_APART static __attribute__((noinline))
#define OPSPEC_RARE static __attribute__((noinline, unused, const))
#define OPSPEC_TABLE static const
#define OPSPEC_SHARED
#define OPSPEC_OF_BLOCK static thread_local
#define OPSPEC_ALIASES __attribute__((may_alias))
#define OPSPEC_THREADS(count) for (u32 thread = 0; thread < (count); ++thread)
#define OPSPEC_KEEP_LOOP
#define OPSPEC_UNROLL
#define OPSPEC_LONG_LOOP(turns)
#define OPSPEC_STAY_SCALAR __asm__ volatile("");  // in a loop that is not worth the time to vectorise
#define OPSPEC_MATH(name) __builtin_##name
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"  // a loop that cannot be vectorised is still right
#define OPSPEC_VECTORISE _Pragma("clang loop vectorize(assume_safety)")
#else
#define OPSPEC_VECTORISE _Pragma("GCC ivdep")
#endif

// Runs the blocks numbered [first, last) of a grid that has `blocks` for each sample. With none, it settles records.
#define OPSPEC_HOST_ENTRY(name)                                                                                  \
    extern "C" void name(const Args* records, i64 record_step, const Buffers* buffers, i64 blocks, i64 first,    \
                         i64 last) {                                                                             \
        for (i64 index = first; index < last && !blocks; ++index) settle((Args&)records[index], *buffers);       \
        for (i64 index = first; index < last && blocks; ++index) {                                               \
            run(records[index / blocks * record_step], *buffers, index / blocks, index % blocks, blocks);        \
        }                                                                                                        \
    }

// The end of the columns [begin, end) once they are cut short, if the cut lies among them.
OPSPEC_FN i32 cut_at(i32 cut, i32 begin, i32 end) { return begin < cut && cut < end ? cut : end; }

// The row need not exist. The processor follows one of a page or more by itself.
OPSPEC_FN void prefetch_row(const u8* image, i64 offset, i64 bytes) {
    if (bytes >= 4096) return;
    for (i64 at = 0; at < bytes; at += 64) __builtin_prefetch((const void*)((u64)image + offset + at));
}

template <i32 rows, class Run> OPSPEC_FN bool each_row(Run run) {
    i32 row = 0;
    while (row < rows && run(row)) ++row;
    return row == rows;
}

// The compiler must not see the wider value, or it would go back to computing with that.
template <class T> OPSPEC_FN T narrowed(i32 value) {
    T narrow = value;
    __asm__("" : "+r"(narrow));
    return narrow;
}

// GCC keeps `255 - byte` in 8 bits, but not `-byte + 255`.
OPSPEC_FN i32 difference(i32 a, i32 b) { return a - b; }

OPSPEC_FN void barrier() {}  // each phase is a loop over the block's threads
OPSPEC_FN bool in_whole_warp(bool holds) { return holds; }
OPSPEC_FN void prefetch(i64) {}
OPSPEC_FN void shared_add(u32* counter, u32 amount) { *counter += amount; }
OPSPEC_FN void atomic_add(i64* total, i64 amount) { __atomic_fetch_add(total, amount, __ATOMIC_RELAXED); }
OPSPEC_FN void atomic_max(i64* largest, i64 value) {
    i64 seen = __atomic_load_n(largest, __ATOMIC_RELAXED);
    while (seen < value && !__atomic_compare_exchange_n(largest, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
}

OPSPEC_FN f32 as_f32(u32 bits) { return __builtin_bit_cast(f32, bits); }
OPSPEC_FN u32 f32_bits(f32 value) { return __builtin_bit_cast(u32, value); }
OPSPEC_FN f64 as_f64(u64 bits) { return __builtin_bit_cast(f64, bits); }
OPSPEC_FN u64 f64_bits(f64 value) { return __builtin_bit_cast(u64, value); }

static inline u32 permute(u32 low, u32 high, u32 selector) {
    const u64 bytes = (u64)high << 32 | low;
    u32 result = 0;
    for (int place = 0; place < 4; ++place) result |= (u32)(bytes >> 8 * (selector >> 4 * place & 7) & 255) << 8 * place;
    return result;
}

[[maybe_unused]] static inline u32 min_lanes(u32 a, u32 b) { return ((u16)a < (u16)b ? a : b) % 65536 | (a < b ? a : b) >> 16 << 16; }
[[maybe_unused]] static inline u32 max_lanes(u32 a, u32 b) { return ((u16)a > (u16)b ? a : b) % 65536 | (a > b ? a : b) >> 16 << 16; }
static inline i32 dot_low(u32 halves, u32 bytes, i32 sum) {
    return (i32)((u32)sum + (halves & 0xffff) * (bytes & 255) + (halves >> 16) * (bytes >> 8 & 255));
}
[[maybe_unused]] static inline i32 dot_high(u32 halves, u32 bytes, i32 sum) { return dot_low(halves, bytes >> 16, sum); }
[[maybe_unused]] static inline i32 dot_of_four(u32 bytes, u32 signed_bytes, i32 sum) {
    for (int bits = 0; bits < 32; bits += 8) sum += (u8)(bytes >> bits) * (i8)(signed_bytes >> bits);
    return sum;
}
OPSPEC_FN u32 excess_lanes(u32 a, u32 b) { return max_lanes(a, b) - b; }
OPSPEC_FN u32 other_lanes(u32 a, u32 b, u32 one) { return a + b - one; }
OPSPEC_FN i32 uint8_of(u32 word, i32 place) { return (u8)(word >> 8 * place); }
OPSPEC_FN u32 funnel(u32 low, u32 high, i32 bits) { return (u32)(((u64)high << 32 | low) >> (bits & 31)); }
OPSPEC_FN i32 multiply_high(i32 a, i64 b) { return (i32)((u64)(u32)a * (u32)b >> 32); }
OPSPEC_FN f32 at_least(f32 value, f32 low) { return value > low ? value : low; }
OPSPEC_FN f32 at_most(f32 value, f32 high) { return value < high ? value : high; }
OPSPEC_FN f32 add_down(f32 value, f32 large) { return __builtin_floorf(value) + large; }  // whose last bit is worth 1
OPSPEC_FN f32 fma_down(f32 a, f32 b, f32 large) { return (f32)__builtin_floor((f64)a * b) + large; }
OPSPEC_FN i32 distance_between(i32 a, i32 b) { return a > b ? a - b : b - a; }
OPSPEC_FN i32 byte_distance(u32 a, u32 b) {
    i32 sum = 0;
    for (i32 place = 0; place < 4; ++place) sum += distance_between(uint8_of(a, place), uint8_of(b, place));
    return sum;
}
OPSPEC_FN i32 leading_zeros(i32 value) { return __builtin_clz(value); }
OPSPEC_FN i32 leading_zeros(i64 value) { return __builtin_clzll(value); }
OPSPEC_FN f32 word_to_f32(i32 value) { return (f32)value; }
OPSPEC_FN f32 reciprocal_of(f32 divisor) { return 1 / divisor; }
OPSPEC_FN f32 ordinary_quotient(f32 value, f32 divisor) { return value / divisor; }

OPSPEC_FN i32 saturate_to_int(f32 whole) {
    // Adding 0 turns -0 into +0: GCC 12 may drop a conversion to an integer and back, and so keep the sign.
    const i32 result = (i32)at_most(at_least(whole == whole ? whole + 0.0f : 0.0f, -2147483648.0f), 2147483520.0f);
    return whole > 2147483520.0f ? 2147483647 : result;
}

OPSPEC_FN i32 saturate_to_int(f64 whole) {
    const f64 number = whole == whole ? whole + 0.0 : 0.0;
    const f64 above = number > -2147483648.0 ? number : -2147483648.0;
    return (i32)(above < 2147483647.0 ? above : 2147483647.0);
}

#define OPSPEC_ROUNDING(kind, function)                                                                 \
    OPSPEC_FN i32 kind##_to_int(f32 value) { return saturate_to_int(__builtin_##function##f(value)); }  \
    OPSPEC_FN i32 kind##_to_int(f64 value) { return saturate_to_int(__builtin_##function(value)); }     \
    OPSPEC_FN i32 kind##_of_number(f64 value) { return value == value ? kind##_to_int(value) : -2147483647 - 1; }
OPSPEC_ROUNDING(round, rint)
OPSPEC_ROUNDING(floor, floor)
OPSPEC_ROUNDING(ceil, ceil)
OPSPEC_ROUNDING(trunc, trunc)

OPSPEC_FN f32 from_float16(u32 bits) {
    const u32 shifted = (bits & 0x7fff) << 13;
    const u32 rescaled = f32_bits(as_f32(shifted) * 0x1p112f);  // exact, also for subnormals
    return as_f32((bits & 0x8000) << 16 | (shifted >= 0x0f800000 ? shifted | 0x7f800000 : rescaled));
}

OPSPEC_FN u32 float16_bits(f32 value) {
    const u32 magnitude = f32_bits(value) & 0x7fffffff;
    const u32 subnormal = f32_bits(as_f32(magnitude) + 0.5f) - 0x3f000000;  // the addition rounds to 2^-24
    const u32 normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    const u32 beyond = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
    return (f32_bits(value) >> 16 & 0x8000) | (magnitude >= 0x47800000 ? beyond : magnitude < 0x38800000 ? subnormal : normal);
}
#endif

// Functions that libraries round differently, written once for the core and for every kernel.
// They use only operations that IEEE 754 defines exactly, and need the types and macros of the kernels' prelude.

// A number as the unrounded sum of two doubles.
struct Pair {
    f64 high, low;
};

OPSPEC_FN Pair exact_sum(f64 a, f64 b) {
    const f64 sum = a + b, from_b = sum - a;
    return {sum, (a - (sum - from_b)) + (b - from_b)};
}

OPSPEC_FN Pair pair_product(Pair a, Pair b) {
    const f64 product = a.high * b.high;
    return {product, OPSPEC_MATH(fma)(a.high, b.high, -product) + (a.high * b.low + a.low * b.high)};
}

OPSPEC_FN Pair pair_sum(Pair a, Pair b) {
    const Pair sum = exact_sum(a.high, b.high);
    return exact_sum(sum.high, sum.low + (a.low + b.low));
}

OPSPEC_FN Pair pair_quotient(Pair a, Pair b) {
    const f64 quotient = a.high / b.high;
    return {quotient, (OPSPEC_MATH(fma)(-quotient, b.high, a.high) + (a.low - quotient * b.low)) / b.high};
}

OPSPEC_FN f64 polynomial(f64 /*x*/, f64 last) { return last; }
template <class... Later> OPSPEC_FN f64 polynomial(f64 x, f64 first, Later... later) {
    return first + x * polynomial(x, later...);
}

OPSPEC_FN f64 power_of_two(i32 exponent) { return as_f64(static_cast<u64>(exponent + 1023) << 52); }
OPSPEC_FN f64 infinite() { return power_of_two(1024); }
OPSPEC_FN f64 not_a_number() { return as_f64(0x7ff8000000000000); }
OPSPEC_FN f64 magnitude(f64 x) { return OPSPEC_MATH(fabs)(x); }
OPSPEC_FN bool has_minus(f64 x) { return f64_bits(x) >> 63 != 0; }
OPSPEC_FN f64 with_sign_of(f64 value, f64 sign) { return has_minus(sign) ? -value : value; }
OPSPEC_FN Pair half_pi() { return {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54}; }

// The first part's last 11 bits are 0, so that its product with an exponent is exact.
OPSPEC_FN Pair times_log_of_two(f64 whole) { return {whole * 0x1.62e42fefa38p-1, whole * 0x1.ef35793c7673p-45}; }

// exp(x) over 2 to the power `exponent`, by Taylor's series.
OPSPEC_FN Pair scaled_exp(Pair x, i32& exponent) {
    const f64 whole = OPSPEC_MATH(rint)(x.high * 0x1.71547652b82fep+0);
    const Pair taken = times_log_of_two(whole), rest = exact_sum(x.high - taken.high, x.low - taken.low);
    const f64 r = rest.high;
    const f64 series = polynomial(r, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320,
                                  1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800);
    const Pair start = exact_sum(1, r);
    exponent = static_cast<i32>(whole);
    return exact_sum(start.high, r * r * series + (start.low + rest.low * start.high));
}

OPSPEC_FN f64 exp_of_pair(Pair x) {
    if (x.high != x.high) return x.high;  // NOLINT(misc-redundant-expression): NaN
    if (magnitude(x.high) > 760) return x.high > 0 ? infinite() : 0;
    i32 exponent = 0;
    const f64 scaled = scaled_exp(x, exponent).high;
    return scaled * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
}

// Of a positive finite number, by the series for 2 atanh(s).
OPSPEC_FN Pair log_as_pair(f64 x) {
    const bool is_subnormal = x < 0x1p-1022;
    const u64 bits = f64_bits(is_subnormal ? x * 0x1p64 : x);
    const i64 exponent = static_cast<i64>(bits - f64_bits(0x1.6a09e667f3bcdp-1)) >> 52;
    const f64 near_one = as_f64(bits - (static_cast<u64>(exponent) << 52));
    const Pair s = pair_quotient({near_one - 1, 0}, exact_sum(near_one, 1)), square = pair_product(s, s);
    const f64 series = polynomial(square.high, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17,
                                  2.0 / 19, 2.0 / 21, 2.0 / 23, 2.0 / 25);
    const Pair weight = exact_sum(2.0 / 3, square.high * series + 0x1.5555555555555p-55);
    const Pair own = pair_sum({2 * s.high, 2 * s.low}, pair_product(pair_product(s, square), weight));
    return pair_sum(times_log_of_two(static_cast<f64>(exponent - (is_subnormal ? 64 : 0))), own);
}

OPSPEC_FN f64 log_at_the_ends(f64 x) {
    if (x == 0) return -infinite();
    return x < 0 ? not_a_number() : x;
}

OPSPEC_RARE f64 same_exp(f64 x) { return exp_of_pair({x, 0}); }
OPSPEC_RARE f64 same_log(f64 x) { return x > 0 && x < infinite() ? log_as_pair(x).high : log_at_the_ends(x); }

OPSPEC_RARE f64 same_log2(f64 x) {
    const bool is_ordinary = x > 0 && x < infinite();
    if (!is_ordinary) return log_at_the_ends(x);
    const Pair product = pair_product(log_as_pair(x), {0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56});
    return product.high + product.low;
}

OPSPEC_RARE f64 same_pow(f64 x, f64 y) {
    if (x == 1 || y == 0 || (x == -1 && magnitude(y) == infinite())) return 1;
    if (x != x || y != y) return not_a_number();
    const bool is_whole = OPSPEC_MATH(rint)(y) == y, is_odd = is_whole && OPSPEC_MATH(rint)(y / 2) != y / 2;
    const f64 base = magnitude(x), sign = is_odd ? x : 1;
    if (base == 0 || base == infinite() || magnitude(y) == infinite()) {
        return with_sign_of((base > 1) == (y > 0) ? infinite() : 0, sign);
    }
    if (x < 0 && !is_whole) return not_a_number();
    return with_sign_of(exp_of_pair(pair_product(log_as_pair(base), {y, 0})), sign);
}

OPSPEC_RARE f64 same_tanh(f64 x) {
    if (!(magnitude(x) > 0x1p-28)) return x;
    if (magnitude(x) > 20) return with_sign_of(1, x);
    i32 exponent = 0;
    const Pair scaled = scaled_exp({2 * magnitude(x), 0}, exponent);
    const Pair grown{scaled.high * power_of_two(exponent), scaled.low * power_of_two(exponent)};
    const Pair ratio = pair_quotient(pair_sum(grown, {-1, 0}), pair_sum(grown, {1, 0}));
    return with_sign_of(ratio.high + ratio.low, x);
}

// NOLINTNEXTLINE(modernize-avoid-c-arrays): kernels have no headers
OPSPEC_TABLE u64 bits_of_two_over_pi[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

OPSPEC_FN u64 word_of_two_over_pi(u32 first_bit) {
    const u32 place = first_bit / 64, shift = first_bit % 64;
    return bits_of_two_over_pi[place] << shift | bits_of_two_over_pi[place + 1] >> 1 >> (63 - shift);
}

OPSPEC_FN u64 high_product(u64 a, u64 b) {
    const u64 half = 0xffffffff, middle = (a >> 32) * (b & half) + ((a & half) * (b & half) >> 32);
    return (a >> 32) * (b >> 32) + (middle >> 32) + (((a & half) * (b >> 32) + (middle & half)) >> 32);
}

// Payne and Hanek's method: only the bits of 2 / pi that reach the last two of the quotient matter.
OPSPEC_FN Pair large_angle_reduced(f64 x, u32& quarters) {
    const u64 digits = (f64_bits(x) & 0xfffffffffffff) | 0x10000000000000;
    const u32 first = static_cast<u32>(f64_bits(x) >> 52) - 1013;
    const u64 second = word_of_two_over_pi(first + 64),
              carried = high_product(digits, word_of_two_over_pi(first + 128));
    const u64 low = digits * second + carried;
    const u64 high = digits * word_of_two_over_pi(first) + high_product(digits, second) + (low < carried ? 1 : 0);
    quarters = static_cast<u32>((high + 0x2000000000000000) >> 62);
    const i64 fraction = static_cast<i64>(high << 2 | low >> 62);
    const Pair top = exact_sum(static_cast<f64>(fraction & ~2047LL), static_cast<f64>(fraction & 2047));
    const Pair turns = pair_sum(top, {static_cast<f64>(low << 2 >> 11) * 0x1p-53, 0});
    return pair_product({turns.high * 0x1p-64, turns.low * 0x1p-64}, half_pi());
}

// What is left of an angle of 0 or more after the nearest number of quarter turns.
OPSPEC_FN Pair angle_reduced(f64 x, u32& quarters) {
    if (x >= 0x1p19) return large_angle_reduced(x, quarters);
    const f64 whole = OPSPEC_MATH(rint)(x * 0x1.45f306dc9c883p-1);
    quarters = static_cast<u32>(whole);
    const Pair rest = exact_sum(x - whole * 0x1.921fb544p+0, -whole * 0x1.0b4611a6p-34);
    return exact_sum(rest.high, rest.low - whole * 0x1.3198a2e037073p-69);
}

OPSPEC_FN f64 sine_turned(f64 x, u32 more_quarters) {
    if (!(x < infinite())) return not_a_number();
    u32 quarters = 0;
    const Pair rest = angle_reduced(x, quarters), square = pair_product(rest, rest);
    const f64 z = square.high, sign = (quarters + more_quarters) & 2 ? -1 : 1;
    if ((quarters + more_quarters) & 1) {
        const f64 series = polynomial(z, 1.0 / 24, -1.0 / 720, 1.0 / 40320, -1.0 / 3628800, 1.0 / 479001600,
                                      -1.0 / 87178291200, 1.0 / 20922789888000, -1.0 / 6402373705728000);
        const Pair start = exact_sum(1, -z / 2);
        return sign * (start.high + (z * z * series + (start.low - square.low / 2)));
    }
    const f64 series = polynomial(z, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880, -1.0 / 39916800, 1.0 / 6227020800,
                                  -1.0 / 1307674368000, 1.0 / 355687428096000);
    return sign * (rest.high + (rest.high * z * series + rest.low * (1 - z / 2)));
}

OPSPEC_RARE f64 same_sin(f64 x) { return with_sign_of(sine_turned(magnitude(x), 0), x); }
OPSPEC_RARE f64 same_cos(f64 x) { return sine_turned(magnitude(x), 1); }

// NOLINTNEXTLINE(modernize-avoid-c-arrays)
OPSPEC_TABLE Pair atan_of_eighths[] = {{0, 0},
                                       {0x1.fd5ba9aac2f6ep-4, -0x1.cd37686760c17p-59},
                                       {0x1.f5b75f92c80ddp-3, 0x1.8ab6e3cf7afbdp-57},
                                       {0x1.6f61941e4def1p-2, -0x1.c63aae6f6e918p-56},
                                       {0x1.dac670561bb4fp-2, 0x1.a2b7f222f65e2p-56},
                                       {0x1.1e00babdefeb4p-1, -0x1.928df287a668fp-58},
                                       {0x1.4978fa3269ee1p-1, 0x1.2419a87f2a458p-56},
                                       {0x1.700a7c5784634p-1, -0x1.8c34d25aadef6p-56},
                                       {0x1.921fb54442d18p-1, 0x1.1a62633145c07p-55}};

// From the nearest eighth, by the tangent of a difference.
OPSPEC_FN Pair atan_of_ratio(f64 smaller, f64 larger) {
    if (larger == 0) return {0, 0};
    if (larger == infinite()) return atan_of_eighths[smaller == larger ? 8 : 0];
    const f64 scale = larger < 0x1p-500 ? 0x1p500 : 1;
    const Pair ratio = pair_quotient({smaller * scale, 0}, {larger * scale, 0});
    const f64 eighths = OPSPEC_MATH(rint)(ratio.high * 8);
    const Pair divisor = pair_sum({1, 0}, pair_product(ratio, {eighths / 8, 0}));
    const Pair rest = pair_quotient(pair_sum(ratio, {-eighths / 8, 0}), divisor);
    const f64 z = rest.high * rest.high;
    const f64 series = polynomial(z, -1.0 / 3, 1.0 / 5, -1.0 / 7, 1.0 / 9, -1.0 / 11, 1.0 / 13, -1.0 / 15);
    return pair_sum(atan_of_eighths[static_cast<i32>(eighths)], {rest.high, rest.low + rest.high * z * series});
}

OPSPEC_RARE f64 same_atan2(f64 y, f64 x) {
    if (x != x || y != y) return not_a_number();
    const f64 up = magnitude(y), across = magnitude(x);
    Pair angle = up > across ? atan_of_ratio(across, up) : atan_of_ratio(up, across);
    if (up > across) angle = pair_sum(half_pi(), {-angle.high, -angle.low});
    if (has_minus(x)) angle = pair_sum({2 * half_pi().high, 2 * half_pi().low}, {-angle.high, -angle.low});
    return with_sign_of(angle.high, y);
}

OPSPEC_FN f64 same_hypot(f64 x, f64 y) {
    if (magnitude(x) == infinite() || magnitude(y) == infinite()) return infinite();
    const f64 size = magnitude(x) + magnitude(y), if_small = size < 0x1p-400 ? 0x1p600 : 1;
    const f64 scale = size > 0x1p400 ? 0x1p-600 : if_small, a = x * scale, b = y * scale;
    return OPSPEC_MATH(sqrt)(a * a + b * b) * (1 / scale);
}

// Python's `%`, which has the divisor's sign.
OPSPEC_FN f64 same_real_modulo(f64 x, f64 y) {
    const f64 rest = OPSPEC_MATH(fmod)(x, y);
    if (rest == 0) return with_sign_of(0, y);
    return (rest < 0) != (y < 0) ? rest + y : rest;
}

// Philox 4x32-10, of Salmon, Moraes, Dror and Shaw. Words 0 and 1 are in `low`, and 2 and 3 in `high`.
struct Block {
    u64 low, high;
};

OPSPEC_FN u64 whole_product(u32 a, u32 b) {
#ifdef __CUDACC__  // or it would widen the factors first, and add up the halves
    u64 product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return product;
#else
    return u64{a} * b;
#endif
}

OPSPEC_FN Block philox_block(u64 key, u32 a, u32 b, u32 c, u32 d) {
    u32 first_key = static_cast<u32>(key), second_key = static_cast<u32>(key >> 32);
    for (i32 round = 0; round < 10; ++round, first_key += 0x9e3779b9, second_key += 0xbb67ae85) {
        const u64 from_a = whole_product(0xd2511f53, a), from_c = whole_product(0xcd9e8d57, c);
        a = static_cast<u32>(from_c >> 32) ^ b ^ first_key;
        b = static_cast<u32>(from_c);
        c = static_cast<u32>(from_a >> 32) ^ d ^ second_key;
        d = static_cast<u32>(from_a);
    }
    return {u64{b} << 32 | a, u64{d} << 32 | c};
}
// What both sides build on their primitives.

// A kernel with a record to complete has a function of its own by this name.
template <class Record, class Pointers> OPSPEC_FN void settle(Record&, Pointers) {}

struct alignas(8) Word2 { u32 word[2]; };
struct alignas(16) Word4 { u32 word[4]; };
template <class T> struct OPSPEC_ALIASES Stored { T value; };

// Memory. `fetch` and `store` need an address that is a multiple of the size.

template <class T> OPSPEC_FN T fetch(const u8* at) { return ((const Stored<T>*)at)->value; }
template <class T> OPSPEC_FN void store(u8* at, T value) { ((Stored<T>*)at)->value = value; }

#ifdef __CUDACC__  // only CUDA's own vector types are sure to move in one instruction
OPSPEC_FN void store_words(u8* at, u32 a, u32 b) { *(uint2*)at = make_uint2(a, b); }
OPSPEC_FN void store_words(u8* at, u32 a, u32 b, u32 c, u32 d) { *(uint4*)at = make_uint4(a, b, c, d); }
template <> __device__ __forceinline__ Word2 fetch<Word2>(const u8* at) {
    const uint2 words = *(const uint2*)at;
    return {{words.x, words.y}};
}
template <> __device__ __forceinline__ Word4 fetch<Word4>(const u8* at) {
    const uint4 words = *(const uint4*)at;
    return {{words.x, words.y, words.z, words.w}};
}
#else
OPSPEC_FN void store_words(u8* at, u32 a, u32 b) { store<Word2>(at, {{a, b}}); }
OPSPEC_FN void store_words(u8* at, u32 a, u32 b, u32 c, u32 d) { store<Word4>(at, {{a, b, c, d}}); }
#endif

template <class T> OPSPEC_FN T fetch_bytewise(const u8* at) {
    T value;
    for (u32 byte = 0; byte < sizeof(T); ++byte) ((u8*)&value)[byte] = at[byte];
    return value;
}

template <class T> OPSPEC_FN void store_bytewise(u8* at, T value) {
    for (u32 byte = 0; byte < sizeof(T); ++byte) at[byte] = ((const u8*)&value)[byte];
}

// The compiler must not see how a pointer was summed, or it would regroup the sum and repeat it at every access.
template <class Byte> OPSPEC_FN Byte* opaque(Byte* pointer) {
#ifdef __CUDACC__
    asm("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
#endif
    return pointer;
}

OPSPEC_FN u32 opaque(u32 index) {
#ifdef __CUDACC__
    asm("" : "+r"(index));
#endif
    return index;
}

template <u32 count, u32 threads> OPSPEC_FN void clear(u32* counters, u32 thread) {
    for (u32 first = 0; first < count; first += threads) {
        if (count % threads == 0 || first + thread < count) counters[first + thread] = 0;
    }
}

// A GPU reads a kernel's arguments as constants, one address at a time, unless it cannot tell that they are.
template <class T> OPSPEC_FN const T* as_memory(const T* table) {
#ifdef __CUDACC__
    asm("" : "+l"(table));
#endif
    return table;
}

template <u32 threads, class T, u32 count> OPSPEC_FN void copy_table(T (&copy)[count], const T* source, u32 thread) {
    const T* const table = as_memory(source);
    constexpr u32 turns = (count + threads - 1) / threads;
    const auto is_inside = [thread](u32 turn) { return turn < count / threads || turn * threads + thread < count; };
    T own[turns];  // so that all loads are in flight at once
    OPSPEC_UNROLL for (u32 turn = 0; turn < turns; ++turn) own[turn] = is_inside(turn) ? table[turn * threads + thread] : 0;
    OPSPEC_UNROLL for (u32 turn = 0; turn < turns; ++turn) if (is_inside(turn)) copy[turn * threads + thread] = own[turn];
}

OPSPEC_FN const u8* pointer_to(i64 address) {
#ifdef __CUDACC__
    return (const u8*)__cvta_global_to_generic(address);
#else
    return (const u8*)address;
#endif
}

OPSPEC_FN i64 address_of(const u8* at) { return (i64)opaque(at); }
OPSPEC_FN i32 misalignment(const u8* at) { return (i32)((u64)at & 3); }

// Whether a run of bytes continues the previous thread's, whose last word it then gets, and is continued by the next's.
struct Joints { bool before, after; u32 word; };

OPSPEC_FN Joints joints([[maybe_unused]] const u8* at, [[maybe_unused]] i32 bytes, [[maybe_unused]] u32 last) {
#ifdef __CUDACC__
    const u32 active = __activemask(), lane = 1u << threadIdx.x % 32;
    const bool before = (__shfl_up_sync(active, (u64)at, 1) + bytes == (u64)at) & ((active << 1 & lane) != 0);
    return {before, (__ballot_sync(active, before) >> 1 & lane) != 0, __shfl_up_sync(active, last, 1)};
#else
    return {};
#endif
}

// Stores words as the aligned schedule would, if the address allows: as when only the input is a view.
template <int count> OPSPEC_FN bool store_if_aligned(u8* at, const u32 (&words)[count]) {
    constexpr int step = count % 4 == 0 ? 4 : count % 2 == 0 ? 2 : 1;
    if ((u64)at % (4 * step) != 0) return false;
    for (int index = 0; index < count; index += step) {
        if constexpr (step == 1) store<u32>(at + 4 * index, words[index]);
        if constexpr (step == 2) store_words(at + 4 * index, words[index], words[index + 1]);
        if constexpr (step == 4) store_words(at + 4 * index, words[index], words[index + 1], words[index + 2], words[index + 3]);
    }
    return true;
}

// Stores words at any multiple of four.
template <class... Words> OPSPEC_FN void store_elements(u8* at, Words... values) {
    const u32 words[] = {(u32)values...};
    if (store_if_aligned(at, words)) return;
    for (int index = 0; index < (int)sizeof...(Words); ++index) store<u32>(at + 4 * index, words[index]);
}

// Stores words at any address: as whole aligned words, but for the bytes at an end that no neighbour continues.
template <class... Words> OPSPEC_FN void store_realigned(u8* at, Words... values) {
    constexpr int count = sizeof...(Words);
    const u32 words[] = {(u32)values...}, last = words[count - 1];
    if (store_if_aligned(at, words)) return;
    const i32 past = misalignment(at);
    const Joints joined = joints(at, 4 * count, last);
    const auto straddling = [past](u32 low, u32 high) { return permute(low, high, 0x7654 - 0x1111 * past); };
    u8* const start = at - past;
    const u32 first = straddling(joined.word, words[0]);
    if (past == 0 || joined.before) {
        store<u32>(start, first);
    } else {
        if (past & 1) store<u8>(at, (u8)words[0]);
        if (past < 3) store<u16>(start + 2, (u16)(first >> 16));
    }
    for (int index = 1; index < count; ++index) store<u32>(start + 4 * index, straddling(words[index - 1], words[index]));
    if (joined.after) return;
    if (past & 2) store<u16>(start + 4 * count, (u16)straddling(last, 0));
    if (past & 1) store<u8>(at + 4 * count - 1, (u8)(last >> 24));
}

// Elements out of words, and into them.

OPSPEC_FN u32 as_word(i64 value) { return (u32)value; }
OPSPEC_FN u32 word_of(const Word2& words, i32 place) { return words.word[place]; }
OPSPEC_FN u32 word_of(const Word4& words, i32 place) { return words.word[place]; }
OPSPEC_FN i32 int8_of(u32 word, i32 place) { return (i8)(word >> 8 * place); }
OPSPEC_FN i32 uint16_of(u32 word, i32 place) { return (u16)(word >> 16 * place); }
OPSPEC_FN i32 int16_of(u32 word, i32 place) { return (i16)(word >> 16 * place); }
OPSPEC_FN i32 int32_of(u32 word, i32) { return (i32)word; }
OPSPEC_FN i64 uint32_of(u32 word, i32) { return word; }
OPSPEC_FN i64 int64_of(const Word2& words, i32) { return (i64)((u64)words.word[1] << 32 | words.word[0]); }
OPSPEC_FN bool bool_of(u32 word, i32 place) { return uint8_of(word, place) != 0; }
OPSPEC_FN f32 float16_of(u32 word, i32 place) { return from_float16(word >> 16 * place); }
OPSPEC_FN f32 bfloat16_of(u32 word, i32 place) { return as_f32(word >> 16 * place << 16); }
OPSPEC_FN f32 float32_of(u32 word, i32) { return as_f32(word); }
OPSPEC_FN f64 float64_of(const Word2& words, i32) { return as_f64((u64)int64_of(words, 0)); }

OPSPEC_FN u32 bfloat16_bits(f32 value) {
    const u32 bits = f32_bits(value);
    return value == value ? (bits + 0x7fff + (bits >> 16 & 1)) >> 16 : 0x7fc0;
}

OPSPEC_FN f32 narrow_to_float16(f32 value) { return from_float16(float16_bits(value)); }
OPSPEC_FN f32 narrow_to_bfloat16(f32 value) { return as_f32(bfloat16_bits(value) << 16); }

// Two 16-bit lanes in a word. Ranges prove that no lane carries into the other.

OPSPEC_FN u32 pair_lanes(u32 low, u32 high) { return permute(low, high, 0x5410); }
OPSPEC_FN u32 both_lanes(u32 value) { return value * 0x10001; }
OPSPEC_FN u32 even_bytes(u32 word) { return word & 0x00ff00ff; }
OPSPEC_FN u32 add_lanes(u32 a, u32 b) { return a + b; }
OPSPEC_FN u32 subtract_lanes(u32 a, u32 b) { return a - b; }
OPSPEC_FN u32 multiply_lanes(u32 lanes, u32 factor) { return lanes * factor; }
OPSPEC_FN u32 shift_lanes(u32 lanes, i32 bits) { return lanes >> bits & both_lanes(0xffff >> bits); }

// Integers.

template <class T> OPSPEC_FN T min_of(T a, T b) { return a < b ? a : b; }
template <class T> OPSPEC_FN T max_of(T a, T b) { return a > b ? a : b; }
template <class T> OPSPEC_FN T abs_of(T a) { return a < 0 ? -a : a; }
template <class T> OPSPEC_FN T shift_left(T a, T bits) { return (T)((u64)a << bits); }
template <class T> OPSPEC_FN T floor_divide(T a, T b) { return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0)); }

template <class T> OPSPEC_FN T floor_modulo(T a, T b) {
    const T rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T> OPSPEC_FN i32 bit_length(T value) {
    if (value <= 0) return 0;
    return sizeof(T) > 4 ? 64 - leading_zeros((i64)value) : 32 - leading_zeros((i32)value);
}
template <int word> OPSPEC_FN i64 philox(i64 key, i64 a, i64 b, i64 c, i64 d) {
    const Block block = philox_block(key, (u32)a, (u32)b, (u32)c, (u32)d);
    return (u32)((word < 2 ? block.low : block.high) >> word % 2 * 32);
}
OPSPEC_FN i32 clamp_from_zero(i32 value, i32 limit) {
#if __CUDA_ARCH__ >= 900
    return __vimin_s32_relu(value, limit);
#else
    return min_of(max_of(value, 0), limit);
#endif
}

OPSPEC_FN u32 saturated_bytes(i32 a, i32 b, i32 c, i32 d) {
#if __CUDA_ARCH__ >= 720
    u32 high, word;
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(high) : "r"(d), "r"(c));
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(b), "r"(a), "r"(high));
    return word;
#else
    const u32 low = clamp_from_zero(a, 255) | clamp_from_zero(b, 255) << 8;
    return low | (u32)(clamp_from_zero(c, 255) | clamp_from_zero(d, 255) << 8) << 16;
#endif
}

OPSPEC_FN i32 saturating_shift(i64 value, i32 bits) {
    return (i32)funnel((u32)value, max_of(min_of((i32)(value >> 32), (1 << (bits - 1)) - 1), -1), bits);
}

OPSPEC_FN i64 wide_product(i32 a, i32 b) {
#ifdef __CUDACC__  // or it would widen the factors first, and take three instructions
    i64 product;
    asm("mul.wide.s32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return product;
#else
    return (i64)a * b;
#endif
}

OPSPEC_FN bool in_interval(i32 value, i32 low, i64 length) { return (u32)value - (u32)low < (u32)length; }
OPSPEC_FN i32 clamped_distance(i32 value, i32 low, i32 high) { return max_of<i32>(min_of<i32>(value, high), low) - low; }
OPSPEC_FN i32 assumed(i64 position) { return (i32)position; }  // a guard has shown that it fits
OPSPEC_FN f32 assumed_real(f32 position) { return position; }
OPSPEC_FN f64 assumed_real(f64 position) { return position; }
OPSPEC_FN i32 capped_add(i32 a, i32 b) { return min_of(a + b, 1 << 30); }
OPSPEC_FN i32 wrapping_add(i32 a, i32 b) { return (i32)((u32)a + (u32)b); }
OPSPEC_FN i32 divide_by_magic(u32 value, i64 magic, i32 shift) { return (i32)((u64)value * (u32)magic >> shift); }
OPSPEC_FN i32 remainder_after(i32 value, i32 quotient, i32 divisor) { return value - quotient * divisor; }

// Borders. The `near` forms hold for positions less than one image outside.

template <class T> OPSPEC_FN bool inside(T position, T size) { return (position >= 0) & (position < size); }
template <class T> OPSPEC_FN i32 replicate(T position, T size) { return (i32)max_of<T>(min_of<T>(position, size - 1), 0); }
OPSPEC_FN i32 wrap_near(i32 at, i32 size) { return at < 0 ? at + size : at >= size ? at - size : at; }
OPSPEC_FN i32 reflect_near(i32 at, i32 size) { return at < 0 ? ~at : at >= size ? size - 1 - (at - size) : at; }
OPSPEC_FN i32 reflect101_near(i32 at, i32 size) { return at < 0 ? -at : at >= size ? size - 2 - (at - size) : at; }

// The remainder by the border's period, brought to less than one image outside.
OPSPEC_RARE i32 bring_near(i64 position, i64 size, i64 period) {
    const i64 phase = floor_modulo(position, period);
    return (i32)(phase < size ? phase : phase - period);
}

template <class T> OPSPEC_FN i32 near(T position, T size, i64 period) {
    return ((position > -size) & (position < min_of<i64>(2 * (i64)size - 1, 2147483647))) ? (i32)position : bring_near(position, size, period);
}

template <class T> OPSPEC_FN i32 wrap(T at, T size) { return wrap_near(near(at, size, size), size); }
template <class T> OPSPEC_FN i32 reflect(T at, T size) { return reflect_near(near(at, size, 2 * (i64)size), size); }
template <class T> OPSPEC_FN i32 reflect101(T at, T size) { return reflect101_near(near(at, size, 2 * (i64)size - 2), size); }

// Floats. `min` and `max` ignore a NaN and put -0 below +0.

OPSPEC_FN bool is_negative(f32 value) { return (i32)f32_bits(value) < 0; }
OPSPEC_FN bool is_negative(f64 value) { return (i64)f64_bits(value) < 0; }
template <class T> OPSPEC_FN T float_min(T a, T b) { return (a < b) | (b != b) | ((a == b) & is_negative(a)) ? a : b; }
template <class T> OPSPEC_FN T float_max(T a, T b) { return (a > b) | (b != b) | ((a == b) & is_negative(b)) ? a : b; }
#ifdef __CUDACC__
template <> __device__ __forceinline__ f32 float_min<f32>(f32 a, f32 b) { return fminf(a, b); }
template <> __device__ __forceinline__ f32 float_max<f32>(f32 a, f32 b) { return fmaxf(a, b); }
#endif
OPSPEC_FN f64 double_at_least(f64 value, f64 low) { return value > low ? value : low; }
OPSPEC_FN f64 double_at_most(f64 value, f64 high) { return value < high ? value : high; }
template <class T> OPSPEC_FN T max_or_nan(T a, T b) { return a != a ? a : b != b ? b : float_max(a, b); }

// The signs are such that 0 over a positive divisor keeps its own.
OPSPEC_FN f32 refined_quotient(f32 value, f32 divisor, f32 reciprocal) {
    const f32 estimate = value * reciprocal;
    return OPSPEC_MATH(fmaf)(OPSPEC_MATH(fmaf)(divisor, estimate, -value), -reciprocal, estimate);
}
OPSPEC_FN f64 refined_quotient(f64 value, f64 divisor, f64 reciprocal) {
    const f64 estimate = value * reciprocal;
    return OPSPEC_MATH(fma)(OPSPEC_MATH(fma)(divisor, estimate, -value), -reciprocal, estimate);
}

OPSPEC_FN f32 fraction(f32 v) { return OPSPEC_MATH(fabsf)(v) < as_f32(0x7f800000) ? v - OPSPEC_MATH(floorf)(v) : 0.0f; }
OPSPEC_FN f64 fraction(f64 v) { return OPSPEC_MATH(fabs)(v) < as_f32(0x7f800000) ? v - OPSPEC_MATH(floor)(v) : 0.0; }
OPSPEC_FN f32 finite_fraction(f32 v) { return v - OPSPEC_MATH(floorf)(v); }
OPSPEC_FN f64 finite_fraction(f64 v) { return v - OPSPEC_MATH(floor)(v); }
OPSPEC_FN i32 order_key(f32 value) { return (i32)(f32_bits(value) ^ (is_negative(value) ? 0x7fffffff : 0)); }
OPSPEC_FN f32 from_order_key(i64 key) { return as_f32((u32)key ^ (key < 0 ? 0x7fffffff : 0)); }

// Conversion instructions are slow, and small integers sit as they are in the low bits of 1.5 * 2^23 + n.
OPSPEC_FN u32 rounded_bits(f32 value) { return f32_bits(value + 12582912.0f); }
OPSPEC_FN u32 floored_bits(f32 value) { return f32_bits(add_down(value, 12582912.0f)); }
OPSPEC_FN u32 floored_product_bits(f32 a, f32 b) { return f32_bits(fma_down(a, b, 12582912.0f)); }
OPSPEC_FN i32 whole_of(u32 bits) { return (i32)bits - 0x4b400000; }
OPSPEC_FN f32 whole_as_f32(u32 bits) { return as_f32(bits) - 12582912.0f; }
OPSPEC_FN f64 small_to_f64(u32 value) { return as_f64(0x4330000000000000 | value) - 0x1p52; }
OPSPEC_FN f32 uint8_to_f32(u32 word, i32 place) { return as_f32(permute(word, 0x4b400000, 0x7650 + place)) - 12582912.0f; }
OPSPEC_FN f32 uint16_to_f32(u32 word, i32 place) { return as_f32(permute(word, 0x4b400000, 0x7610 + 0x22 * place)) - 12582912.0f; }
// For the rows of a table that a block keeps while it walks down an image.

// So that a table's own row numbers lead into the band. The result itself points to nothing.
OPSPEC_FN u8* moved_back(u8* band, i64 bytes) {
#ifdef __CUDACC__
    return band - bytes;
#else
    return (u8*)((u64)band - bytes);
#endif
}

// A thread moves all the words that lie a whole distance apart, so it reads none that another has written.
template <u32 threads> OPSPEC_FN void move_up(u8* band, u32 distance, u32 bytes, u32 thread) {
    for (u32 first = thread * 16; first < min_of(distance, bytes); first += threads * 16) {
        for (u32 at = first; at < bytes; at += distance) {
            const Word4 moved = fetch<Word4>(band + at + distance);
            store_words(band + at, moved.word[0], moved.word[1], moved.word[2], moved.word[3]);
        }
    }
}

struct FourBytes { u32 word; };

struct Least {
    template <class T> OPSPEC_FN T of(T a, T b) { return min_of(a, b); }
    OPSPEC_FN f32 of(f32 a, f32 b) { return float_min(a, b); }
    OPSPEC_FN f64 of(f64 a, f64 b) { return float_min(a, b); }
    OPSPEC_FN FourBytes of(FourBytes a, FourBytes b) { return {permute(min_lanes(even_bytes(a.word), even_bytes(b.word)), min_lanes(a.word, b.word), 0x7250)}; }
};

struct Greatest {
    template <class T> OPSPEC_FN T of(T a, T b) { return max_of(a, b); }
    OPSPEC_FN f32 of(f32 a, f32 b) { return float_max(a, b); }
    OPSPEC_FN f64 of(f64 a, f64 b) { return float_max(a, b); }
    OPSPEC_FN FourBytes of(FourBytes a, FourBytes b) { return {permute(max_lanes(even_bytes(a.word), even_bytes(b.word)), max_lanes(a.word, b.word), 0x7250)}; }
};

template <class Extreme, class T> OPSPEC_FN void take_in(T* results, const T* others, i32 count) {
    OPSPEC_VECTORISE for (i32 i = 0; i < count; ++i) results[i] = Extreme::of(results[i], others[i]);
}

// Gives each of the first `rows` rows the extreme of the `window` rows from there down, in `count` neighbouring elements.
// By van Herk's method that takes three comparisons, whatever the window. If `window` divides `rows`, the others are kept.
template <class T, i32 most, class Extreme>
OPSPEC_FN void slide_extremes(u8* band, i32 count, i64 pitch, i32 window, i32 rows) {
    const auto row = [=](i32 number) { return (T*)(band + number * pitch); };
    OPSPEC_KEEP_LOOP for (i32 first = 0; first < rows; first += window) {
        const i32 last = first + window - 1;
        OPSPEC_LONG_LOOP(8) for (i32 at = last - 1; at >= first; --at) take_in<Extreme>(row(at), row(at + 1), count);
        T below[most];
        for (i32 i = 0; i < count; ++i) below[i] = row(last)[i];
        OPSPEC_LONG_LOOP(8) for (i32 at = first + 1; at < min_of(last + 1, rows); ++at) {
            take_in<Extreme>(below, row(at + window - 1), count);
            take_in<Extreme>(row(at), below, count);
        }
    }
}

#ifndef __CUDACC__
// Eight pixels at once on the host, each in a 32-bit lane. A condition's lane is all ones or all zeros.
// They need AVX2. Elsewhere a kernel has a plain loop in their place, which the compiler vectorises if it can.

#if defined(__AVX2__) && defined(__FMA__)
#define OPSPEC_VECTORS

typedef i32 Word8 __attribute__((vector_size(32)));

namespace vec {

typedef u32 Unsigned __attribute__((vector_size(32)));
typedef f32 Floats __attribute__((vector_size(32)));
typedef f64 Doubles __attribute__((vector_size(32)));
typedef u64 Longs __attribute__((vector_size(32)));
typedef i64 SignedLongs __attribute__((vector_size(32)));
typedef i16 Shorts __attribute__((vector_size(32)));
typedef char Bytes __attribute__((vector_size(32)));
typedef i32 Half __attribute__((vector_size(16)));
typedef f32 HalfFloats __attribute__((vector_size(16)));

OPSPEC_FN Word8 of_i32(i32 a, i32 b, i32 c, i32 d, i32 e, i32 f, i32 g, i32 h) { return Word8{a, b, c, d, e, f, g, h}; }
OPSPEC_FN Word8 of_f32(f32 a, f32 b, f32 c, f32 d, f32 e, f32 f, f32 g, f32 h) { return (Word8)Floats{a, b, c, d, e, f, g, h}; }
OPSPEC_FN Word8 of_bool(bool a, bool b, bool c, bool d, bool e, bool f, bool g, bool h) { return -of_i32(a, b, c, d, e, f, g, h); }
OPSPEC_FN Word8 all_i32(i32 v) { return of_i32(v, v, v, v, v, v, v, v); }
OPSPEC_FN Word8 all_f32(f32 v) { return of_f32(v, v, v, v, v, v, v, v); }
OPSPEC_FN Word8 all_bool(bool v) { return all_i32(-v); }
OPSPEC_FN Word8 count_from(i32 first) { return first + Word8{0, 1, 2, 3, 4, 5, 6, 7}; }
OPSPEC_FN i32 lane_i32(Word8 v, i32 lane) { return v[lane]; }
OPSPEC_FN f32 lane_f32(Word8 v, i32 lane) { return as_f32(v[lane]); }
OPSPEC_FN bool lane_bool(Word8 v, i32 lane) { return v[lane] != 0; }

#ifdef __clang__
OPSPEC_FN Half low_half(Word8 v) { return __builtin_shufflevector(v, v, 0, 1, 2, 3); }
OPSPEC_FN Half high_half(Word8 v) { return __builtin_shufflevector(v, v, 4, 5, 6, 7); }
OPSPEC_FN Word8 join(Half low, Half high) { return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7); }
#else
OPSPEC_FN Half low_half(Word8 v) { return __builtin_ia32_si_si256(v); }
OPSPEC_FN Half high_half(Word8 v) { return __builtin_ia32_vextractf128_si256(v, 1); }
OPSPEC_FN Word8 join(Half low, Half high) { return __builtin_ia32_vinsertf128_si256(__builtin_ia32_si256_si(low), high, 1); }
#endif

OPSPEC_FN Word8 shuffle_lanes(Word8 v, Word8 places) { return __builtin_ia32_permvarsi256(v, places); }

// Each half takes that half of every operand in turn, saturated to unsigned bytes.
OPSPEC_FN Word8 pack_bytes(Word8 a, Word8 b, Word8 c, Word8 d) {
    return (Word8)__builtin_ia32_packuswb256(__builtin_ia32_packssdw256(a, b), __builtin_ia32_packssdw256(c, d));
}

// Each byte comes from the place given for it in its own half, or is 0 if that is negative.
OPSPEC_FN Word8 shuffle_bytes(Word8 v, Bytes places) { return (Word8)__builtin_ia32_pshufb256((Bytes)v, places); }

// The arguments are the places of `shuffle_bytes`, eight to a number and lowest first.
template <u64... places> OPSPEC_FN Word8 shuffle(Word8 v) { return shuffle_bytes(v, (Bytes)Longs{places...}); }

// Integers and conditions.

#define OPSPEC_OPERATOR(name, Vector, operator) \
    OPSPEC_FN Word8 name(Word8 a, Word8 b) { return (Word8)((Vector)a operator(Vector) b); }
OPSPEC_OPERATOR(add_i32, Unsigned, +)
OPSPEC_OPERATOR(sub_i32, Unsigned, -)
OPSPEC_OPERATOR(mul_i32, Unsigned, *)
OPSPEC_OPERATOR(and_i32, Word8, &)
OPSPEC_OPERATOR(or_i32, Word8, |)
OPSPEC_OPERATOR(xor_i32, Word8, ^)
OPSPEC_OPERATOR(shift_left_i32, Unsigned, <<)
OPSPEC_OPERATOR(shift_right_i32, Word8, >>)
OPSPEC_OPERATOR(less_i32, Word8, <)
OPSPEC_OPERATOR(less_equal_i32, Word8, <=)
OPSPEC_OPERATOR(equal_i32, Word8, ==)
OPSPEC_FN Word8 select(Word8 mask, Word8 a, Word8 b) { return (Word8)__builtin_ia32_blendvps256((Floats)b, (Floats)a, (Floats)mask); }
OPSPEC_FN bool all(Word8 mask) { return __builtin_ia32_movmskps256((Floats)mask) == 0xff; }
OPSPEC_FN Word8 not_i32(Word8 v) { return ~v; }
OPSPEC_FN Word8 neg_i32(Word8 v) { return -v; }
OPSPEC_FN Word8 abs_i32(Word8 v) { return v < 0 ? -v : v; }
OPSPEC_FN Word8 min_i32(Word8 a, Word8 b) { return a < b ? a : b; }
OPSPEC_FN Word8 max_i32(Word8 a, Word8 b) { return a > b ? a : b; }
OPSPEC_FN Word8 inside_i32(Word8 position, Word8 size) { return (Unsigned)position < (Unsigned)size; }
OPSPEC_FN Word8 replicate(Word8 position, Word8 size) { return max_i32(min_i32(position, size - 1), Word8{}); }

// The other borders change few positions, so those are worked out lane by lane.
template <class Rule> OPSPEC_RARE Word8 each_bordered(Word8 position, Word8 size, Rule rule) {
    for (int lane = 0; lane < 8; ++lane) position[lane] = rule(position[lane], size[lane]);
    return position;
}

template <class Rule> OPSPEC_FN Word8 bordered(Word8 position, Word8 size, Rule rule) {
    return __builtin_expect(all(inside_i32(position, size)), true) ? position : each_bordered(position, size, rule);
}

OPSPEC_FN Word8 by_reflect(Word8 at, Word8 size) { return bordered(at, size, [](i32 a, i32 n) { return reflect<i32>(a, n); }); }
OPSPEC_FN Word8 by_reflect101(Word8 at, Word8 size) { return bordered(at, size, [](i32 a, i32 n) { return reflect101<i32>(a, n); }); }
OPSPEC_FN Word8 by_wrap(Word8 at, Word8 size) { return bordered(at, size, [](i32 a, i32 n) { return wrap<i32>(a, n); }); }

OPSPEC_FN Word8 divide_by_magic(Word8 v, i64 magic, i32 shift) {
    const auto even_quotients = [&](Word8 lanes) { return (Longs)__builtin_ia32_pmuludq256(lanes, all_i32((i32)magic)) >> shift; };
    return (Word8)(even_quotients(v) | even_quotients((Word8)((Longs)v >> 32)) << 32);
}

// The sum of two products in each lane, of its signed 16-bit halves.
OPSPEC_FN Word8 dot(Word8 a, Word8 b) { return __builtin_ia32_pmaddwd256((Shorts)a, (Shorts)b); }

OPSPEC_FN i32 largest(Word8 v) {
    v = max_i32(v, shuffle_lanes(v, count_from(0) ^ 4));
    v = max_i32(v, shuffle_lanes(v, count_from(0) ^ 2));
    return v[0] > v[1] ? v[0] : v[1];
}

// Four integers of 64 bits. A condition on them has lanes as wide.

OPSPEC_FN Word8 of_i64(i64 a, i64 b, i64 c, i64 d) { return (Word8)SignedLongs{a, b, c, d}; }
OPSPEC_FN Word8 all_i64(i64 v) { return of_i64(v, v, v, v); }
OPSPEC_FN i64 lane_i64(Word8 v, i32 lane) { return ((SignedLongs)v)[lane]; }
OPSPEC_OPERATOR(add_i64, Longs, +)
OPSPEC_OPERATOR(sub_i64, Longs, -)
OPSPEC_OPERATOR(mul_i64, Longs, *)
OPSPEC_OPERATOR(shift_left_i64, Longs, <<)
OPSPEC_OPERATOR(shift_right_u64, Longs, >>)
OPSPEC_OPERATOR(shift_right_i64, SignedLongs, >>)
OPSPEC_OPERATOR(less_i64, SignedLongs, <)
OPSPEC_OPERATOR(less_equal_i64, SignedLongs, <=)
OPSPEC_OPERATOR(equal_i64, SignedLongs, ==)
OPSPEC_FN Word8 neg_i64(Word8 v) { return sub_i64(Word8{}, v); }
OPSPEC_FN Word8 abs_i64(Word8 v) { return select(less_i64(v, Word8{}), neg_i64(v), v); }
OPSPEC_FN Word8 min_i64(Word8 a, Word8 b) { return (Word8)((SignedLongs)a < (SignedLongs)b ? (SignedLongs)a : (SignedLongs)b); }
OPSPEC_FN Word8 max_i64(Word8 a, Word8 b) { return (Word8)((SignedLongs)a > (SignedLongs)b ? (SignedLongs)a : (SignedLongs)b); }
OPSPEC_FN Word8 inside_i64(Word8 position, Word8 size) { return less_i64(position, size) & ~less_i64(position, Word8{}); }
OPSPEC_FN Word8 replicate_i64(Word8 position, Word8 size) { return max_i64(min_i64(position, sub_i64(size, all_i64(1))), Word8{}); }

// Of factors that fit 32 bits.
OPSPEC_FN Word8 wide_product(Word8 a, Word8 b) { return (Word8)__builtin_ia32_pmuldq256(a, b); }

// A word of the block that `philox_block` gives. Until the end, only the low half of each lane means anything.
template <int word> OPSPEC_FN Word8 philox(Word8 key, Word8 a, Word8 b, Word8 c, Word8 d) {
    const auto high = [](Word8 v) { return (Word8)((Longs)v >> 32); };
    Word8 first_key = key, second_key = high(key);
#pragma GCC unroll 10
    for (int round = 0; round < 10; ++round) {
        const Word8 from_a = (Word8)__builtin_ia32_pmuludq256(a, all_i64(0xd2511f53));
        const Word8 from_c = (Word8)__builtin_ia32_pmuludq256(c, all_i64(0xcd9e8d57));
        a = high(from_c) ^ b ^ first_key;
        b = from_c;
        c = high(from_a) ^ d ^ second_key;
        d = from_a;
        first_key = add_i32(first_key, all_i64(0x9e3779b9));
        second_key = add_i32(second_key, all_i64(0xbb67ae85));
    }
    return (word == 0 ? a : word == 1 ? b : word == 2 ? c : d) & all_i64(0xffffffff);
}

// Floats, with the meanings of their scalar namesakes.

OPSPEC_OPERATOR(add_f32, Floats, +)
OPSPEC_OPERATOR(sub_f32, Floats, -)
OPSPEC_OPERATOR(mul_f32, Floats, *)
OPSPEC_OPERATOR(div_f32, Floats, /)

// With `==` in its place, GCC takes minutes over a sorting network.
template <int test> OPSPEC_FN Word8 compare(Word8 a, Word8 b) { return (Word8)__builtin_ia32_cmpps256((Floats)a, (Floats)b, test); }
OPSPEC_FN Word8 equal_f32(Word8 a, Word8 b) { return compare<0>(a, b); }
OPSPEC_FN Word8 less_f32(Word8 a, Word8 b) { return compare<1>(a, b); }
OPSPEC_FN Word8 less_equal_f32(Word8 a, Word8 b) { return compare<2>(a, b); }
OPSPEC_FN Word8 is_nan(Word8 v) { return compare<3>(v, v); }

OPSPEC_FN Word8 at_least(Word8 v, Word8 low) { return (Word8)__builtin_ia32_maxps256((Floats)v, (Floats)low); }
OPSPEC_FN Word8 at_most(Word8 v, Word8 high) { return (Word8)__builtin_ia32_minps256((Floats)v, (Floats)high); }
OPSPEC_FN Word8 fma_f32(Word8 a, Word8 b, Word8 c) { return (Word8)__builtin_ia32_vfmaddps256((Floats)a, (Floats)b, (Floats)c); }
OPSPEC_FN Word8 sqrt_f32(Word8 v) { return (Word8)__builtin_ia32_sqrtps256((Floats)v); }
OPSPEC_FN Word8 floor_f32(Word8 v) { return (Word8)__builtin_ia32_roundps256((Floats)v, 9); }
OPSPEC_FN Word8 ceil_f32(Word8 v) { return (Word8)__builtin_ia32_roundps256((Floats)v, 10); }
OPSPEC_FN Word8 trunc_f32(Word8 v) { return (Word8)__builtin_ia32_roundps256((Floats)v, 11); }
OPSPEC_FN Word8 neg_f32(Word8 v) { return (Word8)(-(Floats)v); }
OPSPEC_FN Word8 abs_f32(Word8 v) { return v & 0x7fffffff; }
OPSPEC_FN Word8 min_f32(Word8 a, Word8 b) { return select(is_nan(b), a, at_most(a, b) | (a & equal_f32(a, b))); }
OPSPEC_FN Word8 max_f32(Word8 a, Word8 b) { return select(is_nan(b), a, at_least(a, b) & (a | ~equal_f32(a, b))); }
OPSPEC_FN Word8 max_or_nan_f32(Word8 a, Word8 b) { return select(is_nan(a), a, select(is_nan(b), b, max_f32(a, b))); }
OPSPEC_FN Word8 fraction_f32(Word8 v) { return (abs_f32(v) < 0x7f800000) & sub_f32(v, floor_f32(v)); }

// Four doubles, likewise.

OPSPEC_FN Word8 of_f64(f64 a, f64 b, f64 c, f64 d) { return (Word8)Doubles{a, b, c, d}; }
OPSPEC_FN Word8 all_f64(f64 v) { return of_f64(v, v, v, v); }
OPSPEC_FN f64 lane_f64(Word8 v, i32 lane) { return ((Doubles)v)[lane]; }
OPSPEC_OPERATOR(add_f64, Doubles, +)
OPSPEC_OPERATOR(sub_f64, Doubles, -)
OPSPEC_OPERATOR(mul_f64, Doubles, *)
OPSPEC_OPERATOR(div_f64, Doubles, /)

template <int test> OPSPEC_FN Word8 compare_f64(Word8 a, Word8 b) { return (Word8)__builtin_ia32_cmppd256((Doubles)a, (Doubles)b, test); }
OPSPEC_FN Word8 equal_f64(Word8 a, Word8 b) { return compare_f64<0>(a, b); }
OPSPEC_FN Word8 less_f64(Word8 a, Word8 b) { return compare_f64<1>(a, b); }
OPSPEC_FN Word8 less_equal_f64(Word8 a, Word8 b) { return compare_f64<2>(a, b); }

OPSPEC_FN Word8 at_least_f64(Word8 v, Word8 low) { return (Word8)__builtin_ia32_maxpd256((Doubles)v, (Doubles)low); }
OPSPEC_FN Word8 at_most_f64(Word8 v, Word8 high) { return (Word8)__builtin_ia32_minpd256((Doubles)v, (Doubles)high); }
OPSPEC_FN Word8 fma_f64(Word8 a, Word8 b, Word8 c) { return (Word8)__builtin_ia32_vfmaddpd256((Doubles)a, (Doubles)b, (Doubles)c); }
OPSPEC_FN Word8 sqrt_f64(Word8 v) { return (Word8)__builtin_ia32_sqrtpd256((Doubles)v); }
OPSPEC_FN Word8 round_f64(Word8 v) { return (Word8)__builtin_ia32_roundpd256((Doubles)v, 8); }
OPSPEC_FN Word8 floor_f64(Word8 v) { return (Word8)__builtin_ia32_roundpd256((Doubles)v, 9); }
OPSPEC_FN Word8 ceil_f64(Word8 v) { return (Word8)__builtin_ia32_roundpd256((Doubles)v, 10); }
OPSPEC_FN Word8 neg_f64(Word8 v) { return (Word8)(-(Doubles)v); }
OPSPEC_FN Word8 abs_f64(Word8 v) { return v & ~all_f64(-0.0); }
OPSPEC_FN Word8 min_f64(Word8 a, Word8 b) { return select(equal_f64(b, b), at_most_f64(a, b) | (a & equal_f64(a, b)), a); }
OPSPEC_FN Word8 max_f64(Word8 a, Word8 b) { return select(equal_f64(b, b), at_least_f64(a, b) & (a | ~equal_f64(a, b)), a); }
OPSPEC_FN Word8 fraction_f64(Word8 v) { return less_f64(abs_f64(v), all_f64(__builtin_inf())) & sub_f64(v, floor_f64(v)); }

// Within the range of an i32, with NaN as 0.
OPSPEC_FN Word8 saturated_f64(Word8 v) { return at_most_f64(at_least_f64(v & equal_f64(v, v), all_f64(-0x1p31)), all_f64(0x1p31 - 1)); }

// Conversions.

template <int half> OPSPEC_FN Half half_of(Word8 v) { return half ? high_half(v) : low_half(v); }
#ifdef __clang__
template <int half> OPSPEC_FN Word8 wide_i32(Word8 v) { return (Word8)__builtin_convertvector(half_of<half>(v), SignedLongs); }
template <int half> OPSPEC_FN Word8 doubles_of_i32(Word8 v) { return (Word8)__builtin_convertvector(half_of<half>(v), Doubles); }
template <int half> OPSPEC_FN Word8 doubles_of_f32(Word8 v) { return (Word8)__builtin_convertvector((HalfFloats)half_of<half>(v), Doubles); }
#else
template <int half> OPSPEC_FN Word8 wide_i32(Word8 v) { return (Word8)__builtin_ia32_pmovsxdq256(half_of<half>(v)); }
template <int half> OPSPEC_FN Word8 doubles_of_i32(Word8 v) { return (Word8)__builtin_ia32_cvtdq2pd256(half_of<half>(v)); }
template <int half> OPSPEC_FN Word8 doubles_of_f32(Word8 v) { return (Word8)__builtin_ia32_cvtps2pd256((HalfFloats)half_of<half>(v)); }
#endif

OPSPEC_FN Word8 low_words(Word8 low, Word8 high) {
    return shuffle_lanes((Word8)__builtin_ia32_shufps256((Floats)low, (Floats)high, 0x88), Word8{0, 1, 4, 5, 2, 3, 6, 7});
}

OPSPEC_FN Word8 truncated_doubles(Word8 low, Word8 high) {
    return join(__builtin_ia32_cvttpd2dq256((Doubles)low), __builtin_ia32_cvttpd2dq256((Doubles)high));
}

OPSPEC_FN Word8 floats_of_doubles(Word8 low, Word8 high) {
    return join((Half)__builtin_ia32_cvtpd2ps256((Doubles)low), (Half)__builtin_ia32_cvtpd2ps256((Doubles)high));
}

OPSPEC_FN Word8 to_f32(Word8 v) { return (Word8)__builtin_convertvector(v, Floats); }

// The nearest integer, or the lowest one if that does not fit or the lane is NaN.
OPSPEC_FN Word8 nearest(Word8 v) { return __builtin_ia32_cvtps2dq256((Floats)v); }
OPSPEC_FN Word8 nearest_saturated(Word8 v) { return (nearest(v) ^ ((Floats)v >= 0x1p31f)) & equal_f32(v, v); }

// Right wherever the result is then clamped to 16 unsigned bits or fewer. A NaN passes through to `nearest`.
OPSPEC_FN Word8 nearest_unsigned(Word8 v) { return nearest(at_most(all_f32(65536.0f), v)); }

// A quotient that is not whole lies too far from a whole number to be rounded to it: in floats, for operands below 2^24.
OPSPEC_FN Word8 floor_div_i32(Word8 a, Word8 b) {
    if (__builtin_expect(all(((a ^ (a >> 31)) | (b ^ (b >> 31))) < (1 << 24) - 1), true)) {
        return nearest(floor_f32(div_f32(to_f32(a), to_f32(b)))) & (b != 0);
    }
    const Word8 low = div_f64(doubles_of_i32<0>(a), doubles_of_i32<0>(b));
    const Word8 high = div_f64(doubles_of_i32<1>(a), doubles_of_i32<1>(b));
    return truncated_doubles(floor_f64(low), floor_f64(high)) & (b != 0);
}

// A float's exponent. Without its second bit, a number cannot round up to the next power of two.
OPSPEC_FN Word8 bit_length_i32(Word8 v) { return max_i32((to_f32(v & ~(v >> 1)) >> 23) - 126, Word8{}) & (v > 0); }

OPSPEC_FN Word8 from_int8(Word8 bits) { return (bits ^ 0x80) - 0x80; }
OPSPEC_FN Word8 from_int16(Word8 bits) { return (bits ^ 0x8000) - 0x8000; }
OPSPEC_FN Word8 from_bool(Word8 bits) { return bits != 0; }
OPSPEC_FN Word8 from_bfloat16(Word8 bits) { return (Word8)((Unsigned)bits << 16); }

OPSPEC_FN Word8 from_float16(Word8 bits) {
    const Word8 shifted = (bits & 0x7fff) << 13;
    const Word8 rescaled = (Word8)((Floats)shifted * 0x1p112f);
    return from_bfloat16(bits & 0x8000) | select(shifted >= 0x0f800000, shifted | 0x7f800000, rescaled);
}

OPSPEC_FN Word8 bfloat16_bits(Word8 v) {
    const Unsigned bits = (Unsigned)v;
    return select(is_nan(v), all_i32(0x7fc0), (Word8)((bits + 0x7fff + (bits >> 16 & 1)) >> 16));
}

OPSPEC_FN Word8 float16_bits(Word8 v) {
    const Word8 magnitude = abs_f32(v);
    const Word8 subnormal = sub_i32((Word8)((Floats)magnitude + 0.5f), all_i32(0x3f000000));
    const Word8 normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    const Word8 beyond = 0x7c00 | ((magnitude > 0x7f800000) & 0x200);
    return (v >> 16 & 0x8000) | select(magnitude >= 0x47800000, beyond, select(magnitude < 0x38800000, subnormal, normal));
}

// Memory, at any alignment. No function touches more bytes than it is asked for.

template <class T> OPSPEC_FN T read(const void* at) {
    T value;
    __builtin_memcpy(&value, at, sizeof value);
    return value;
}

template <class T> OPSPEC_FN void write(u8* at, T value) { __builtin_memcpy(at, &value, sizeof value); }
template <class T> OPSPEC_FN Word8 load(const T* array, i64 index) { return read<Word8>(array + index); }

// Each half takes 16 bytes, or repeats 8 or 4.
template <int bytes> OPSPEC_FN Word8 load_halves(const u8* buffer, i64 low, i64 high) {
    if constexpr (bytes == 16) return join(read<Half>(buffer + low), read<Half>(buffer + high));
    const auto repeated = [](const u8* at) {
        if constexpr (bytes == 8) return (Word8)(Longs{} + read<u64>(at));
        return all_i32(read<i32>(at));
    };
    return select(Word8{-1, -1, -1, -1}, repeated(buffer + low), repeated(buffer + high));
}

// The lanes of `b` that the mask's bits name, and the others of `a`.
template <int mask> OPSPEC_FN Word8 blend(Word8 a, Word8 b) { return __builtin_ia32_pblendd256(a, b, mask); }

// Two lanes' items, in turn along the vector.
template <class Item, int stride> OPSPEC_FN Word8 pair_at(const u8* buffer, i64 start, i64 places) {
    const i32 even = read<Item>(buffer + (start + (i64)(i32)places * stride));
    const i32 odd = read<Item>(buffer + (start + (places >> 32) * stride));
    return blend<0xaa>(all_i32(even), all_i32(odd));
}

// Broadcasts from memory and blends leave the shuffle unit free. A gather instruction is slow on many processors.
template <class Item, int stride> OPSPEC_FN Word8 items_at(const u8* buffer, i64 start, Word8 places) {
    const SignedLongs pairs = (SignedLongs)places;
    const Word8 low = blend<0xcc>(pair_at<Item, stride>(buffer, start, pairs[0]), pair_at<Item, stride>(buffer, start, pairs[1]));
    const Word8 high = blend<0xcc>(pair_at<Item, stride>(buffer, start, pairs[2]), pair_at<Item, stride>(buffer, start, pairs[3]));
    return blend<0xf0>(low, high);
}

OPSPEC_FN Word8 gather(const u8* buffer, i64 start, Word8 offsets) { return items_at<i32, 1>(buffer, start, offsets); }

template <class T> OPSPEC_FN Word8 look_up(const T* table, Word8 indices) {
    if constexpr (sizeof(T) == 4) return items_at<i32, 4>((const u8*)table, 0, indices);
    else return items_at<T, sizeof(T)>((const u8*)table, 0, indices);
}

template <int bytes> OPSPEC_FN void store_half(u8* at, Half half) {
    typedef u64 Pair __attribute__((vector_size(16)));
    if constexpr (bytes == 16) write(at, half);
    if constexpr (bytes & 8) write(at, ((Pair)half)[0]);
    if constexpr (bytes & 4) write(at + bytes - 4, half[bytes / 4 - 1]);
}

// The first `bytes` of each half.
template <int bytes> OPSPEC_FN void store_halves(u8* low, u8* high, Word8 v) {
    store_half<bytes>(low, low_half(v));
    store_half<bytes>(high, high_half(v));
}

// Likewise, with the high half's right after the low half's.
template <int bytes> OPSPEC_FN void store_joined(u8* at, Word8 v) {
    if constexpr (bytes == 16) write(at, v);
    if constexpr (bytes == 12) store_halves<16>(at, at + 8, shuffle_lanes(v, Word8{0, 1, 2, 4, 2, 4, 5, 6}));
    if constexpr (bytes == 8) store_half<16>(at, low_half(shuffle_lanes(v, Word8{0, 1, 4, 5})));
    if constexpr (bytes == 4) store_half<8>(at, low_half(shuffle_lanes(v, Word8{0, 4})));
}

}  // namespace vec
#endif

// Replaces each byte by its item in a table of 256. `to` may be `from`.
OPSPEC_FN void translate(u8* to, const u8* from, i64 count, const u8* table) {
    i64 done = 0;
#ifdef OPSPEC_VECTORS
    // A shuffle looks in 16 items and gives 0 for a negative place. So with 16 taken off the place at each step, a byte
    // collects every row of the table's half up to its own, and rows stored as differences cancel but for that one.
    using namespace vec;
    typedef u8 Places __attribute__((vector_size(32)));
    Word8 rows[16];
    for (int row = 0; row < 16; ++row) {
        const Half difference = read<Half>(table + 16 * row) ^ (row % 8 ? read<Half>(table + 16 * row - 16) : Half{});
        rows[row] = join(difference, difference);
    }
    for (; done + 32 <= count; done += 32) {
        const Places bytes = read<Places>(from + done);
        Places places = bytes & 127;
        Word8 low = {}, high = {};
#pragma GCC unroll 8
        for (int row = 0; row < 8; ++row, places -= 16) {
            low ^= shuffle_bytes(rows[row], (Bytes)places);
            high ^= shuffle_bytes(rows[row + 8], (Bytes)places);
        }
        write(to + done, __builtin_ia32_pblendvb256((Bytes)low, (Bytes)high, (Bytes)bytes));
    }
#endif
    for (; done < count; ++done) to[done] = table[from[done]];
}
#endif

#endif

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

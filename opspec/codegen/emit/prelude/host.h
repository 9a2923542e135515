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

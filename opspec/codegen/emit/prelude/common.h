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

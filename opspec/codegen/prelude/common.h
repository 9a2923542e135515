// What both sides build on their primitives.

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

OPSPEC_FN i32 misalignment(const u8* at) { return (i32)((u64)at & 3); }

// Stores words at any address: as whole aligned words, but for the bytes at each end.
template <class... Words> OPSPEC_FN void store_realigned(u8* at, Words... values) {
    constexpr int count = sizeof...(Words);
    const u32 words[] = {(u32)values...};
    const i32 head = -misalignment(at) & 3;
    if (head & 1) store<u8>(at, (u8)words[0]);
    if (head & 2) store<u16>(at + (head & 1), (u16)(words[0] >> 8 * (head & 1)));
    for (int index = 0; index + 1 < count; ++index) {
        store<u32>(at + head + 4 * index, funnel(words[index], words[index + 1], 8 * head));
    }
    u8* const tail = at + head + 4 * (count - 1);
    const u32 last = words[count - 1] >> 8 * head;
    if (head == 0) store<u32>(tail, last);
    if (head == 1 || head == 2) store<u16>(tail, (u16)last);
    if (head & 1) store<u8>(at + 4 * count - 1, (u8)(words[count - 1] >> 24));
}

// Elements out of words, and into them.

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

OPSPEC_FN i32 clamp_from_zero(i32 value, i32 limit) {
#if __CUDA_ARCH__ >= 900
    return __vimin_s32_relu(value, limit);
#else
    return min_of(max_of(value, 0), limit);
#endif
}

OPSPEC_FN i32 assumed(i64 position) { return (i32)position; }  // a guard has shown that it fits
OPSPEC_FN i32 divide_by_magic(u32 value, i64 magic, i32 shift) { return (i32)((u64)value * (u32)magic >> shift); }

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
template <class T> OPSPEC_FN T max_or_nan(T a, T b) { return a != a ? a : b != b ? b : float_max(a, b); }

OPSPEC_FN f32 fraction(f32 v) { return OPSPEC_MATH(fabsf)(v) < as_f32(0x7f800000) ? v - OPSPEC_MATH(floorf)(v) : 0.0f; }
OPSPEC_FN f64 fraction(f64 v) { return OPSPEC_MATH(fabs)(v) < as_f32(0x7f800000) ? v - OPSPEC_MATH(floor)(v) : 0.0; }
OPSPEC_FN i32 order_key(f32 value) { return (i32)(f32_bits(value) ^ (is_negative(value) ? 0x7fffffff : 0)); }
OPSPEC_FN f32 from_order_key(i64 key) { return as_f32((u32)key ^ (key < 0 ? 0x7fffffff : 0)); }

// Conversion instructions are slow, and small integers sit as they are in the low bits of 1.5 * 2^23 + n.
OPSPEC_FN u32 rounded_bits(f32 value) { return f32_bits(value + 12582912.0f); }
OPSPEC_FN i32 round_small(f32 value) { return (i32)rounded_bits(value) - 0x4b400000; }
OPSPEC_FN f32 uint8_to_f32(u32 word, i32 place) { return as_f32(permute(word, 0x4b400000, 0x7650 + place)) - 12582912.0f; }
OPSPEC_FN f32 uint16_to_f32(u32 word, i32 place) { return as_f32(permute(word, 0x4b400000, 0x7610 + 0x22 * place)) - 12582912.0f; }

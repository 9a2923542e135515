// Eight pixels at once on the host, each in a 32-bit lane. A condition's lane is all ones or all zeros.
// They need AVX2. Elsewhere a kernel has a plain loop in their place, which the compiler vectorises if it can.

#if defined(__AVX2__) && defined(__FMA__)
#define OPSPEC_VECTORS

typedef i32 Word8 __attribute__((vector_size(32)));

namespace vec {

typedef u32 Unsigned __attribute__((vector_size(32)));
typedef f32 Floats __attribute__((vector_size(32)));
typedef u64 Longs __attribute__((vector_size(32)));
typedef i16 Shorts __attribute__((vector_size(32)));
typedef char Bytes __attribute__((vector_size(32)));
typedef i32 Half __attribute__((vector_size(16)));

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
OPSPEC_FN Word8 not_i32(Word8 v) { return ~v; }
OPSPEC_FN Word8 neg_i32(Word8 v) { return -v; }
OPSPEC_FN Word8 abs_i32(Word8 v) { return v < 0 ? -v : v; }
OPSPEC_FN Word8 min_i32(Word8 a, Word8 b) { return a < b ? a : b; }
OPSPEC_FN Word8 max_i32(Word8 a, Word8 b) { return a > b ? a : b; }
OPSPEC_FN Word8 inside_i32(Word8 position, Word8 size) { return (Unsigned)position < (Unsigned)size; }
OPSPEC_FN Word8 replicate(Word8 position, Word8 size) { return max_i32(min_i32(position, size - 1), Word8{}); }

// The sum of two products in each lane, of its signed 16-bit halves.
OPSPEC_FN Word8 dot(Word8 a, Word8 b) { return __builtin_ia32_pmaddwd256((Shorts)a, (Shorts)b); }

OPSPEC_FN i32 largest(Word8 v) {
    v = max_i32(v, shuffle_lanes(v, count_from(0) ^ 4));
    v = max_i32(v, shuffle_lanes(v, count_from(0) ^ 2));
    return v[0] > v[1] ? v[0] : v[1];
}

// Sums of 64 bits take two vectors: one for the even lanes, and one for the odd.
OPSPEC_FN i64 lane_i64(Word8 sums, i32 place) { return (i64)((Longs)sums)[place]; }
template <int parity> OPSPEC_FN Word8 add_wide(Word8 sums, Word8 terms) {
    const Longs biased = (Longs)((Unsigned)terms ^ 0x80000000u);
    return (Word8)((Longs)sums + (parity ? biased >> 32 : biased & 0xffffffff) - 0x80000000);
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

// Conversions.

OPSPEC_FN Word8 to_f32(Word8 v) { return (Word8)__builtin_convertvector(v, Floats); }

// The nearest integer, or the lowest one if that does not fit or the lane is NaN.
OPSPEC_FN Word8 nearest(Word8 v) { return __builtin_ia32_cvtps2dq256((Floats)v); }
OPSPEC_FN Word8 nearest_saturated(Word8 v) { return (nearest(v) ^ ((Floats)v >= 0x1p31f)) & equal_f32(v, v); }

// Right wherever the result is then clamped to 16 unsigned bits or fewer. A NaN passes through to `nearest`.
OPSPEC_FN Word8 nearest_unsigned(Word8 v) { return nearest(at_most(all_f32(65536.0f), v)); }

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

OPSPEC_FN Word8 gather(const u8* buffer, i64 start, Word8 offsets) {
    const auto word = [&](int lane) { return read<i32>(buffer + (start + offsets[lane])); };
    return Word8{word(0), word(1), word(2), word(3), word(4), word(5), word(6), word(7)};
}

template <class T> OPSPEC_FN Word8 look_up(const T* table, Word8 indices) {
    const auto item = [&](int lane) { return table[indices[lane]]; };
    if constexpr (__is_same(T, f32)) return of_f32(item(0), item(1), item(2), item(3), item(4), item(5), item(6), item(7));
    else return of_i32(item(0), item(1), item(2), item(3), item(4), item(5), item(6), item(7));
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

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

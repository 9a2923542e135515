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

#include "operations.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "elementary.hpp"

namespace opspec_core {
namespace {
namespace operations {

// Sizes are computed before their checks are read, so integers must wrap and divide by zero as NumPy's do.
using Bits = uint64_t;

Bits add(Bits a, Bits b) { return a + b; }
Bits subtract(Bits a, Bits b) { return a - b; }
Bits multiply(Bits a, Bits b) { return a * b; }
Bits bit_and(Bits a, Bits b) { return a & b; }
Bits bit_or(Bits a, Bits b) { return a | b; }
Bits bit_xor(Bits a, Bits b) { return a ^ b; }
Bits shift_left(Bits a, Bits count) { return count < 64 ? a << count : 0; }
Word shift_right(Word a, Bits count) { return a >> std::min<Bits>(count, 63); }
Word minimum(Word a, Word b) { return std::min(a, b); }
Word maximum(Word a, Word b) { return std::max(a, b); }
Word bit_length(Word a) { return a > 0 ? 64 - __builtin_clzll(a) : 0; }
Word select(Word condition, Word a, Word b) { return condition ? a : b; }
template <class T> bool less(T a, T b) { return a < b; }
template <class T> bool less_equal(T a, T b) { return a <= b; }
template <class T> bool equal(T a, T b) { return a == b; }

Word floor_divide(Word a, Word b) {
    if (b == 0 || b == -1) return static_cast<Word>(multiply(a, b));
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

Word modulo(Word a, Word b) { return b ? static_cast<Word>(subtract(a, multiply(floor_divide(a, b), b))) : 0; }

double real_add(double a, double b) { return a + b; }
double real_subtract(double a, double b) { return a - b; }
double real_multiply(double a, double b) { return a * b; }
double real_divide(double a, double b) { return a / b; }
double real_minimum(double a, double b) { return a < b || std::isnan(b) || (a == b && std::signbit(a)) ? a : b; }
double real_maximum(double a, double b) { return a > b || std::isnan(b) || (a == b && std::signbit(b)) ? a : b; }
double maximum_or_nan(double a, double b) { return sorts_before(a, b) ? b : a; }
double fraction(double a) { return std::isfinite(a) ? a - std::floor(a) : 0; }
double sqrt(double a) { return std::sqrt(a); }

// The counter's four words come as two pairs, and so does the result.
template <Bits elementary::Block::* half> Bits philox(Bits key, Bits low, Bits high) {
    const auto word = [](Bits pair, int place) { return static_cast<uint32_t>(pair >> 32 * place); };
    return elementary::philox_block(key, word(low, 0), word(low, 1), word(high, 0), word(high, 1)).*half;
}

template <class T> T fma(T a, T b, T c) { return std::fma(a, b, c); }
template <class To, class From> To converted(From a) { return static_cast<To>(a); }

Word to_int32(double whole) {
    return std::isnan(whole) ? 0 : static_cast<Word>(std::clamp(whole, -0x1p31, 0x1p31 - 1));
}
Word round(double a) { return to_int32(std::nearbyint(a)); }
Word floor(double a) { return to_int32(std::floor(a)); }
Word ceil(double a) { return to_int32(std::ceil(a)); }
Word trunc(double a) { return to_int32(a); }

int32_t flipped_if_negative(int32_t bits) { return bits < 0 ? bits ^ 0x7FFFFFFF : bits; }
Word order_key(float a) { return flipped_if_negative(read_as<int32_t>(&a)); }

float from_order_key(int32_t key) {
    const int32_t bits = flipped_if_negative(key);
    return read_as<float>(&bits);
}

// A function on C++'s types as one on words.
template <auto function> struct OnWords;

template <class Result, class... Operands, Result (*function)(Operands...)> struct OnWords<function> {
    static constexpr size_t operands = sizeof...(Operands);

    template <class T> static T unpacked(Word word) {
        if constexpr (std::is_floating_point_v<T>) return static_cast<T>(to_real(word));
        return static_cast<T>(word);
    }

    template <size_t... places> static Word call(std::array<Word, 3> words, std::index_sequence<places...> /*unused*/) {
        const Result result = function(unpacked<Operands>(words[places])...);
        if constexpr (std::is_floating_point_v<Result>) return to_word(result);
        return static_cast<Word>(result);
    }

    static Word once(Word a, Word b, Word c) { return call({a, b, c}, std::index_sequence_for<Operands...>()); }

    // The commonest mixes of operands have loops of their own, with no test inside.
    [[gnu::always_inline]] static void loops(Word* __restrict results, int64_t count, const Column* columns) {
        const Column a = columns[0], b = operands > 1 ? columns[1] : Column(), c = operands > 2 ? columns[2] : Column();
        if (a.each && !b.each && !c.each) {
            for (int64_t i = 0; i < count; ++i) results[i] = once(a.each[i], b.value, c.value);
        } else if (operands == 2 && !a.each && b.each) {
            for (int64_t i = 0; i < count; ++i) results[i] = once(a.value, b.each[i], c.value);
        } else if (a.each && b.each && !c.each) {
            for (int64_t i = 0; i < count; ++i) results[i] = once(a.each[i], b.each[i], c.value);
        } else if (a.each && b.each && c.each) {
            for (int64_t i = 0; i < count; ++i) results[i] = once(a.each[i], b.each[i], c.each[i]);
        } else if (operands > 2) {
            for (int64_t i = 0; i < count; ++i) results[i] = once(a[i], b[i], c[i]);
        }
    }

#ifdef __x86_64__  // whose baseline can neither round a double nor compare words in vectors
    [[gnu::target("avx2")]] static void wide_loops(Word* __restrict results, int64_t count, const Column* columns) {
        loops(results, count, columns);
    }
#endif

    static void on_columns(Word* __restrict results, int64_t count, const Column* columns) {
#ifdef __x86_64__
        if (__builtin_cpu_supports("avx2")) return wide_loops(results, count, columns);
#endif
        loops(results, count, columns);
    }
};

template <auto function> constexpr Operation named(std::string_view name) {
    return {name, OnWords<function>::operands, OnWords<function>::once, OnWords<function>::on_columns};
}

constexpr std::array all{
    named<add>("add"),
    named<subtract>("subtract"),
    named<multiply>("multiply"),
    named<floor_divide>("floor_divide"),
    named<modulo>("modulo"),
    named<bit_and>("and"),
    named<bit_or>("or"),
    named<bit_xor>("xor"),
    named<shift_left>("shift_left"),
    named<shift_right>("shift_right"),
    named<minimum>("minimum"),
    named<maximum>("maximum"),
    named<less<Word>>("less"),
    named<less_equal<Word>>("less_equal"),
    named<equal<Word>>("equal"),
    named<bit_length>("bit_length"),
    named<select>("select"),
    named<real_add>("real_add"),
    named<real_subtract>("real_subtract"),
    named<real_multiply>("real_multiply"),
    named<real_divide>("real_divide"),
    named<real_minimum>("real_minimum"),
    named<real_maximum>("real_maximum"),
    named<maximum_or_nan>("maximum_or_nan"),
    named<less<double>>("real_less"),
    named<less_equal<double>>("real_less_equal"),
    named<equal<double>>("real_equal"),
    named<fraction>("fraction"),
    named<sqrt>("sqrt"),
    named<elementary::same_exp>("exp"),
    named<elementary::same_log>("log"),
    named<elementary::same_log2>("log2"),
    named<elementary::same_pow>("pow"),
    named<elementary::same_tanh>("tanh"),
    named<elementary::same_sin>("sin"),
    named<elementary::same_cos>("cos"),
    named<elementary::same_atan2>("atan2"),
    named<elementary::same_hypot>("hypot"),
    named<elementary::same_real_modulo>("real_modulo"),
    named<philox<&elementary::Block::low>>("philox_low"),
    named<philox<&elementary::Block::high>>("philox_high"),
    named<fma<float>>("fma_float32"),
    named<fma<double>>("fma_float64"),
    named<round>("round"),
    named<floor>("floor"),
    named<ceil>("ceil"),
    named<trunc>("trunc"),
    named<order_key>("order_key"),
    named<from_order_key>("from_order_key"),
    named<converted<float, Word>>("int_to_float32"),
    named<converted<double, Word>>("int_to_float64"),
    named<converted<float, double>>("to_float32"),
    named<to_float16>("to_float16"),
    named<to_bfloat16>("to_bfloat16"),
};

}  // namespace operations
}  // namespace

const Operation* operation_named(std::string_view name) {
    for (const Operation& operation : operations::all) {
        if (operation.name == name) return &operation;
    }
    return nullptr;
}

bool sorts_before(double a, double b) {
    if (std::isnan(a) || std::isnan(b)) return !std::isnan(a);
    return a < b || (a == b && std::signbit(a) && !std::signbit(b));
}

}  // namespace opspec_core

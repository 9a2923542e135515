// Element types, and the one 64-bit form in which the core holds a number.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace opspec_core {

// An integer, a truth as 0 or 1, or the bits of a double. A float32 is held as the double that equals it.
using Word = int64_t;

template <class T> T read_as(const void* address) {
    T value;
    std::memcpy(&value, address, sizeof value);
    return value;
}

inline double to_real(Word word) { return read_as<double>(&word); }
inline Word to_word(double real) { return read_as<Word>(&real); }

// One word for each sample, or one for all. Which it is does not depend on the number of samples.
struct Column {
    const Word* each = nullptr;
    Word value = 0;

    static Column of(Word value) { return {nullptr, value}; }

    bool varies() const { return each != nullptr; }
    Word operator[](int64_t sample) const { return each ? each[sample] : value; }
};

// An element as a caller gave it. `whole` holds it exactly if `is_whole`.
struct Number {
    double real;
    int64_t whole;
    bool is_whole;
};

// Two are equal only if they are the same object. A front end makes its own for a dtype that it can only name.
struct Dtype {
    std::string_view name;
    int64_t size;
    bool is_float = false;
    Number (*read)(const void* address) = nullptr;
    Word (*saturated)(Number number) = nullptr;  // as it reads back after a store
};

// Null for a dtype that the core does not know.
const Dtype* dtype_named(std::string_view name);

// Gives `use` the function that makes a word an integer dtype's, a float32's or a float64's element.
template <class Use> void with_element_of(const Dtype& dtype, Use use) {
    switch (dtype.size) {
        case 1:
            return use([](Word word) { return static_cast<uint8_t>(word); });
        case 2:
            return use([](Word word) { return static_cast<uint16_t>(word); });
        case 4:
            if (dtype.is_float) return use([](Word word) { return static_cast<float>(to_real(word)); });
            return use([](Word word) { return static_cast<uint32_t>(word); });
        default:
            return use([](Word word) { return word; });
    }
}

template <class T> void write_as(void* address, T value) { std::memcpy(address, &value, sizeof value); }

inline void store(void* address, const Dtype& dtype, Word word) {
    with_element_of(dtype, [&](auto element) { write_as(address, element(word)); });
}

// Each takes a float32's value, and rounds it to the nearest that the dtype holds.
double to_float16(double single);
double to_bfloat16(double single);

}  // namespace opspec_core

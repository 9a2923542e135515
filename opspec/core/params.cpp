#include "params.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace opspec_core {
namespace {

constexpr size_t longest_shown = 80;
constexpr int64_t most_rows = 65'536;

// (N, 1): one number for each sample, which fills the param's shape.
bool is_column(const Array& array) { return array.shape.size() == 2 && array.shape[1] == 1; }

bool is_per_sample(const Param& param, const Array& array) {
    const Span<const int64_t> shape = array.shape;
    const auto fits_from = [&](size_t first) {
        return std::equal(shape.begin() + first, shape.end(), param.shape.begin(), param.shape.end());
    };
    if (shape.empty() || fits_from(0)) return false;
    if (fits_from(1) || is_column(array)) {
        check_extent(array, {param.name});
        return true;
    }
    std::string per_sample = "(N";
    for (const int64_t size : param.shape) per_sample += text(", ", size);
    const std::string whole = param.shape.empty() ? "" : text(", ", Span<const int64_t>(param.shape));
    refuse("param-shape", Label{param.name}, " has shape ", shape, "; give a scalar", whole, " or, per sample, ",
           per_sample, ")");
}

[[noreturn]] void refuse_range(const Param& param, double value, bool is_below) {
    const double bound = is_below ? param.low.real : param.high.real;
    refuse("param-range", Label{param.name}, " must be at ", is_below ? "least " : "most ", bound, ", not ", value);
}

Word checked_whole(const Param& param, Number number) {
    if (param.is_seed && !number.is_whole) {
        if (number.whole) return number.whole;  // a uint64 with its top bit set
        refuse("param-type", Label{param.name}, " must be an integer of up to 64 bits, not ", number.real);
    }
    if (!number.is_whole) {
        if (number.real != std::floor(number.real)) {
            refuse("param-type", Label{param.name}, " must be a whole number, not ", number.real);
        }
        if (number.real < -0x1p63 || number.real >= 0x1p63) refuse_range(param, number.real, number.real < 0);
        number.whole = static_cast<int64_t>(number.real);
    }
    if (number.whole < param.low.whole || number.whole > param.high.whole) {
        refuse_range(param, number.real, number.whole < param.low.whole);
    }
    return number.whole;
}

Word checked(const Param& param, Number number) {
    if (!std::isfinite(number.real)) refuse("param-range", Label{param.name}, " must be finite");
    if (param.takes_whole_numbers) return checked_whole(param, number);
    const Word converted = param.dtype->saturated(number);
    // A float32 is compared as it is stored, so that float32(0.1) meets a bound of 0.1.
    const auto compared = [&](double value) { return param.is_bounded_as_float32 ? static_cast<float>(value) : value; };
    const double value = param.is_bounded_as_float32 ? to_real(converted) : number.real;
    const bool is_below = value < compared(param.low.real);
    if (is_below || value > compared(param.high.real)) refuse_range(param, number.real, is_below);
    return converted;
}

// How far an element lies from its sample's first.
int64_t element_offset(const Param& param, const Array& array, int64_t element) {
    if (is_column(array) && is_per_sample(param, array)) return 0;
    int64_t offset = 0;
    for (size_t back = 1; back <= param.shape.size(); ++back) {
        const size_t axis = array.shape.size() - back;
        const bool is_outermost = back == param.shape.size();
        offset += (is_outermost ? element : element % array.shape[axis]) * array.strides[axis];
        if (!is_outermost) element /= array.shape[axis];
    }
    return offset;
}

// Boxes come as such arrays. False if one is out of range, or the array is of another kind.
template <class T> bool read_wholes(const Param& param, const Array& array, Span<Word> words) {
    static const Dtype* const dtype = dtype_named(text("int", 8 * sizeof(T)));
    if (array.dtype != dtype || !param.takes_whole_numbers || !param.shape.empty()) return false;
    const Word low = param.low.whole, high = param.high.whole, stride = array.strides[0];
    const char* address = array.data;
    for (Word& word : words) {
        word = read_as<T>(std::exchange(address, address + stride));
        if (word < low || word > high) return false;
    }
    return true;
}

ParamValues same_for_all(const Param& param, Number number, Arena& arena) {
    const Span<Word> words = arena.uninitialised<Word>(param.elements);
    std::fill(words.begin(), words.end(), checked(param, number));
    return {words.data(), param.elements};
}

ParamValues default_of(const Param& param, Arena& arena) {
    if (param.fallback.empty()) refuse("missing-argument", Label{param.name}, " has no default, so it must be given");
    const auto number = [&](Word word) {
        return param.takes_whole_numbers ? Number{static_cast<double>(word), word, true}
                                         : Number{to_real(word), 0, false};
    };
    if (param.fallback.size() == 1) return same_for_all(param, number(param.fallback[0]), arena);
    const Span<Word> words = arena.uninitialised<Word>(param.elements);
    for (size_t index = 0; index < words.size(); ++index) words[index] = checked(param, number(param.fallback[index]));
    return {words.data(), param.elements};
}

Images param_images(const Param& param, const Buffer& buffer, char* data) {
    Images images;
    images.data = data;
    images.dtype = buffer.dtype;
    images.width.value = param.shape.empty() ? 1 : param.shape.back();
    images.height.value = param.elements / images.width.value;
    return images;
}

}  // namespace

int64_t count_rows(const Param& param, Operand& given, Arena& arena) {
    if (given.arrays.empty()) return !param.fallback.empty();
    const Array& array = given.arrays[0];
    const size_t rank = array.shape.size(), own = param.shape.size();
    check_extent(array, {param.name});
    if (!rank) return 1;
    if (rank == 1 && !array.shape[0]) return 0;
    if (rank < own) {
        const Span<Array> arrays = arena.make<Array>(1);
        const auto behind = [&](int64_t first, Span<const int64_t> rest) {
            const Span<int64_t> all = arena.uninitialised<int64_t>(rank + 1);
            all[0] = first;
            std::copy(rest.begin(), rest.end(), all.begin() + 1);
            return all;
        };
        arrays[0] = {array.data, array.dtype, behind(1, array.shape), behind(0, array.strides), array.device};
        given.arrays = arrays;
        return 1;
    }
    const int64_t rows = array.shape[rank - own];
    if (rows > most_rows) refuse("param-shape", Label{param.name}, " has ", rows, " rows, and may have ", most_rows);
    return rows;
}

ParamValues read_host_param(const Param& param, const Operand& given, Arena& arena) {
    if (given.arrays.empty()) return default_of(param, arena);
    const Array& array = given.arrays[0];
    if (array.shape.empty()) return same_for_all(param, array.dtype->read(array.data), arena);
    const bool per_sample = is_per_sample(param, array);
    const int64_t count = per_sample ? array.shape[0] : 1, step = per_sample ? array.strides[0] : 0;
    const Span<Word> words = arena.uninitialised<Word>(param.elements * count);
    if (read_wholes<int64_t>(param, array, words) || read_wholes<int32_t>(param, array, words)) {
        return {words.data(), 1, count};
    }
    for (int64_t element = 0; element < param.elements; ++element) {
        const int64_t offset = element_offset(param, array, element);
        for (int64_t sample = 0; sample < count; ++sample) {
            words[element * count + sample] = checked(param, array.dtype->read(array.data + offset + sample * step));
        }
    }
    return {words.data(), param.elements, per_sample ? count : no_count};
}

Images view_param_in_memory(const Param& param, const Buffer& buffer, const Array& array) {
    const Label label{param.name};
    if (param.takes_whole_numbers && array.dtype->is_float) {
        refuse("param-type", label, " takes integers, not ", array.dtype->name);
    }
    const bool is_unsigned_seed = param.is_seed && array.dtype->size == 8 && buffer.dtype->size == 8;
    if (array.dtype != buffer.dtype && !is_unsigned_seed) {
        refuse("param-type", label, " is ", array.dtype->name, ", and on a device must be ", buffer.dtype->name);
    }
    Images images = param_images(param, buffer, array.data);
    const size_t first = is_per_sample(param, array), rank = array.shape.size();
    if (first) {
        images.count = array.shape[0];
        images.step = array.strides[0];
        if (is_column(array)) return images;
    }
    // The axes before the last are joined into rows.
    int64_t joined = 1;
    for (size_t back = 2; first + back <= rank; ++back) {
        const size_t axis = rank - back;
        if (array.shape[axis] == 1) continue;
        if (joined == 1) images.row_stride.value = array.strides[axis];
        if (array.strides[axis] != images.row_stride.value * joined) {
            refuse("param-shape", label, " has more than two axes, so it must be contiguous");
        }
        joined *= array.shape[axis];
    }
    if (rank > first) images.pixel_stride.value = array.strides[rank - 1];
    return images;
}

Images lay_out_param(const Param& param, const Buffer& buffer, const ParamValues& values, Span<char>& bytes,
                     Arena& arena) {
    const int64_t size = buffer.dtype->size, count = values.count == no_count ? 1 : values.count;
    bytes = arena.uninitialised<char>(count * param.elements * size);
    for (int64_t sample = 0; sample < count; ++sample) {
        for (int64_t element = 0; element < param.elements; ++element) {
            store(&bytes[(sample * param.elements + element) * size], *buffer.dtype, values.element(element)[sample]);
        }
    }
    Images images = param_images(param, buffer, bytes.data());
    images.count = values.count;
    images.step = values.count == no_count ? 0 : param.elements * size;
    images.pixel_stride.value = size;
    images.row_stride.value = images.width.value * size;
    return images;
}

std::string show_param(const Param& param, const ParamValues& values, int64_t sample) {
    // How many lists start at an element.
    const auto starting_at = [&](int64_t element) {
        size_t count = 0;
        for (int64_t length = 1; count < param.shape.size(); ++count) {
            length *= param.shape[param.shape.size() - 1 - count];
            if (element % length) break;
        }
        return count;
    };
    std::string shown;
    for (int64_t element = 0; element < param.elements && shown.size() < longest_shown; ++element) {
        const Word word = values.element(element)[sample];
        shown +=
            text(element ? ", " : "", std::string(starting_at(element), '['),
                 param.dtype->is_float ? text(to_real(word)) : text(word), std::string(starting_at(element + 1), ']'));
    }
    return shown.substr(0, longest_shown);
}

}  // namespace opspec_core

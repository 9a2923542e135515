// Params as callers give them, checked and converted.
#include <cmath>

#include "call.hpp"
#include "errors.hpp"

namespace opspec_library {
namespace {

Number of_real(double value) {
    const bool fits = value >= -0x1p63 && value < 0x1p63;
    return {value, fits ? (int64_t)value : 0};
}

std::vector<Number> of_reals(const double* values, size_t count) {
    std::vector<Number> numbers;
    for (size_t index = 0; index < count; ++index) numbers.push_back(of_real(values[index]));
    return numbers;
}

Number checked(const Param& param, const Number& value) {
    if (!std::isfinite(value.real)) refuse("param-range", "`", param.name, "` must be finite");
    const bool is_whole = param.kind == Kind::whole;
    if (is_whole && value.real != std::floor(value.real)) {
        refuse("param-type", "`", param.name, "` must be a whole number, not ", value.real);
    }
    // Floats are compared as they are stored, so that 0.1f meets a bound of 0.1.
    const auto is_below = [&](const Number& a, const Number& b) {
        if (is_whole && a.real == b.real) return a.whole < b.whole;
        return param.kind == Kind::single ? (float)a.real < (float)b.real : a.real < b.real;
    };
    if (is_below(value, param.low)) refuse("param-range", "`", param.name, "` must be at least ", param.low.real, ", not ", value.real);
    if (is_below(param.high, value)) refuse("param-range", "`", param.name, "` must be at most ", param.high.real, ", not ", value.real);
    return is_whole ? value : of_real(param.converted(value.real));
}

}  // namespace

std::vector<Number> given(int64_t value) {
    return value == OPSPEC_UNSET ? std::vector<Number>() : std::vector<Number>{{(double)value, value}};
}

std::vector<Number> given(double value) { return of_reals(&value, value != OPSPEC_UNSET_REAL); }

std::vector<Number> given(const OpspecValues& values) {
    if (values.count < 0 || (values.count && !values.values)) {
        refuse("param-shape", "a param has a count of ", values.count, values.values ? "" : ", and its values are NULL");
    }
    return of_reals(values.values, values.count);
}

std::vector<std::vector<Number>> read_params(const Operator& op, const Cell& cell, const Arguments& arguments) {
    std::vector<std::vector<Number>> params = arguments.params;
    for (size_t index = 0; index < params.size(); ++index) {
        const Param& param = cell.params[index];
        std::vector<Number>& values = params[index];
        if (values.empty()) values = of_reals(param.fallback.data(), param.fallback.size());
        if (values.empty()) refuse("missing-argument", op.name, " needs `", param.name, "`");
        if (values.size() != 1 && (int64_t)values.size() != param.count) {
            refuse("param-shape", "`", param.name, "` has ", values.size(), " values; give 1 or ", param.count);
        }
        for (Number& value : values) value = checked(param, value);
        values.resize(param.count, Number(values[0]));
    }
    return params;
}

}  // namespace opspec_library

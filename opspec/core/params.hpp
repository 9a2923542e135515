// Params as callers give them, checked and converted.
#pragma once

#include "plan.hpp"

namespace opspec_core {

// With no array, the param's default.
// Of a param that may have any number. One row alone is given an axis for them.
int64_t count_rows(const Param& param, Operand& given, Arena& arena);

ParamValues read_host_param(const Param& param, const Operand& given, Arena& arena);

// A param that kernels read, as an image whose rows run along its last axis.
Images view_param_in_memory(const Param& param, const Buffer& buffer, const Array& array);

// The same for values from the host, which are laid out in `bytes`.
Images lay_out_param(const Param& param, const Buffer& buffer, const ParamValues& values, Span<char>& bytes,
                     Arena& arena);

// Such as `[1, 2]`, cut short if it is long.
std::string show_param(const Param& param, const ParamValues& values, int64_t sample);

}  // namespace opspec_core

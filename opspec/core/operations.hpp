// The register machine's arithmetic. Each operation is defined for all operands, and gives the evaluator's bits.
#pragma once

#include "numbers.hpp"

namespace opspec_core {

// Operands past the operation's own are ignored.
struct Operation {
    std::string_view name;
    size_t operands;
    Word (*on_words)(Word, Word, Word);
    void (*on_columns)(Word* results, int64_t count, const Column* operands);
};

// Null if there is none.
const Operation* operation_named(std::string_view name);

// The order of sorting: -0 comes before +0, and NaN last.
bool sorts_before(double a, double b);

}  // namespace opspec_core

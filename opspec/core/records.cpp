#include "records.hpp"

#include <algorithm>

namespace opspec_core {
namespace {

constexpr int64_t blocks_to_fill_gpu = 16384, most_turns = 4;

// Samples of many sizes share one grid: a large one loops over its blocks, so that small ones do not wait idle.
// While blocks are plenty, each takes several turns, so that it reads its record less often.
int64_t shared_grid(Column blocks, int64_t samples) {
    int64_t total = 0, largest = 0;
    for (int64_t sample = 0; sample < samples; ++sample) {
        total += blocks[sample];
        largest = std::max(largest, blocks[sample]);
    }
    const int64_t mean = (total + samples - 1) / samples;
    const int64_t turns = std::clamp<int64_t>(total / blocks_to_fill_gpu, 1, most_turns);
    return (std::min(largest, 2 * mean) + turns - 1) / turns;
}

template <class Visit>
void for_each_value(const Kernel& kernel, Span<const Column> results, const Scope& scope, Arena& arena, Visit visit) {
    for (const Kernel::Field& field : kernel.values) visit(field.offset, *field.dtype, results[field.source]);
    for (const Kernel::Field& table : kernel.tables) {
        const ParamValues& param = scope.params[table.source];
        for (int64_t index = 0; index < param.elements; ++index) {
            visit(table.offset + index * table.dtype->size, *table.dtype,
                  scope.of_samples(param.element(index), arena));
        }
    }
}

}  // namespace

Records fill_records(const Kernel& kernel, const Scope& scope, Arena& arena) {
    const Span<const Column> results = kernel.prologue.run(scope, arena);
    const int64_t size = kernel.record_size, count = kernel.variant.per_sample ? scope.samples : 1;
    const Span<char> bytes = arena.uninitialised<char>(count * size);
    char* const first = bytes.data();
    std::memset(first, 0, size);
    for_each_value(kernel, results, scope, arena,
                   [=](int64_t offset, const Dtype& dtype, Column column) { store(first + offset, dtype, column[0]); });
    if (!kernel.variant.per_sample) return {bytes, results[0][0]};

    for (int64_t sample = 1; sample < count; ++sample) std::memcpy(first + sample * size, first, size);
    // The dtype is a copy, so that the compiler can take the choice of a store out of the loop.
    for_each_value(kernel, results, scope, arena, [=](int64_t offset, const Dtype dtype, Column column) {
        if (!column.varies()) return;
        for (int64_t sample = 1; sample < count; ++sample) {
            store(first + sample * size + offset, dtype, column.each[sample]);
        }
    });
    return {bytes, shared_grid(results[0], count)};
}

}  // namespace opspec_core

#include "records.hpp"

#include <algorithm>

namespace opspec_core {
namespace {

constexpr int64_t bytes_in_cache = 16 << 10;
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

// One value of each record.
struct Entry {
    int64_t offset;
    const Dtype* dtype;
    Column column;
};

// Fills the first record, and returns the entries in which the others differ from it.
Span<const Entry> fill_first(char* record, const Kernel& kernel, Span<const Column> results, const Scope& scope,
                             Arena& arena) {
    size_t most = kernel.values.size(), count = 0;
    for (const Kernel::Field& table : kernel.tables) most += scope.params[table.source].elements;
    const Span<Entry> varying = arena.uninitialised<Entry>(kernel.variant.per_sample ? most : 0);
    const auto add = [&](const Entry& entry) {
        store(record + entry.offset, *entry.dtype, entry.column[0]);
        if (entry.column.varies() && kernel.variant.per_sample) varying[count++] = entry;
    };
    std::memset(record, 0, kernel.record_size);
    for (const Kernel::Field& field : kernel.values) add({field.offset, field.dtype, results[field.source]});
    for (const Kernel::Field& table : kernel.tables) {
        const ParamValues& param = scope.params[table.source];
        for (int64_t index = 0; index < param.elements; ++index) {
            add({table.offset + index * table.dtype->size, table.dtype, scope.of_samples(param.element(index), arena)});
        }
    }
    return varying.part(0, count);
}

void fill_entry(char* records, int64_t size, const Entry& entry, int64_t first, int64_t end) {
    char* const start = records + entry.offset;
    const Word* const words = entry.column.each;
    with_element_of(*entry.dtype, [=](auto element) {
#pragma GCC unroll 4
        for (int64_t sample = first; sample < end; ++sample) write_as(start + sample * size, element(words[sample]));
    });
}

}  // namespace

Records fill_records(const Kernel& kernel, const Scope& scope, Arena& arena) {
    const Span<const Column> results = kernel.prologue.run(scope, arena);
    const int64_t size = kernel.record_size, count = kernel.variant.per_sample ? scope.samples : 1;
    const Span<char> bytes = arena.uninitialised<char>(count * size);
    char* const records = bytes.data();
    const Span<const Entry> varying = fill_first(records, kernel, results, scope, arena);
    if (!kernel.variant.per_sample) return {bytes, results[0][0]};

    // A round takes as many records as stay in the cache. They start as copies of earlier ones.
    const int64_t most = std::max<int64_t>(bytes_in_cache / std::max<int64_t>(size, 1), 1);
    for (int64_t first = 1; first < count;) {
        const int64_t end = std::min(first + most, count);
        for (int64_t done = first, more = 0; done < end; done += more) {
            more = std::min(done, end - done);
            std::memcpy(records + done * size, records + (done - more) * size, more * size);
        }
        for (const Entry& entry : varying) fill_entry(records, size, entry, first, end);
        first = end;
    }
    return {bytes, shared_grid(results[0], count)};
}

}  // namespace opspec_core

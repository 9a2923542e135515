// The operator as data. The files in cells/ fill it in, from the same Plan that the Python form runs.
#pragma once

#include <cstring>
#include <initializer_list>
#include <limits>
#include <new>
#include <vector>

#include "images.hpp"

#ifdef OPSPEC_WITH_CUDA
#define OPSPEC_GPU_KERNEL(name) name##_address
#else
#define OPSPEC_GPU_KERNEL(name) nullptr
#endif

namespace opspec_library {

// A param's element. Only an integer param needs `whole`, which a double may not hold.
struct Number {
    double real;
    int64_t whole;
};

struct Cell;

// What checks, sizes and prologues are computed from. `images` has an entry for each of the cell's buffers.
struct Scope {
    const Cell* cell = nullptr;
    std::vector<Images> images;
    std::vector<std::vector<Number>> params;
    int64_t height = 0, width = 0, samples = 0;  // of the launch

    double real_element(int param, int64_t index) const { return params[param][index].real; }
    int64_t whole_element(int param, int64_t index) const { return params[param][index].whole; }
};

using Record = std::vector<int64_t>;  // a kernel's `Args`, in storage that is aligned for any member
using HostFunction = void (*)(const Record&, void* const* buffers, int64_t blocks, int64_t first, int64_t last);

enum class Schedule { aligned, unaligned, general };

struct Alignment {
    int64_t bytes;
    bool whole_rows;
};

// `planar` and `alignments` follow the stage's buffers. One of `on_host` and `on_gpu` is set.
struct Kernel {
    Schedule schedule;
    std::vector<bool> planar;
    std::vector<Alignment> alignments;
    int64_t (*prologue)(const Scope&, Record&);  // returns the blocks for each sample
    HostFunction on_host;
    const void* (*on_gpu)();
    int threads;
    bool record_in_memory;
};

struct Stage {
    std::vector<int> buffers;  // those read, then those written
    size_t written;
    bool is_reduction, can_flatten;
    std::vector<Kernel> kernels;
};

struct Buffer {
    const char* name;
    OpspecDtype dtype;
    int64_t channels;
};

enum class Kind { whole, single, real };

struct Param {
    const char* name;
    Kind kind;
    int64_t count;
    Number low, high;
    std::vector<double> fallback;  // the default of a param that has a shape
    double (*converted)(double);
};

struct Size {
    int64_t height, width;
};

// The operator at one dtype, channel count and choice of options.
struct Cell {
    std::vector<int64_t> options;
    std::vector<Buffer> buffers;  // the inputs, the output, then the workspace
    std::vector<Param> params;
    std::vector<Stage> stages;
    bool keeps_size, works_in_place;
    void (*check)(const Scope&);
    void (*measure)(const Scope&, Size* buffers, Size* stages);
    void (*report)(const Scope&, double* values);
};

struct Option {
    const char* name;
    std::vector<int64_t> values;
    const char* listed;
};

struct Operator {
    const char* name;
    std::vector<const char*> inputs;
    std::vector<bool> is_latched;
    std::vector<Option> options;
    void (*check_support)(OpspecDtype dtype, int64_t channels, OpspecLayout layout);
    std::vector<const Cell*> cells;
};

// Refuses a call, with the values of the named params and the sizes of the named inputs.
[[noreturn]] void fail_check(const Scope& scope, const char* code, const char* message,
                             std::initializer_list<const char*> names);

template <class Args> Args& cleared(Record& record) {
    record.assign((sizeof(Args) + 7) / 8, 0);
    return *new (record.data()) Args();
}

template <class Args, class Buffers, auto entry>
void host_function(const Record& record, void* const* addresses, int64_t blocks, int64_t first, int64_t last) {
    Buffers buffers;
    std::memcpy(&buffers, addresses, sizeof buffers);
    entry(reinterpret_cast<const Args*>(record.data()), 0, &buffers, blocks, first, last);
}

// The operations that only a prologue uses.

inline int bit_length(int64_t value) { return value > 0 ? 64 - __builtin_clzll(value) : 0; }

template <class T> T unchanged(T value) { return value; }

template <class T, class... Items> T pick(int64_t index, Items... items) {
    const T listed[] = {(T)items...};
    return listed[index < 0 ? 0 : index < (int64_t)sizeof...(Items) ? index : sizeof...(Items) - 1];
}

}  // namespace opspec_library

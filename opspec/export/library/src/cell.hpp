// What each file in cells/ defines: one dtype, channel count and choice of options, with its Plans and kernels.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "opspec_tensor.h"

#ifdef OPSPEC_WITH_CUDA
#define OPSPEC_GPU_KERNEL(entry) entry##_address
#else
#define OPSPEC_GPU_KERNEL(entry) nullptr
#endif

namespace opspec_core::exported {

struct BuiltKernel {
    std::string_view bytes;
    void (*on_host)(const void*, int64_t, const void*, int64_t, int64_t, int64_t);
    const void* (*on_gpu)();  // gives the symbol by which CUDA's runtime knows it
};

struct BuiltPlan {
    std::string_view bytes;  // none if it was not built
    std::vector<BuiltKernel> kernels;
};

struct OpenInput {
    size_t place;
    OpspecDtype dtype;
    int64_t channels;
};

struct Cell {
    std::vector<int64_t> options;
    OpspecDtype dtype;
    int64_t channels;  // 0 for any count that no other cell has
    std::vector<OpenInput> open_inputs;
    BuiltPlan plan;
    BuiltPlan with_device_params;  // its kernels read from memory every param that the host does not need
};

template <class Args, class Buffers, auto entry>
void host_function(const void* records, int64_t record_step, const void* buffers, int64_t blocks, int64_t first,
                   int64_t last) {
    entry(static_cast<const Args*>(records), record_step, static_cast<const Buffers*>(buffers), blocks, first, last);
}

}  // namespace opspec_core::exported

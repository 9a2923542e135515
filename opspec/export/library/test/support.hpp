// What the test and the benchmark share: memory in either place, and the API with its inputs as a list.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <string>
#include <vector>

#include "Op@name@.hpp"

#if OPSPEC_CUDA
#include <cuda_runtime.h>
#endif

using Operator = opspec::Op@name@;
using Params = Operator::Params;
using Bytes = std::vector<unsigned char>;
using Tensors = std::vector<OpspecTensor>;

constexpr int skipped = 77;

struct Form {
    OpspecDtype dtype;
    int64_t height, width, channels;

    OpspecTensor packed(int32_t device, OpspecLayout layout, int64_t samples) const {
        return opspec_packed(nullptr, device, dtype, layout, samples, height, width, channels);
    }
};

inline bool is_planar(OpspecLayout layout) { return layout == OPSPEC_NCHW || layout == OPSPEC_CHW; }

inline OpspecLayout interleaved(OpspecLayout layout) { return opspec_rank(layout) == 4 ? OPSPEC_NHWC : OPSPEC_HWC; }

inline OpspecLayout batched(OpspecLayout layout) { return is_planar(layout) ? OPSPEC_NCHW : OPSPEC_NHWC; }

// With null for those that the cell does not have.
inline std::vector<const OpspecTensor*> addresses(const Tensors& outputs) {
    std::vector<const OpspecTensor*> all(@output_count@);
    for (size_t output = 0; output < outputs.size(); ++output) all[output] = &outputs[output];
    return all;
}

inline void run(const Tensors& outputs, const Tensors& inputs, const Params& params) {
    const OpspecTensor* dst[@output_count@] = {};
    for (size_t output = 0; output < outputs.size(); ++output) dst[output] = &outputs[output];
    Operator::run(@listed_output_references@, @listed_inputs@, params);
}

// The device that "host" or "gpu" names. Exits if there is none.
inline int32_t device_named(const std::string& place) {
    if (place == "host") return OPSPEC_HOST;
    if (place != "gpu") {
        std::fprintf(stderr, "name the place to run in: host or gpu\n");
        std::exit(2);
    }
    int count = 0;
#if OPSPEC_CUDA
    cudaGetDeviceCount(&count);
#endif
    if (count) return 0;
    std::puts(OPSPEC_CUDA ? "not run: there is no GPU" : "not run: built without CUDA");
    std::exit(skipped);
}

#if OPSPEC_CUDA
inline void check(cudaError_t error) {
    if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}
#endif

class Memory {
public:
    Memory(int32_t device, size_t size) : device_(device), size_(size) {
        void* data = nullptr;
#if OPSPEC_CUDA
        if (device != OPSPEC_HOST) {
            check(cudaMalloc(&data, size));
            data_ = {data, cudaFree};
            return;
        }
#endif
        data = std::malloc(size);
        if (!data) throw std::bad_alloc();
        data_ = {data, std::free};
    }

    Memory(int32_t device, const Bytes& bytes) : Memory(device, bytes.size()) { copy(data(), bytes.data(), size_); }

    unsigned char* data() const { return static_cast<unsigned char*>(data_.get()); }

    Bytes read() const {
        Bytes bytes(size_);
        copy(bytes.data(), data(), size_);
        return bytes;
    }

    void copy(void* to, const void* from, size_t size) const {
        if (device_ == OPSPEC_HOST) std::memcpy(to, from, size);
#if OPSPEC_CUDA
        if (device_ != OPSPEC_HOST) check(cudaMemcpy(to, from, size, cudaMemcpyDefault));
#endif
    }

private:
    int32_t device_;
    size_t size_;
    std::shared_ptr<void> data_;
};

inline Tensors allocate_outputs(int32_t count, OpspecLayout layout, const Tensors& inputs, const Params& params,
                                std::vector<Memory>& blocks) {
    Tensors outputs;
    for (int32_t output = 0; output < count; ++output) {
        OpspecTensor& tensor = outputs.emplace_back(Operator::describe_output(@output@layout, @listed_inputs@, params));
        tensor.data = blocks.emplace_back(tensor.device, opspec_packed_bytes(&tensor)).data();
    }
    return outputs;
}

// Crops with a list of images and a box for each sample, on the host or, with params in its memory, on a GPU.
#include <cstdio>
#include <cstring>
#include <vector>

#include "OpCrop.hpp"

#ifdef ON_GPU
#include <cuda_runtime.h>
constexpr int32_t device = 0;
#else
constexpr int32_t device = OPSPEC_HOST;
#endif

template <class T> T* placed(const std::vector<T>& values) {
    void* memory = nullptr;
#ifdef ON_GPU
    cudaMallocManaged(&memory, values.size() * sizeof(T));
#else
    memory = new T[values.size()];
#endif
    return static_cast<T*>(std::memcpy(memory, values.data(), values.size() * sizeof(T)));
}

void crop(const char* title, OpspecImages src, const opspec::OpCrop::Arrays& values) try {
    opspec::OpCrop::Params params;
    params.top = params.left = 0;
    params.height = 1;
    params.width = 2;
    auto dst = opspec::OpCrop::describe_batch(OPSPEC_NHWC, src, params, values);
    for (OpspecTensor& each : dst.tensors) each.data = placed(std::vector<uint8_t>(opspec_packed_bytes(&each)));
    opspec::OpCrop::run_batch(dst.images(), src, params, values);
#ifdef ON_GPU
    cudaDeviceSynchronize();
#endif
    std::printf("%s:", title);
    for (const OpspecTensor& each : dst.tensors) {
        for (size_t place = 0; place < size_t(opspec_packed_bytes(&each)); ++place) {
            std::printf(" %d", static_cast<uint8_t*>(each.data)[place]);
        }
        std::printf(";");
    }
    std::printf("\n");
} catch (const opspec::Error&) {
    std::printf("%s: %s\n", title, OpCrop_last_code());
}

int main() {
    const OpspecTensor images[] = {
        opspec_packed(placed<uint8_t>({1, 2, 3, 4, 5, 6}), device, OPSPEC_UINT8, OPSPEC_HWC, 1, 2, 3, 1),
        opspec_packed(placed<uint8_t>({7, 8, 9, 10}), device, OPSPEC_UINT8, OPSPEC_HWC, 1, 1, 4, 1),
    };
    const int64_t tops[] = {1, 0}, widths[] = {1, 2};
    opspec::OpCrop::Arrays values;
    crop("a list", opspec_list(images, 2), values);
    values.top = opspec_array(tops, OPSPEC_HOST, OPSPEC_INT64, 2);
    crop("two boxes", opspec_one(images), values);
    values.left = opspec_array(placed<int32_t>({1, 2}), device, OPSPEC_INT32, 2);
    crop("a box in each", opspec_list(images, 2), values);
    values.width = opspec_array(widths, OPSPEC_HOST, OPSPEC_INT64, 2);
    crop("two sizes", opspec_list(images, 2), values);
    crop("too few images", opspec_list(images, 1), values);
}

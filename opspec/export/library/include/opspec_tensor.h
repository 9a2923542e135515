/** @file The types that every library exported by opspec shares. */
#ifndef OPSPEC_TENSOR_H
#define OPSPEC_TENSOR_H

#include <stddef.h>
#include <stdint.h>

/** After any status but OPSPEC_SUCCESS, the library's `last_error` function says why. */
typedef enum OpspecStatus {
    OPSPEC_SUCCESS = 0,
    OPSPEC_INVALID_ARGUMENT = 1, /**< The call broke one of the operator's rules. Nothing was written. */
    OPSPEC_UNAVAILABLE = 2,      /**< There is no such GPU, or the library was built without CUDA. */
    OPSPEC_OUT_OF_MEMORY = 3,
    OPSPEC_FAILED = 4 /**< CUDA or the operating system reported an error. */
} OpspecStatus;

typedef int32_t OpspecDtype;
enum {
    OPSPEC_UINT8,
    OPSPEC_INT8,
    OPSPEC_UINT16,
    OPSPEC_INT16,
    OPSPEC_INT32,
    OPSPEC_FLOAT16,
    OPSPEC_BFLOAT16,
    OPSPEC_FLOAT32,
    OPSPEC_FLOAT64, /**< For params only. */
    OPSPEC_INT64,
    OPSPEC_BOOL
};

typedef int32_t OpspecLayout;
enum { OPSPEC_NHWC, OPSPEC_HWC, OPSPEC_NCHW, OPSPEC_CHW };

/** The device of host memory. A GPU is its CUDA index. */
#define OPSPEC_HOST (-1)

/** A cudaStream_t. It must be NULL for tensors on the host, where a call returns when its work is done. */
typedef void* OpspecStream;

/** An image or a batch that the caller owns. The address and the strides must be multiples of an element's size. */
typedef struct OpspecTensor {
    void* data;
    OpspecDtype dtype;
    OpspecLayout layout;
    int32_t device;
    int64_t shape[4];   /**< In the layout's order. HWC and CHW use the first three. */
    int64_t strides[4]; /**< In bytes. Any values will do, negative ones too. */
} OpspecTensor;

/**
 * A param that has a shape: all of its elements in row-major order, or one for all. With none, its default.
 * If its first axis has any length, the count says how long.
 */
typedef struct OpspecValues {
    const double* values;
    int64_t count;
} OpspecValues;

/** What an option or a param with no default holds until it is set. */
#define OPSPEC_UNSET INT64_MIN
#define OPSPEC_UNSET_REAL (-1.7976931348623157e308)

/** The size in bytes, or 0 for a value that is no dtype. */
static inline int64_t opspec_element_size(OpspecDtype dtype) {
    static const int64_t sizes[] = {1, 1, 2, 2, 4, 2, 2, 4, 8, 8, 1};
    return dtype >= OPSPEC_UINT8 && dtype <= OPSPEC_BOOL ? sizes[dtype] : 0;
}

static inline int opspec_rank(OpspecLayout layout) { return layout == OPSPEC_NHWC || layout == OPSPEC_NCHW ? 4 : 3; }

/** Describes contiguous memory. A layout with no N ignores `samples`. */
static inline OpspecTensor opspec_packed(void* data, int32_t device, OpspecDtype dtype, OpspecLayout layout,
                                         int64_t samples, int64_t height, int64_t width, int64_t channels) {
    const int is_planar = layout == OPSPEC_NCHW || layout == OPSPEC_CHW, rank = opspec_rank(layout);
    OpspecTensor tensor = {data, dtype, layout, device, {samples, 0, 0, 0}, {0, 0, 0, 0}};
    uint64_t stride = (uint64_t)opspec_element_size(dtype);
    tensor.shape[rank - 3] = is_planar ? channels : height;
    tensor.shape[rank - 2] = is_planar ? height : width;
    tensor.shape[rank - 1] = is_planar ? width : channels;
    for (int axis = rank - 1; axis >= 0; --axis) {
        tensor.strides[axis] = (int64_t)stride;
        stride *= (uint64_t)tensor.shape[axis];
    }
    return tensor;
}

/** How much memory a contiguous tensor takes. */
static inline size_t opspec_packed_bytes(const OpspecTensor* tensor) {
    return (size_t)tensor->shape[0] * (size_t)tensor->strides[0];
}

#endif

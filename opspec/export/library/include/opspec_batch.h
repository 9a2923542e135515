/** @file The types with which every library exported by opspec takes lists, and params for each sample or on a GPU. */
#ifndef OPSPEC_BATCH_H
#define OPSPEC_BATCH_H

#include "opspec_tensor.h"

/** As a count: the argument is one tensor, which may be a batch. */
#define OPSPEC_NOT_A_LIST (-1)

/** As a number of samples: the one value serves them all. */
#define OPSPEC_ALL_SAMPLES (-1)

/** A list of single images of any sizes, alike in layout, dtype and channels; or one tensor. */
typedef struct OpspecImages {
    const OpspecTensor* tensors;
    int64_t count;
} OpspecImages;

/**
 * A param's elements, contiguous and in row-major order: `samples` runs of them, or one for all samples.
 * On the host they may have any dtype, and are checked and copied. On a GPU they must have the dtype that the param's
 * comment names, are read when the kernels run, and are clamped to the param's bounds.
 * For a param whose first axis has any length, `samples` is that length, and all samples share the rows.
 */
typedef struct OpspecArray {
    const void* data; /**< NULL leaves the param to the params struct. */
    OpspecDtype dtype;
    int32_t device;
    int64_t samples;
} OpspecArray;

static inline OpspecImages opspec_list(const OpspecTensor* tensors, int64_t count) {
    const OpspecImages images = {tensors, count};
    return images;
}

static inline OpspecImages opspec_one(const OpspecTensor* tensor) { return opspec_list(tensor, OPSPEC_NOT_A_LIST); }

static inline OpspecArray opspec_array(const void* data, int32_t device, OpspecDtype dtype, int64_t samples) {
    const OpspecArray array = {data, dtype, device, samples};
    return array;
}

#endif

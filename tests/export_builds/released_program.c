/* A program written against the C API of release 0.1.0. released_program.txt holds what it printed then. */
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "OpCompositor.h"
#include "OpLetterbox.h"

enum { room = 4096, height = 6, width = 10 };

static unsigned char source[room], target[room];

static void show(const char* name, OpspecStatus status, const char* code) {
    unsigned sum = 0;
    for (int at = 0; at < room; ++at) sum = (sum * 31) + target[at];
    printf("%s: %d %s %08x\n", name, (int)status, status ? code : "-", sum);
    memset(target, 0, room);
}

static void letterbox(const char* name, OpspecTensor dst, OpspecTensor src, OpLetterboxParams params) {
    const OpspecStatus status = OpLetterbox_run(&dst, &src, &params, NULL);
    show(name, status, OpLetterbox_last_code());
}

static OpspecTensor bytes(void* data, OpspecLayout layout, int64_t samples, int64_t rows, int64_t columns,
                          int64_t channels) {
    return opspec_packed(data, OPSPEC_HOST, OPSPEC_UINT8, layout, samples, rows, columns, channels);
}

static void try_tensors(OpLetterboxParams params) {
    const OpspecTensor src = bytes(source, OPSPEC_HWC, 1, height, width, 3);
    const OpspecTensor dst = bytes(target, OPSPEC_HWC, 1, 8, 8, 3);
    const OpspecTensor batch = bytes(source, OPSPEC_NCHW, 2, height, width, 3);
    OpspecTensor other = src;
    letterbox("plain", dst, src, params);
    letterbox("one image into a batch of one", bytes(target, OPSPEC_NCHW, 1, 8, 8, 3), src, params);
    letterbox("planar to interleaved", bytes(target, OPSPEC_NHWC, 2, 8, 8, 3), batch, params);
    letterbox("a batch into one image", dst, batch, params);
    letterbox("no samples", bytes(NULL, OPSPEC_NHWC, 0, 8, 8, 3), bytes(NULL, OPSPEC_NHWC, 0, 6, 6, 3), params);
    letterbox("no pixels", dst, bytes(source, OPSPEC_HWC, 1, 0, width, 3), params);
    letterbox("two channels", dst, bytes(source, OPSPEC_HWC, 1, height, width, 2), params);
    letterbox("in place", bytes(source, OPSPEC_HWC, 1, 8, 8, 3), src, params);
    letterbox("no memory", bytes(NULL, OPSPEC_HWC, 1, 8, 8, 3), src, params);
    other.data = source + ((height - 1) * src.strides[0]);
    other.strides[0] = -src.strides[0];
    letterbox("upside down", dst, other, params);
    other.strides[0] = INT64_MIN;
    letterbox("a wild stride", dst, other, params);
    other = src, other.shape[1] = -1;
    letterbox("a negative size", dst, other, params);
    other = src, other.layout = 9;
    letterbox("no such layout", dst, other, params);
    other = src, other.dtype = 99;
    letterbox("no such dtype", dst, other, params);
    other = src, other.dtype = OPSPEC_UINT16;
    letterbox("misaligned", dst, other, params);
    other = src, other.device = -2;
    letterbox("no such device", dst, other, params);
    other = dst, other.layout = -1;
    letterbox("no such layout for dst", other, src, params);
}

static void try_params(OpLetterboxParams params) {
    const OpspecTensor src = bytes(source, OPSPEC_HWC, 1, height, width, 3);
    const OpspecTensor dst = bytes(target, OPSPEC_HWC, 1, 8, 8, 3);
    const double fill[] = {300, 2.5, -1, NAN};
    const OpspecValues fills[] = {{fill, 3}, {fill + 1, 1}, {fill, 2}, {fill + 1, 3}, {NULL, 3}, {fill, -1}};
    OpLetterboxReports reports;
    OpspecTensor described;
    OpLetterbox_report(&reports, &src, &params);
    printf("reports: %.17g %g %g\n", reports.scale, reports.top, reports.left);
    OpLetterbox_describe_output(&described, OPSPEC_NCHW, &src, &params);
    printf("described: %d %d %zu\n", (int)described.shape[1], (int)described.strides[1],
           opspec_packed_bytes(&described));
    letterbox("unset", dst, src, OpLetterbox_default_params());
    for (size_t index = 0; index < sizeof fills / sizeof *fills; ++index) {
        params.fill = fills[index];
        letterbox("a fill", dst, src, params);
    }
    params.fill = fills[0];
    params.height = INT64_MAX;
    letterbox("too high", dst, src, params);
}

static void push(const char* name, OpCompositorLatch* latch, const OpspecTensor* dst, const OpspecTensor* base,
                 const OpspecTensor* overlay) {
    const OpspecStatus status = OpCompositor_push(latch, dst, base, overlay, NULL);
    show(name, status, OpCompositor_last_code());
}

static void try_latch(void) {
    const OpspecTensor base = bytes(source, OPSPEC_HWC, 1, height, width, 4);
    const OpspecTensor overlay = bytes(source + 1000, OPSPEC_HWC, 1, height, width, 4);
    const OpspecTensor dst = bytes(target, OPSPEC_HWC, 1, height, width, 4);
    const OpspecTensor planar = bytes(target, OPSPEC_CHW, 1, height, width, 4);
    OpCompositorParams params = OpCompositor_default_params();
    OpCompositorLatch* latch = NULL;
    OpspecStatus status = OpCompositor_create_latch(&latch, 0, height, OPSPEC_HOST, OPSPEC_UINT8, 4, NULL);
    show("no width", status, OpCompositor_last_code());
    status = OpCompositor_create_latch(&latch, width, height, OPSPEC_HOST, OPSPEC_UINT8, 3, NULL);
    show("three channels", status, OpCompositor_last_code());
    params.compat = OP_COMPOSITOR_COMPAT_RIDGERUN;
    show("a latch", OpCompositor_create_latch(&latch, width, height, OPSPEC_HOST, OPSPEC_UINT8, 4, &params), "");
    push("passed through", latch, &dst, &base, NULL);
    push("passed to planes", latch, &planar, &base, NULL);
    push("nothing", latch, &dst, NULL, NULL);
    push("a planar frame", latch, NULL, NULL, &planar);
    push("no dst", latch, NULL, &base, &overlay);
    push("still passed through", latch, &dst, &base, NULL);
    push("latched", latch, NULL, NULL, &overlay);
    push("blended", latch, &dst, &base, NULL);
    push("blended to planes", latch, &planar, &base, NULL);
    push("no latch", NULL, &dst, &base, NULL);
    OpCompositor_destroy_latch(latch);
    OpCompositor_destroy_latch(NULL);
    show("released", OpCompositor_release_memory(), "");
}

int main(void) {
    OpLetterboxParams params = OpLetterbox_default_params();
    for (int at = 0; at < room; ++at) source[at] = (unsigned char)(((at * at * 7) + (at * 31)) % 251);
    printf("sizes: %zu %zu %zu %zu\n", sizeof(OpspecTensor), offsetof(OpspecTensor, strides), sizeof params,
           offsetof(OpLetterboxParams, fill));
    params.height = params.width = 8;
    try_tensors(params);
    try_params(params);
    try_latch();
    return 0;
}

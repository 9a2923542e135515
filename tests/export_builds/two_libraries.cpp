// What the generated test does not try: two libraries in one program, and the rules on memory.
#include <cstdio>
#include <numeric>
#include <thread>
#include <vector>

#include "OpFlip.hpp"
#include "OpInvert.hpp"

using opspec::OpFlip;
using opspec::OpInvert;

template <class Work> void show(const char* name, Work work) {
    try {
        work();
        std::printf("%s: done\n", name);
    } catch (const opspec::Error& error) {
        std::printf("%s: %d %s\n", name, error.status(), error.code().c_str());
    }
}

OpspecTensor grey(void* data, int64_t height, int64_t width) {
    return opspec_packed(data, OPSPEC_HOST, OPSPEC_UINT8, OPSPEC_HWC, 1, height, width, 1);
}

int main() {
    std::vector<uint8_t> pixels(8);
    std::iota(pixels.begin(), pixels.end(), 0);
    const OpspecTensor whole = grey(pixels.data(), 2, 4);
    OpspecTensor left = whole;
    left.shape[1] = 2;
    OpspecTensor right = left, middle = left, upside_down = left, on_gpu = left;
    right.data = &pixels[2];
    middle.data = &pixels[1];
    upside_down.data = &pixels[4];
    upside_down.strides[0] = -4;
    on_gpu.device = 0;

    show("in place", [&] { OpInvert::run(whole, whole); });
    show("a flip in place", [&] { OpFlip::run(whole, whole); });
    show("halves", [&] { OpFlip::run(right, upside_down); });
    show("overlapping halves", [&] { OpInvert::run(middle, left); });
    show("empty", [&] { OpInvert::run(grey(nullptr, 0, 4), grey(nullptr, 0, 4)); });
    show("an empty flip", [&] { OpFlip::run(grey(nullptr, 0, 4), grey(nullptr, 0, 4)); });
    show("no memory", [&] { OpInvert::run(whole, grey(nullptr, 2, 4)); });
    show("two places", [&] { OpInvert::run(on_gpu, left); });
    show("no CUDA", [&] { OpInvert::run(on_gpu, on_gpu); });
    show("a stream", [&] { OpInvert::run(left, left, {}, &pixels); });
    for (const int pixel : pixels) std::printf("%d ", pixel);

    std::vector<std::vector<uint8_t>> frames(3, std::vector<uint8_t>(1000 * 1000, 1));
    std::vector<std::thread> threads;
    for (auto& frame : frames) threads.emplace_back([image = grey(frame.data(), 1000, 1000)] { OpInvert::run(image, image); });
    for (auto& thread : threads) thread.join();
    for (auto& frame : frames) std::printf("%ld ", std::accumulate(frame.begin(), frame.end(), 0L));
}

// A tensor inside a larger block of poisoned memory, so that a stray write shows.
#pragma once

#include "compare.hpp"
#include "support.hpp"

constexpr unsigned char poison = 0x5A;

// Each leads to another kernel.
enum class View { packed, pitched, offset, strided };

class Placed {
public:
    // `pixels` holds one HWC image, which every sample gets.
    Placed(int32_t device, Form form, OpspecLayout layout, View view, const unsigned char* pixels = nullptr)
        : tensor(form.packed(device, layout, samples_)), form_(form), memory_(device, 1) {
        const int rank = opspec_rank(layout), rows = rank - 3 + is_planar(layout);
        const int64_t size = opspec_element_size(form.dtype);
        int64_t stride = view == View::strided ? 2 * size : size;
        for (int axis = rank - 1; axis >= 0; --axis) {
            if (axis == rows && view != View::packed) stride = (stride / 16 + 1) * 16;
            tensor.strides[axis] = stride;
            stride *= tensor.shape[axis];
        }
        start_ = margin_ + (view == View::offset ? size : 0);
        Bytes bytes(start_ + stride + margin_, poison);
        if (pixels) for_each_element([&](int64_t at, int64_t index) { std::memcpy(&bytes[at], pixels + index * size, size); });
        memory_ = Memory(device, bytes);
        tensor.data = memory_.data() + start_;
    }

    // Empty if every sample holds the image and nothing else was written; otherwise what is wrong.
    std::string difference(const unsigned char* pixels) const {
        Bytes bytes = memory_.read();
        const int64_t size = opspec_element_size(form_.dtype);
        std::string found;
        for_each_element([&](int64_t at, int64_t index) {
            const unsigned char* wanted = pixels + index * size;
            if (found.empty() && !is_same(&bytes[at], wanted, form_.dtype)) {
                found = "element " + std::to_string(index) + " is " + std::to_string(element_at(&bytes[at], form_.dtype)) +
                        ", not " + std::to_string(element_at(wanted, form_.dtype));
            }
            std::memset(&bytes[at], poison, size);
        });
        return found.empty() && bytes != Bytes(bytes.size(), poison) ? "it wrote outside the output" : found;
    }

    OpspecTensor tensor;

private:
    // Gives each element's place in the block, and its index in an HWC image.
    template <class Visit> void for_each_element(Visit visit) const {
        const int rank = opspec_rank(tensor.layout), planar = is_planar(tensor.layout);
        const int64_t* strides = tensor.strides;
        for (int64_t sample = 0; sample < (rank == 4 ? samples_ : 1); ++sample) {
            for (int64_t index = 0; index < form_.height * form_.width * form_.channels; ++index) {
                const int64_t channel = index % form_.channels, pixel = index / form_.channels;
                const int64_t at = sample * strides[0] + pixel / form_.width * strides[rank - 3 + planar] +
                                   pixel % form_.width * strides[rank - 2 + planar] + channel * strides[planar ? rank - 3 : rank - 1];
                visit(start_ + at, index);
            }
        }
    }

    static constexpr int64_t samples_ = @test_samples@, margin_ = 256;
    Form form_;
    Memory memory_;
    int64_t start_ = 0;
};

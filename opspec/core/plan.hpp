// An operator at one cell, as opspec/plan/encoding.py writes it. Nothing in the core knows more about an operator.
#pragma once

#include <optional>

#include "code.hpp"

namespace opspec_core {

// None if its code is empty.
struct Refusal {
    std::string code, message;

    void raise() const {
        if (!code.empty()) refuse(code, message);
    }
};

// Places among the results of a Plan's `sizes`.
struct Size {
    uint32_t height, width;
};

constexpr int64_t fewest_open_channels = 5;  // that a Plan for any number of them takes

struct Buffer {
    std::string name;
    const Dtype* dtype;
    int64_t channels;  // 0 for as many as the first input has
    bool follows_layout, is_param;
    bool is_read, is_measured;  // an input that is only taken from has any number of images
    bool is_band;               // a GPU's blocks keep it in shared memory
    Size size;
    size_t writers = 0;
};

struct Param {
    std::string name;
    bool takes_whole_numbers, is_bounded_as_float32, is_seed;
    bool has_any_rows;  // then it has a buffer, and its shape here is that of one row
    const Dtype* dtype;
    std::vector<int64_t> shape;
    int64_t elements;
    Number low, high;
    std::vector<Word> fallback;  // its default: no elements, one or all
    std::optional<uint32_t> buffer;
};

// Each is a place among the inputs, then the params, the takes, and the sample's own place in the batch.
using Arguments = std::vector<uint32_t>;

// A view in which each sample has the image at its index. Views follow the outputs among the buffers.
struct Take {
    uint32_t source;
    bool is_on_device;  // then the kernels find the index
    Code code;          // its results are the index, and an intermediate source's height and width
    Size size;
};

struct Check {
    uint32_t condition;
    Refusal refusal;
    Arguments arguments;
};

struct Stage {
    std::vector<uint32_t> buffers;  // those read, then those written
    size_t written;
    Size size;
    Arguments arguments;
    uint32_t when;  // whether it runs for a sample
    bool starts_from_zero, can_flatten, is_worth_tiling;
    bool is_settled_on_device;  // its kernel first completes its own records, from params in memory
};

struct Report {
    std::string name;
    std::vector<uint32_t> values;  // places among the results of `reported`
    std::vector<bool> are_floats;
    Arguments arguments;
};

struct Plan {
    explicit Plan(std::string_view bytes);

    bool is_output(size_t buffer) const { return input_count <= buffer && buffer < input_count + output_count; }
    size_t first_take() const { return input_count + output_count; }
    bool is_take(size_t buffer) const { return first_take() <= buffer && buffer < first_take() + take_count; }
    ScopeLimits limits(size_t launch_buffers) const;

    std::array<Refusal, 4> array_refusals, list_refusals;  // of the first input, by its layout
    Refusal refusal_of_any_list;
    bool keeps_size, works_in_place;
    int64_t max_tiled_side, max_tiled_area;
    size_t input_count, output_count, take_count;
    std::vector<Param> params;
    std::vector<Arguments> seeds;  // what each depends on: if that differs between samples, they all have the place 0
    std::vector<Take> takes;
    Code sizes, reported;
    std::vector<uint32_t> shared;  // the results of `sizes` that kernels' prologues read
    std::vector<Buffer> buffers;   // the inputs, the outputs, the takes, then the rest
    std::vector<Check> checks;
    std::vector<Stage> stages;
    std::vector<Report> reports;
};

enum class Target : uint8_t { gpu, cpu };
enum class Addressing : uint8_t { aligned, unaligned, general, bytewise };

// Which of a stage's kernels. `planar` has a '1' or a '0' for each of the stage's buffers.
struct Variant {
    size_t stage;
    Target target;
    Addressing addressing;
    bool per_sample;
    std::string planar;

    bool operator==(const Variant& other) const {
        return stage == other.stage && target == other.target && addressing == other.addressing &&
               per_sample == other.per_sample && planar == other.planar;
    }
};

// What a kernel asks of its launch.
struct Kernel {
    struct Alignment {
        int64_t bytes;
        bool whole_rows;
    };

    // A value in the record: one of the prologue's results, or all the elements of a param.
    struct Field {
        const Dtype* dtype;
        int64_t offset;
        uint32_t source;
    };

    Kernel(std::string_view bytes, const Plan& plan);

    Variant variant;
    uint32_t threads;
    bool has_records_in_memory;
    int64_t record_size;
    std::vector<Alignment> alignments;  // for each of the stage's buffers
    Code prologue;                      // its first result is the number of blocks
    std::vector<Field> values, tables;
};

}  // namespace opspec_core

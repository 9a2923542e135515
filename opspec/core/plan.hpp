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

struct Buffer {
    std::string name;
    const Dtype* dtype;
    int64_t channels;
    bool follows_layout, is_param;
    Size size;
};

struct Param {
    std::string name;
    bool takes_whole_numbers, is_bounded_as_float32;
    const Dtype* dtype;
    std::vector<int64_t> shape;
    int64_t elements;
    Number low, high;
    std::vector<Word> fallback;  // its default: no elements, one or all
    std::optional<uint32_t> buffer;
};

// Each is an input's place, or the number of inputs plus a param's place.
using Arguments = std::vector<uint32_t>;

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
    bool starts_from_zero, can_flatten, is_worth_tiling;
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
    ScopeLimits limits(size_t launch_buffers) const;

    std::array<Refusal, 4> array_refusals, list_refusals;  // of the first input, by its layout
    Refusal refusal_of_any_list;
    bool keeps_size, works_in_place;
    int64_t max_tiled_side, max_tiled_area;
    size_t input_count, output_count;
    std::vector<Param> params;
    Code sizes, reported;
    std::vector<Buffer> buffers;  // the inputs, the outputs, then the rest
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

// Code for a small register machine, which computes a call's checks, sizes and records for all samples at once.
#pragma once

#include <vector>

#include "images.hpp"
#include "operations.hpp"
#include "reader.hpp"

namespace opspec_core {

// A host param's elements in its own dtype. Given for each sample, it has a run of `count` words for each element.
struct ParamValues {
    const Word* words = nullptr;  // null if the param is in memory
    int64_t elements = 0, count = no_count;

    Column element(int64_t index) const {
        if (!words) return {};
        return count == no_count ? Column::of(words[index]) : Column{words + index * count};
    }
};

// What code can read. Only a kernel's prologue has a launch, and values that the Plan's sizes have computed.
struct Scope {
    Span<const Images> inputs;  // by their place among the Plan's buffers
    Span<const ParamValues> params;
    Span<const Column> places;  // of each sample in the batch, as a seed sees it
    int64_t batch = 1, samples = 1;
    Span<const Column> shared;
    Span<const Images> launch_buffers;
    Column launch_height, launch_width;
    const int64_t* chosen = nullptr;  // which samples of the batch these are, unless they are the first few

    int64_t in_batch(int64_t sample) const { return chosen ? chosen[sample] : sample; }
    Column of_samples(Column column, Arena& arena) const {
        return chosen ? gathered(column, Column{chosen}, samples, arena) : column;
    }
};

// How much of each there is for code to name.
struct ScopeLimits {
    size_t inputs, places, shared, launch_buffers;
    std::vector<int64_t> param_elements;
};

class Code {
public:
    Code() = default;
    Code(Reader& reader, const ScopeLimits& limits);

    size_t result_count() const { return results_.size(); }

    // What is the same for every sample is computed once.
    Span<const Column> run(const Scope& scope, Arena& arena) const;

private:
    enum class Source : uint8_t {
        height,
        width,
        channels,
        rows,
        count,
        place,
        shared,
        row_stride,
        pixel_stride,
        channel_stride,
        step,
        offset,
        launch_height,
        launch_width,
        launch_samples,
        batch,
        param
    };

    struct Input {
        Source source;
        uint32_t target, owner, element;
    };

    enum class Form : uint8_t {
        arithmetic,
        pick,       // (index, *items)
        rank,       // (*items): the one at place `number` when they are sorted
        real_rank,  // likewise
        element,    // (index, first element) of the param `number`
        loop,       // (begin, end, initial, counter, next): the following `number` instructions are its body
    };

    struct Instruction {
        Word (*on_words)(Word, Word, Word);
        uint32_t target, a, b, c, number;
        Form form;
        const Operation* operation;
        std::vector<uint32_t> operands;  // a loop's are followed by those of its body

        size_t length() const { return form == Form::loop ? 1 + number : 1; }
    };

    class Machine;

    Input read_input(Reader& reader, const ScopeLimits& limits) const;
    Instruction read_instruction(Reader& reader, const ScopeLimits& limits) const;
    void close_loops();

    std::vector<Word> registers_;  // as they start, with the constants in place
    std::vector<Input> inputs_;
    std::vector<Instruction> instructions_;
    std::vector<uint32_t> results_;
    std::vector<uint32_t> last_readers_;  // of each register, by their place among the instructions outside loops
};

}  // namespace opspec_core

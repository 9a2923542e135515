// Reading code from a Plan's bytes. machine.cpp runs it.
#include "code.hpp"

#include <algorithm>

namespace opspec_core {
namespace {

template <size_t count> size_t place_among(const std::array<std::string_view, count>& names, std::string_view name) {
    const auto found = std::find(names.begin(), names.end(), name);
    Reader::expect(found != names.end(), "a name in its code is unknown");
    return found - names.begin();
}

}  // namespace

Code::Code(Reader& reader, const ScopeLimits& limits) {
    registers_ = reader.list([&] { return reader.word(); });
    inputs_ = reader.list([&] { return read_input(reader, limits); });
    instructions_ = reader.list([&] { return read_instruction(reader, limits); });
    results_ = reader.indices(registers_.size());
    close_loops();

    std::vector<bool> is_written(registers_.size());
    const auto write = [&](uint32_t target) {
        Reader::expect(!is_written[target], "a register is written twice");
        is_written[target] = true;
    };
    for (const Input& input : inputs_) write(input.target);
    for (const Instruction& instruction : instructions_) write(instruction.target);

    last_readers_.resize(registers_.size());
    for (uint32_t place = 0; place < instructions_.size(); place += instructions_[place].length()) {
        for (const uint32_t operand : instructions_[place].operands) last_readers_[operand] = place;
    }
}

Code::Input Code::read_input(Reader& reader, const ScopeLimits& limits) const {
    constexpr std::array<std::string_view, 17> sources{
        "height",        "width",        "channels",       "rows",           "count", "place",
        "shared",        "row_stride",   "pixel_stride",   "channel_stride", "step",  "offset",
        "launch_height", "launch_width", "launch_samples", "batch",          "param"};
    Input input{static_cast<Source>(place_among(sources, reader.text())), reader.index(registers_.size()), 0, 0};
    if (input.source == Source::param) {
        input.owner = reader.index(limits.param_elements.size());
        input.element = reader.index(limits.param_elements[input.owner]);
    } else if (input.source == Source::place || input.source == Source::shared) {
        input.owner = reader.index(input.source == Source::place ? limits.places : limits.shared);
    } else if (input.source < Source::launch_height) {
        input.owner = reader.index(input.source <= Source::count ? limits.inputs : limits.launch_buffers);
    }
    return input;
}

Code::Instruction Code::read_instruction(Reader& reader, const ScopeLimits& limits) const {
    constexpr std::array<std::string_view, 5> special_forms{"pick", "rank", "real_rank", "element", "loop"};
    const std::string name = reader.text();
    Instruction made{};
    made.operation = operation_named(name);
    made.form = made.operation ? Form::arithmetic : static_cast<Form>(1 + place_among(special_forms, name));
    made.target = reader.index(registers_.size());
    made.number = reader.index(max_size);
    made.operands = reader.indices(registers_.size());

    const size_t count = made.operands.size();
    const auto is_well_formed = [&] {
        switch (made.form) {
            case Form::arithmetic:
                return count == made.operation->operands;
            case Form::pick:
                return count >= 2;
            case Form::element:
                return count == 2 && made.number < limits.param_elements.size();
            case Form::loop:
                return count == 5;
            default:
                return made.number < count;
        }
    };
    Reader::expect(is_well_formed(), "an instruction has the wrong operands");
    made.on_words = made.operation ? made.operation->on_words : nullptr;
    made.a = made.operands[0];
    made.b = made.operands[std::min<size_t>(1, count - 1)];
    made.c = made.operands[std::min<size_t>(2, count - 1)];
    return made;
}

void Code::close_loops() {
    for (size_t place = 0; place < instructions_.size(); ++place) {
        Instruction& loop = instructions_[place];
        const size_t end = place + loop.length();
        Reader::expect(end <= instructions_.size(), "a loop has no end");
        for (size_t inner = place + 1; inner < end; ++inner) {
            const std::vector<uint32_t>& operands = instructions_[inner].operands;
            Reader::expect(inner + instructions_[inner].length() <= end, "two loops cross");
            loop.operands.insert(loop.operands.end(), operands.begin(), operands.end());
        }
    }
}

}  // namespace opspec_core

// Running code: first whatever all samples share, then the rest, an instruction at a time over a stretch of samples.
#include <algorithm>

#include "code.hpp"

namespace opspec_core {

class Code::Machine {
public:
    Machine(const Code& code, const Scope& scope, Arena& arena)
        : code_(code), scope_(scope), arena_(arena), words_(arena.uninitialised<Word>(code.registers_.size())) {
        std::copy(code.registers_.begin(), code.registers_.end(), words_.begin());
    }

    Span<const Column> run() {
        for (const Input& input : code_.inputs_) load(input.target, scope_.of_samples(column_of(input), arena_));
        const Instruction* const first = code_.instructions_.data();
        if (lanes_.empty()) {
            run_on_words(first, first + code_.instructions_.size());
        } else {
            run_on_samples(run_what_is_shared());
        }
        const Span<Column> results = arena_.uninitialised<Column>(code_.results_.size());
        for (size_t place = 0; place < results.size(); ++place) results[place] = column(code_.results_[place]);
        return results;
    }

private:
    static constexpr int64_t stretch = 256;  // few enough samples that their registers stay in the cache

    // Where a register that varies has its words: for all samples if it is an input or a result, else for a stretch.
    struct Lanes {
        const Word* input;
        Word* computed;
        bool has_all, varies, is_given_up;
    };

    Column column_of(const Input& input) const {
        switch (input.source) {
            case Source::rows:
                return Column::of(scope_.inputs[input.owner].rows);
            case Source::height:
                return scope_.inputs[input.owner].height;
            case Source::width:
                return scope_.inputs[input.owner].width;
            case Source::channels:
                return Column::of(scope_.inputs[input.owner].channels);
            case Source::count:
                return Column::of(scope_.inputs[input.owner].image_count());
            case Source::place:
                return scope_.places[input.owner];
            case Source::shared:
                return scope_.shared[input.owner];
            case Source::batch:
                return Column::of(scope_.batch);
            case Source::row_stride:
                return scope_.launch_buffers[input.owner].row_stride;
            case Source::pixel_stride:
                return scope_.launch_buffers[input.owner].pixel_stride;
            case Source::channel_stride:
                return scope_.launch_buffers[input.owner].channel_stride;
            case Source::step:
                return Column::of(scope_.launch_buffers[input.owner].step);
            case Source::offset:
                return starts_of(scope_.launch_buffers[input.owner]);
            case Source::launch_height:
                return scope_.launch_height;
            case Source::launch_width:
                return scope_.launch_width;
            case Source::launch_samples:
                return Column::of(scope_.samples);
            default:
                return scope_.params[input.owner].element(input.element);
        }
    }

    Column starts_of(const Images& images) const {
        if (images.is_listed() || !images.step) return images.offset;
        const Span<Word> starts = arena_.uninitialised<Word>(scope_.batch);
        for (int64_t sample = 0; sample < scope_.batch; ++sample) starts[sample] = images.start(sample);
        return {starts.data()};
    }

    void load(uint32_t target, Column column) {
        words_[target] = column.value;
        if (!column.varies()) return;
        if (lanes_.empty()) lanes_ = arena_.make<Lanes>(words_.size());
        lanes_[target] = {column.each, nullptr, true, true, false};
    }

    // From the first sample of the stretch.
    Column column(uint32_t place, int64_t first = 0) const {
        if (lanes_.empty() || !lanes_[place].varies) return Column::of(words_[place]);
        const Lanes& lanes = lanes_[place];
        return {(lanes.input ? lanes.input : lanes.computed) + (lanes.has_all ? first : 0)};
    }

    bool varies(const Instruction& step) const {
        const auto is_varying = [&](uint32_t operand) { return lanes_[operand].varies; };
        if (step.operation) return is_varying(step.a) || is_varying(step.b) || is_varying(step.c);
        return std::any_of(step.operands.begin(), step.operands.end(), is_varying);
    }

    // Returns the instructions that are left.
    Span<const Instruction*> run_what_is_shared() {
        const auto left = arena_.uninitialised<const Instruction*>(code_.instructions_.size());
        const auto spare = arena_.uninitialised<Word*>(left.size());  // words that no later instruction reads
        size_t count = 0, spare_count = 0;
        for (const uint32_t result : code_.results_) lanes_[result].has_all = true;
        for (size_t place = 0; place < left.size(); place += code_.instructions_[place].length()) {
            const Instruction& instruction = code_.instructions_[place];
            if (!varies(instruction)) {
                words_[instruction.target] = compute(instruction);
                continue;
            }
            Lanes& lanes = lanes_[instruction.target];
            const int64_t length = lanes.has_all ? scope_.samples : std::min(scope_.samples, stretch);
            const bool takes_spare = spare_count && !lanes.has_all;
            lanes.computed = takes_spare ? spare[--spare_count] : arena_.uninitialised<Word>(length).data();
            left[count++] = &instruction;
            for (const uint32_t operand : instruction.operands) {
                Lanes& read = lanes_[operand];
                if (!read.varies || read.has_all || code_.last_readers_[operand] != place) continue;
                if (!std::exchange(read.is_given_up, true)) spare[spare_count++] = read.computed;
            }
            lanes.varies = true;
        }
        return left.part(0, count);
    }

    void run_on_samples(Span<const Instruction*> instructions) {
        for (int64_t first = 0; first < scope_.samples; first += stretch) {
            const int64_t count = std::min(stretch, scope_.samples - first);
            for (const Instruction* instruction : instructions) {
                const Lanes& target = lanes_[instruction->target];
                Word* const results = target.computed + (target.has_all ? first : 0);
                if (!instruction->operation) {
                    run_sample_by_sample(*instruction, results, first, count);
                    continue;
                }
                const std::array operands{column(instruction->a, first), column(instruction->b, first),
                                          column(instruction->c, first)};
                instruction->operation->on_columns(results, count, operands.data());
            }
        }
    }

    void run_sample_by_sample(const Instruction& instruction, Word* results, int64_t first, int64_t count) {
        varying_operands_.clear();
        for (const uint32_t operand : instruction.operands) {
            if (lanes_[operand].varies && operand != instruction.target) varying_operands_.push_back(operand);
        }
        for (int64_t lane = 0; lane < count; ++lane) {
            for (const uint32_t operand : varying_operands_) words_[operand] = column(operand, first)[lane];
            sample_ = first + lane;
            results[lane] = compute(instruction);
        }
    }

    void run_on_words(const Instruction* first, const Instruction* end) {
        for (; first < end; first += first->length()) words_[first->target] = compute(*first);
    }

    Word compute(const Instruction& step) {
        return step.on_words ? step.on_words(words_[step.a], words_[step.b], words_[step.c]) : compute_special(step);
    }

    Word compute_special(const Instruction& step) {
        const auto index_below = [&](size_t count) {
            return std::clamp<Word>(words_[step.a], 0, static_cast<Word>(count) - 1);
        };
        switch (step.form) {
            case Form::pick:
                return words_[step.operands[1 + index_below(step.operands.size() - 1)]];
            case Form::element: {
                const ParamValues& param = scope_.params[step.number];
                const Column element = param.element(index_below(param.elements));
                return sample_ < scope_.samples ? element[scope_.in_batch(sample_)] : element.value;
            }
            case Form::loop:
                return loop(step);
            default:
                return rank(step);
        }
    }

    Word loop(const Instruction& step) {
        const uint32_t counter = step.operands[3], next = step.operands[4];
        words_[step.target] = words_[step.c];
        for (Word turn = words_[step.a], end = words_[step.b]; turn < end; ++turn) {
            words_[counter] = turn;
            run_on_words(&step + 1, &step + step.length());
            words_[step.target] = words_[next];
        }
        return words_[step.target];
    }

    Word rank(const Instruction& step) {
        ranked_.clear();
        for (const uint32_t operand : step.operands) ranked_.push_back(words_[operand]);
        const auto is_before = [&](Word a, Word b) {
            return step.form == Form::real_rank ? sorts_before(to_real(a), to_real(b)) : a < b;
        };
        std::nth_element(ranked_.begin(), ranked_.begin() + step.number, ranked_.end(), is_before);
        return ranked_[step.number];
    }

    const Code& code_;
    const Scope& scope_;
    Arena& arena_;
    Span<Word> words_;
    Span<Lanes> lanes_;  // empty if no input varies
    int64_t sample_ = 0;
    std::vector<uint32_t> varying_operands_;
    std::vector<Word> ranked_;
};

Span<const Column> Code::run(const Scope& scope, Arena& arena) const { return Machine(*this, scope, arena).run(); }

}  // namespace opspec_core

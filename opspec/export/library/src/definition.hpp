// The operator: its names, and its cells, whose Plans are read on first use.
#pragma once

#include <deque>
#include <mutex>

#include "cell.hpp"
#include "core/launches.hpp"

namespace opspec_core::exported {

struct Input {
    const char* name;
    bool is_latched, has_any_size;
};

struct Option {
    const char* name;
    std::vector<int64_t> values;
    const char* listed;
};

// A member of the reports struct.
struct Reported {
    const char* name;
    size_t length;
};

class LoadedPlan : public Kernels {
public:
    explicit LoadedPlan(const BuiltPlan& built);

    const Plan& plan() const { return plan_; }
    const Kernel* find(const Variant& variant) override;
    void* function(const Kernel& kernel, int32_t device) override;

private:
    const BuiltPlan& built_;
    Plan plan_;
    std::vector<Kernel> kernels_;
};

class LoadedCell {
public:
    explicit LoadedCell(const Cell* cell) : cell(*cell) {}

    LoadedPlan& plan(bool with_device_params);

    const Cell& cell;

private:
    std::mutex lock_;
    std::array<std::optional<LoadedPlan>, 2> plans_;
};

struct Definition {
    const char* name;
    std::vector<Input> inputs;
    std::vector<Option> options;
    std::vector<Reported> reports;
    void (*check_support)(OpspecDtype dtype, int64_t channels, OpspecLayout layout);
    std::deque<LoadedCell> cells;

    void check_options(const std::vector<int64_t>& chosen) const;
    LoadedCell& cell_for(OpspecDtype dtype, int64_t channels, OpspecLayout layout, const std::vector<int64_t>& chosen);
};

inline std::deque<LoadedCell> loaded(std::initializer_list<const Cell*> cells) { return {cells.begin(), cells.end()}; }

}  // namespace opspec_core::exported

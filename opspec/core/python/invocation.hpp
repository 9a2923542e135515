// One call from Python, from its arguments to its results.
#pragma once

#include "../float_mode.hpp"
#include "../queue.hpp"
#include "chain.hpp"
#include "operands.hpp"

namespace opspec_core::python {

// Its steps are taken in the order in which they are declared.
class Invocation : Immovable {
public:
    // `stream` is the caller's, or None.
    Invocation(Chain& chain, PyObject* bound, PyObject* images, PyObject* arguments, PyObject* stream);

    Arena& arena() { return arena_; }
    Operands& operands() { return operands_; }

    // With `are_optional`, None stands for an input that is not given.
    Span<const Operand> read_inputs(bool are_optional = false);

    // Checks all but the outputs.
    const Call& check(Span<const Operand> inputs);
    PyObject* plan_object() const { return compiled_->object(); }

    // `dst` has the form that a call returns. A call that has none takes `allocate_outputs` instead.
    void read_outputs(PyObject* dst);

    // Null on the host.
    const Queue* enter(int32_t device);

    Ref allocate_outputs();
    const Launches& plan();

    // Loads the kernels and reserves the workspace. After it, nothing can be refused.
    void prepare();

    // `run` belongs inside `work`, which has the interpreter's lock only if the evaluator needs it.
    void execute(const std::function<void()>& work);
    void run();

    // What the caller gets for an array that was allocated for it.
    Ref hand_over(Ref result);

private:
    enum class Backend : uint8_t { cuda, emulated, cpu, numpy };

    void check_as(const Images& source, const Request& request);
    void check_empty_list(const Request& request);
    static std::optional<Backend> named_backend(PyObject* name);
    Backend choose_backend();
    void evaluate() const;

    DefaultFloatMode float_mode_;
    Arena arena_;
    Chain& chain_;
    PyObject* stream_;
    Chain::Values values_;
    Operands operands_;
    bool has_arrays_ = true;
    CompiledPlan* compiled_ = nullptr;
    std::optional<Call> call_;
    Backend backend_ = Backend::cuda;
    std::optional<Queue> queue_;
    Launches launches_;
    std::vector<Ref> dst_entries_;  // which another thread could take out of their dict
    Ref workspace_owner_;
    Array workspace_;
    int64_t threads_ = 1;
};

// A column as bytes: a word for each sample, or as an int.
Ref to_python(Column column, int64_t samples);

}  // namespace opspec_core::python

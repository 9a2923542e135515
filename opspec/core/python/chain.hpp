// An operator or a chain of them: the names that it takes, and its Plans. This is the one cache of a call.
#pragma once

#include <deque>
#include <map>

#include "../launches.hpp"
#include "object.hpp"

namespace opspec_core::python {

// A Plan, and those of its kernels that Python has written and loaded so far.
class CompiledPlan : public Kernels {
public:
    // See `Compiler` in opspec/api/compiler.py.
    CompiledPlan(PyObject* compiler, PyObject* object, std::string_view bytes);

    const Plan& plan() const { return plan_; }
    PyObject* object() const { return object_; }
    bool gives_tuple() const { return gives_tuple_; }
    PyObject* keys() const { return keys_; }  // of the dict that a call returns, or None
    static PyObject* object_of(const Kernel& kernel) { return static_cast<const Written&>(kernel).object; }

    const Kernel* find(const Variant& variant) override;
    void* function(const Kernel& kernel, int32_t device) override;

    bool has_host_compiler();

private:
    struct Written : Kernel {
        using Kernel::Kernel;

        Ref object;
        mutable std::vector<std::pair<int32_t, void*>> functions;  // by device
    };

    Ref compiler_, object_, keys_;
    bool gives_tuple_;
    Plan plan_;
    std::vector<std::vector<std::unique_ptr<Written>>> kernels_;  // by stage
    bool has_host_compiler_ = false;
};

// The interpreter's lock guards it. Python may run other threads while it compiles, so nothing is ever removed.
class Chain : Immovable {
public:
    static constexpr const char* capsule_name = "opspec.Chain";

    struct Name {
        std::string text, kind;
        bool is_required;
    };

    // A call's values in the order of the slots: inputs, params, options, and the call's own keywords.
    struct Values {
        Span<PyObject*> inputs, params, options;
        PyObject *layout, *out_layout, *backend;
    };

    // See `Signature` in opspec/api/signature.py.
    Chain(PyObject* compiler, PyObject* signature);

    PyObject* compiler() const { return compiler_; }
    const std::vector<Name>& inputs() const { return inputs_; }
    const std::vector<Name>& params() const { return params_; }

    // What is not given is null. `bound` has a dict for each step, and `arguments` those of the call.
    Values bind(PyObject* bound, PyObject* images, PyObject* arguments, Arena& arena) const;

    // Kept by what changes code alone: the target, the pixel type, the options, and which params are in memory.
    CompiledPlan& plan_for(const Values& values, const Images& source, const Request& request, Target target,
                           Arena& arena);

private:
    struct Option {
        Ref places;  // by each way that a value has been spelt
        int64_t fallback;
    };

    int64_t chosen(size_t option, PyObject* value) const;
    std::unique_ptr<CompiledPlan> compile(Span<const int64_t> options, Span<const Images> open_inputs,
                                          const Images& source, const Request& request, Target target) const;

    Ref compiler_, slots_;
    std::vector<Ref> slots_of_steps_;
    std::vector<Name> inputs_, params_;
    std::vector<Option> options_;
    std::vector<int64_t> open_inputs_;  // the later ones that may be of any pixel type
    std::map<std::string, std::unique_ptr<CompiledPlan>, std::less<>> plans_;
};

}  // namespace opspec_core::python

// The functions of `opspec.core._native`. opspec/core/_native.pyi says what each takes and returns.
#include "../host.hpp"
#include "../latch.hpp"
#include "invocation.hpp"

namespace opspec_core::python {
namespace {

using Arguments = PyObject* const*;

struct OwnedLatch : Latch {
    static constexpr const char* capsule_name = "opspec.Latch";

    using Latch::Latch;
};

// The first four arguments of every function that takes a call.
Invocation invocation_of(Arguments given, PyObject* stream) {
    return {unwrap<Chain>(given[0]), given[1], given[2], given[3], stream};
}

Ref make_chain(Arguments given) { return wrap(std::make_unique<Chain>(given[0], given[1])); }

Ref run_call(Arguments given) {
    PyObject* const dst = given[4];
    Invocation invocation = invocation_of(given, given[5]);
    const Call& call = invocation.check(invocation.read_inputs());
    if (dst != Py_None) invocation.read_outputs(dst);
    const Queue* const queue = invocation.enter(call.device());
    Ref outputs = dst == Py_None ? invocation.allocate_outputs() : Ref::borrow(dst);
    invocation.prepare();
    const auto run = [&] { invocation.run(); };
    invocation.execute([&] { return queue ? queue->in_order(run) : run(); });
    return dst == Py_None ? invocation.hand_over(std::move(outputs)) : outputs;
}

Ref check_call(Arguments given) {
    Invocation invocation = invocation_of(given, Py_None);
    const Span<const Result> results = invocation.check(invocation.read_inputs()).results();
    const auto describe = [&](size_t place) {
        const Result& result = results[place];
        const auto shape = [&](size_t index) { return to_python(result.shape(static_cast<int64_t>(index))); };
        return tuple(name_of(result.axes), tuple_of(result.array_count(), shape), result.is_list);
    };
    return tuple(invocation.plan_object(), tuple_of(results.size(), describe));
}

Ref report_call(Arguments given) {
    Invocation invocation = invocation_of(given, Py_None);
    const Call& call = invocation.check(invocation.read_inputs());
    const Span<const Column> values = call.reports();
    std::vector<Column> in_order;
    for (const Report& report : call.plan().reports) {
        for (const uint32_t place : report.values) in_order.push_back(values[place]);
    }
    const auto column = [&](size_t place) { return to_python(in_order[place], call.samples()); };
    const Ref columns = tuple_of(in_order.size(), column);
    return call_method(unwrap<Chain>(given[0]).compiler(), "reports", invocation.plan_object(), columns);
}

Ref list_launches(Arguments given) {
    Invocation invocation = invocation_of(given, Py_None);
    const Call& call = invocation.check(invocation.read_inputs());
    if (given[4] != Py_None) invocation.read_outputs(given[4]);
    invocation.enter(call.device());
    const Ref kept = given[4] == Py_None ? invocation.allocate_outputs() : Ref();
    const Span<Launch> items = invocation.plan().items;
    return tuple_of(items.size(), [&](size_t place) { return CompiledPlan::object_of(*items[place].kernel); });
}

Ref make_latch(Arguments given) {
    std::vector<Latch::Input> inputs;
    for (size_t index = 0; index < length(given[3]); ++index) {
        PyObject* const input = item(given[3], index);
        inputs.push_back({std::string(to_view(item(input, 0))), dtype_of(item(input, 1)), to_integer(item(input, 2)),
                          item(input, 3) == Py_True, item(input, 4) == Py_True});
    }
    const auto device = static_cast<int32_t>(to_integer(given[2]));
    return wrap(std::make_unique<OwnedLatch>(to_integer(given[0]), to_integer(given[1]), device, inputs));
}

Ref wait_for_latch(Arguments given) {
    const Latch& latch = unwrap<OwnedLatch>(given[0]);
    without_lock([&] { latch.wait(); });
    return to_python(Py_None);
}

Ref push(Arguments given) {
    Latch& latch = unwrap<OwnedLatch>(given[4]);
    Invocation invocation = invocation_of(given, given[5]);
    const Span<const Operand> frames = invocation.read_inputs(true);
    latch.check(frames);
    const bool has_result = !frames[0].arrays.empty();
    if (has_result) invocation.check(latch.inputs(frames, invocation.arena()));
    const Queue* const queue = invocation.enter(latch.device());
    Latch::check_queue(queue);
    Ref result;
    Array passed;
    if (has_result && latch.is_ready(frames)) {
        result = invocation.allocate_outputs();
        invocation.prepare();
    } else if (has_result) {
        result = invocation.operands().allocate(latch.form(0).shape, *latch.form(0).dtype, latch.device(), passed);
    }
    invocation.execute([&] { latch.push(frames, queue, passed.data, [&] { invocation.run(); }); });
    return has_result ? invocation.hand_over(std::move(result)) : to_python(Py_None);
}

Ref record_finish(Arguments given) { return Finish::of(to_address(given[0])); }

Ref has_finished(Arguments given) {
    const BesideCaptures guard;
    return to_python(unwrap<Finish>(given[0]).event.has_passed());
}

Ref wait_for_finish(Arguments given) {
    const Event& event = unwrap<Finish>(given[0]).event;
    const BesideCaptures guard;
    without_lock([&] { event.wait(); });
    return to_python(Py_None);
}

Ref is_stream_capturing(Arguments given) {
    const OnDevice current(static_cast<int32_t>(to_integer(given[0])));
    return to_python(is_capturing(to_address(given[1])));
}

Ref with_default_floats(Arguments given) {
    const DefaultFloatMode mode;
    return call(given[0]);
}

Ref compute(Arguments given) {
    const Operation* const operation = operation_named(to_view(given[0]));
    if (!operation || operation->operands != length(given[1])) fail(Status::failed, "there is no such operation");
    const size_t count = to_bytes(item(given[1], 0)).size() / sizeof(Word);
    std::vector<Word> words((operation->operands + 1) * count);
    std::array<Column, 3> operands;
    for (size_t place = 0; place < operation->operands && count; ++place) {
        const std::string_view bytes = to_bytes(item(given[1], place));
        if (bytes.size() != count * sizeof(Word)) fail(Status::failed, "the operands differ in length");
        operands[place].each = static_cast<Word*>(std::memcpy(&words[(place + 1) * count], bytes.data(), bytes.size()));
    }
    const DefaultFloatMode mode;
    operation->on_columns(words.data(), static_cast<int64_t>(count), operands.data());
    return Ref::own(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(words.data()),
                                              static_cast<Py_ssize_t>(count * sizeof(Word))));
}

Ref take_hooks(Arguments given) {
    set_hooks(given[0]);
    return to_python(Py_None);
}

Ref take_driver(Arguments given) {
    use_driver([&](std::string_view name) { return to_address(call(given[0], name)); });
    return to_python(Py_None);
}

Ref count_launches(Arguments /*unused*/) { return to_python(launches_made.load()); }

Ref count_threads(Arguments /*unused*/) { return to_python(thread_count()); }

template <Ref (*function)(Arguments), Py_ssize_t wanted>
PyObject* entry(PyObject* /*module*/, Arguments given, Py_ssize_t count) {
    if (count != wanted) return PyErr_Format(PyExc_TypeError, "it takes %zd arguments, not %zd", wanted, count);
    try {
        return function(given).release();
    } catch (const std::exception&) {
        raise_in_python();
        return nullptr;
    }
}

template <Ref (*function)(Arguments), Py_ssize_t count> PyMethodDef exported(const char* name) noexcept {
    const auto untyped = reinterpret_cast<void (*)()>(entry<function, count>);
    return {name, reinterpret_cast<PyCFunction>(untyped), METH_FASTCALL, nullptr};
}

std::array functions{
    exported<make_chain, 2>("chain"),
    exported<run_call, 6>("call"),
    exported<check_call, 4>("check"),
    exported<report_call, 4>("report"),
    exported<list_launches, 5>("kernels"),
    exported<make_latch, 4>("latch"),
    exported<wait_for_latch, 1>("wait_for_latch"),
    exported<push, 6>("push"),
    exported<record_finish, 1>("finish"),
    exported<has_finished, 1>("has_finished"),
    exported<wait_for_finish, 1>("wait_for_finish"),
    exported<is_stream_capturing, 2>("is_capturing"),
    exported<with_default_floats, 1>("with_default_floats"),
    exported<compute, 2>("compute"),
    exported<take_hooks, 1>("set_hooks"),
    exported<take_driver, 1>("use_driver"),
    exported<count_launches, 0>("launches"),
    exported<count_threads, 0>("thread_count"),
    PyMethodDef{},
};

PyModuleDef definition{
    PyModuleDef_HEAD_INIT, "opspec.core._native", nullptr, -1, functions.data(), nullptr, nullptr, nullptr, nullptr};

}  // namespace
}  // namespace opspec_core::python

// NOLINTNEXTLINE(bugprone-reserved-identifier): Python chooses the name.
PyMODINIT_FUNC PyInit__native() { return PyModule_Create(&opspec_core::python::definition); }

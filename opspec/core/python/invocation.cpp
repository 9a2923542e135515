#include "invocation.hpp"

#include <algorithm>

#include "../host.hpp"

namespace opspec_core::python {
namespace {

// The place among the names of a str that is one of them, in any letter case if `is_caseless`.
template <size_t count>
std::optional<size_t> place_among(const std::array<std::string_view, count>& names, PyObject* value, bool is_caseless) {
    Py_ssize_t size = 0;
    const char* const given = PyUnicode_AsUTF8AndSize(value, &size);
    if (!given) {
        PyErr_Clear();
        return std::nullopt;
    }
    const auto matches = [&](char wanted, char found) {
        return wanted == found || (is_caseless && wanted + 'a' - 'A' == found);
    };
    for (size_t place = 0; place < count; ++place) {
        if (std::equal(names[place].begin(), names[place].end(), given, given + size, matches)) return place;
    }
    return std::nullopt;
}

constexpr std::array<std::string_view, 4> backend_names{"cuda", "emulated", "cpu", "numpy"};

bool is_given(const PyObject* value) { return value && value != Py_None; }

Layout read_layout(std::string_view keyword, PyObject* value) {
    if (!is_given(value)) return Layout::unstated;
    const std::array names{name_of(Layout::nhwc), name_of(Layout::hwc), name_of(Layout::nchw), name_of(Layout::chw)};
    if (const auto place = place_among(names, value, true)) return static_cast<Layout>(*place);
    refuse("unsupported-layout", Label{keyword}, " cannot be ", repr(value), "; use NHWC, HWC, NCHW, CHW");
}

// Takes the exception that is being handled, if it is an InvalidArgument.
Ref take_refusal() {
    raise_in_python();
    PyObject *kind = nullptr, *value = nullptr, *trace = nullptr;
    PyErr_Fetch(&kind, &value, &trace);
    PyErr_NormalizeException(&kind, &value, &trace);
    const Ref refusal = attribute(Ref::own(PyImport_ImportModule("opspec.errors")), "InvalidArgument");
    if (!PyErr_GivenExceptionMatches(kind, refusal)) {
        PyErr_Restore(kind, value, trace);
        throw PythonError();
    }
    Py_XDECREF(kind);
    Py_XDECREF(trace);
    return Ref::own(value);
}

}  // namespace

Invocation::Invocation(Chain& chain, PyObject* bound, PyObject* images, PyObject* arguments, PyObject* stream)
    : chain_(chain),
      stream_(stream),
      values_(chain.bind(bound, images, arguments, arena_)),
      operands_(arena_, stream) {}

Span<const Operand> Invocation::read_inputs(bool are_optional) {
    const Span<Operand> inputs = arena_.make<Operand>(values_.inputs.size());
    for (size_t index = 0; index < inputs.size(); ++index) {
        if (are_optional && values_.inputs[index] == Py_None) continue;
        inputs[index] = operands_.images(values_.inputs[index], chain_.inputs()[index].text);
    }
    return inputs;
}

const Call& Invocation::check(Span<const Operand> inputs) {
    const Span<Operand> params = arena_.make<Operand>(values_.params.size());
    for (size_t index = 0; index < params.size(); ++index) {
        const Chain::Name& name = chain_.params()[index];
        if (values_.params[index]) params[index] = operands_.param(values_.params[index], name.text, name.kind);
    }
    const Request request{inputs, params, read_layout("layout", values_.layout),
                          read_layout("out_layout", values_.out_layout)};
    has_arrays_ = !inputs[0].arrays.empty();
    if (has_arrays_) {
        check_as(read_images(inputs[0], request.layout, chain_.inputs()[0].text, arena_), request);
    } else {
        check_empty_list(request);
    }
    backend_ = choose_backend();
    return *call_;
}

void Invocation::check_as(const Images& source, const Request& request) {
    const Span<const Array> arrays = request.inputs[0].arrays;
    const bool is_on_host = arrays.empty() || arrays[0].device == host;
    const bool is_for_cpu = is_given(values_.backend) ? named_backend(values_.backend) == Backend::cpu : is_on_host;
    compiled_ = &chain_.plan_for(values_, source, request, is_for_cpu ? Target::cpu : Target::gpu, arena_);
    call_.emplace(compiled_->plan(), source, request, arena_);
}

// An empty list has no dtype or channel count, so it is given the first that the other arguments fit.
void Invocation::check_empty_list(const Request& request) {
    const Ref pixel_types = call_method(chain_.compiler(), "pixel_types");
    Ref first_refusal;
    for (size_t index = 0; index < length(pixel_types); ++index) {
        PyObject* const pixel = item(pixel_types, index);
        try {
            return check_as(empty_list(dtype_of(item(pixel, 0)), to_integer(item(pixel, 1))), request);
        } catch (const std::exception&) {
            const Ref refusal = take_refusal();
            if (!first_refusal) first_refusal = refusal;
        }
    }
    PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(first_refusal.get())), first_refusal);
    throw PythonError();
}

std::optional<Invocation::Backend> Invocation::named_backend(PyObject* name) {
    const auto place = place_among(backend_names, name, false);
    return place ? std::optional(static_cast<Backend>(*place)) : std::nullopt;
}

Invocation::Backend Invocation::choose_backend() {
    const int32_t device = call_->device();
    if (!is_given(values_.backend)) {
        if (device != host) return Backend::cuda;
        return compiled_->has_host_compiler() ? Backend::cpu : Backend::numpy;
    }
    const std::optional<Backend> backend = named_backend(values_.backend);
    if (!backend) {
        refuse("bad-backend", "`backend` cannot be ", repr(values_.backend), "; use cuda, emulated, cpu, numpy");
    }
    if ((backend == Backend::cuda) == (device != host)) return *backend;
    if (device == host) call_method(hooks(), "device_count");  // a missing GPU is the better message
    refuse("device-mismatch", "the ", backend_names[static_cast<size_t>(*backend)], " back end cannot use arrays on ",
           place_name(device));
}

void Invocation::read_outputs(PyObject* dst) {
    const size_t count = call_->results().size();
    const Span<Operand> outputs = arena_.uninitialised<Operand>(count);
    PyObject* const keys = compiled_->keys();
    if (keys != Py_None) {
        const bool is_whole = PyDict_Check(dst) && static_cast<size_t>(PyDict_Size(dst)) == count;
        for (size_t index = 0; index < count; ++index) {
            PyObject* const each = is_whole ? lookup(dst, item(keys, index)) : nullptr;
            if (!each) refuse("output-mismatch", "`dst` must be a dict with the keys ", repr(keys));
            outputs[index] = operands_.output(dst_entries_.emplace_back(Ref::borrow(each)),
                                              text("dst[", repr(item(keys, index)), "]"));
        }
    } else if (compiled_->gives_tuple()) {
        PyObject* const each = is_sequence(dst) ? operands_.snapshot(dst) : nullptr;
        if (!each || length(each) != count) {
            refuse("output-mismatch", "`dst` must be ", count, " outputs, in the order in which a call returns them");
        }
        for (size_t index = 0; index < count; ++index) {
            outputs[index] = operands_.output(item(each, index), text("dst[", index, "]"));
        }
    } else {
        outputs[0] = operands_.output(dst, "dst");
    }
    call_->set_outputs(outputs, false);
}

const Queue* Invocation::enter(int32_t device) {
    if (device == host) {
        if (stream_ != Py_None && has_arrays_)
            refuse("bad-stream", "`stream` is given, but the arrays are on the host");
        return nullptr;
    }
    const Span<const Stream> streams = operands_.streams(device);
    Stream chosen = stream_ == Py_None ? streams[0] : to_address(call_method(hooks(), "handle_of", stream_));
    return &queue_.emplace(device, chosen, streams);
}

Ref Invocation::allocate_outputs() {
    const Span<const Result> results = call_->results();
    const Span<Operand> outputs = arena_.uninitialised<Operand>(results.size());
    const auto allocate = [&](size_t place) {
        const Result& result = results[place];
        const Span<Array> arrays = arena_.make<Array>(result.array_count());
        const auto allocate_one = [&](size_t index) {
            const Result::Shape shape = result.shape(static_cast<int64_t>(index));
            return operands_.allocate(shape, *result.buffer->dtype, call_->device(), arrays[index]);
        };
        outputs[place] = {arrays, result.is_list};
        return result.is_list ? Ref::own(PySequence_List(tuple_of(arrays.size(), allocate_one))) : allocate_one(0);
    };
    PyObject* const keys = compiled_->keys();
    Ref made = compiled_->gives_tuple() || keys != Py_None ? tuple_of(results.size(), allocate) : allocate(0);
    call_->set_outputs(outputs, true);
    if (keys == Py_None) return made;
    Ref named = Ref::own(PyDict_New());
    for (size_t place = 0; place < results.size(); ++place) {
        if (PyDict_SetItem(named, item(keys, place), item(made, place)) < 0) throw PythonError();
    }
    return named;
}

const Launches& Invocation::plan() {
    if (backend_ == Backend::numpy) return launches_;
    launches_ = plan_launches(*call_, *compiled_, backend_ == Backend::cpu ? Target::cpu : Target::gpu, arena_);
    return launches_;
}

void Invocation::prepare() {
    static const Dtype& byte = *dtype_named("uint8");
    plan().load(*compiled_, call_->device());
    if (launches_.workspace_bytes && !(queue_ && queue_->is_captured())) {
        workspace_owner_ = operands_.allocate({&launches_.workspace_bytes, 1}, byte, call_->device(), workspace_);
    }
    if (!queue_) threads_ = threads_for(launches_);
    operands_.note_writes();
}

void Invocation::execute(const std::function<void()>& work) {
    if (backend_ == Backend::numpy) return work();
    without_lock(work);
    if (queue_ && !queue_->is_captured()) operands_.hold_foreign_arrays(queue_->stream());
}

void Invocation::run() {
    if (backend_ == Backend::numpy) return evaluate();
    if (queue_) return queue_->enqueue(launches_, workspace_.data, arena_);
    run_on_host(launches_, workspace_.data, threads_, arena_);
}

// See `run` in opspec/api/evaluator.py.
void Invocation::evaluate() const {
    const int64_t samples = call_->samples();
    if (!samples) return;
    const auto view = [&](size_t index) {
        const Images& images = call_->buffers()[index];
        if (!images.dtype) return to_python(Py_None);
        const auto each = [&](Column column) { return to_python(column, images.entries()); };
        return tuple(call_->plan().buffers[index].name, images.rows, reinterpret_cast<intptr_t>(images.data),
                     images.step, images.image_count(), images.channels, each(images.offset), each(images.height),
                     each(images.width), each(images.row_stride), each(images.pixel_stride),
                     each(images.channel_stride));
    };
    const auto elements = [&](size_t index) {
        const ParamValues& param = call_->params()[index];
        const int64_t words = param.words ? param.elements * std::max<int64_t>(param.count, 1) : 0;
        return to_python(Column{param.words}, words);
    };
    const Span<const Column> places = call_->scope().places;
    const auto place = [&](size_t index) { return to_python(places[index], samples); };
    call_method(chain_.compiler(), "evaluate", plan_object(), samples, tuple_of(call_->buffers().size(), view),
                tuple_of(call_->params().size(), elements), tuple_of(places.size(), place));
    launches_made += static_cast<int64_t>(call_->plan().stages.size());
}

Ref Invocation::hand_over(Ref result) {
    if (!operands_.is_led_by_foreign_array()) return result;
    return call_method(hooks(), "like", values_.inputs[0], result);
}

Ref to_python(Column column, int64_t samples) {
    if (!column.varies()) return to_python(column.value);
    const auto bytes = static_cast<Py_ssize_t>(samples * sizeof(Word));
    return Ref::own(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(column.each), bytes));
}

}  // namespace opspec_core::python

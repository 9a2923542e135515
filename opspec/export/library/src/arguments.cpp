#include "arguments.hpp"

#include <algorithm>

namespace opspec_core::exported {
namespace {

// By their numbers in opspec_tensor.h.
const std::array<const Dtype*, 11>& numbered_dtypes() {
    static const std::array all{dtype_named("uint8"),    dtype_named("int8"),    dtype_named("uint16"),
                                dtype_named("int16"),    dtype_named("int32"),   dtype_named("float16"),
                                dtype_named("bfloat16"), dtype_named("float32"), dtype_named("float64"),
                                dtype_named("int64"),    dtype_named("bool")};
    return all;
}

void check_place(const Array& array, const Label& label) {
    if (array.device < host) refuse("unsupported-array", "the device of ", label, " cannot be ", array.device);
    int64_t bits = reinterpret_cast<intptr_t>(array.data);
    for (size_t axis = 0; axis < array.shape.size(); ++axis) bits |= array.shape[axis] > 1 ? array.strides[axis] : 0;
    if (bits % array.dtype->size) {
        refuse("unsupported-array", "the address and strides of ", label, " must be multiples of ", array.dtype->size);
    }
}

// With `samples`, it has one more axis in front.
Array packed(const void* data, const Dtype* dtype, Span<const int64_t> shape, int64_t samples, Arena& arena) {
    const size_t first = samples != OPSPEC_ALL_SAMPLES, rank = first + shape.size();
    const Span<int64_t> sizes = arena.uninitialised<int64_t>(rank), strides = arena.uninitialised<int64_t>(rank);
    int64_t stride = dtype->size;
    for (size_t axis = rank; axis-- > 0;) {
        sizes[axis] = axis < first ? samples : shape[axis - first];
        strides[axis] = stride;
        if (axis) stride *= sizes[axis];
    }
    return {static_cast<char*>(const_cast<void*>(data)), dtype, sizes, strides};
}

Span<const int64_t> fixed_shape(const Param& param) {
    return Span<const int64_t>(param.shape).part(param.has_any_rows, param.shape.size() - param.has_any_rows);
}

Array read_array(const Param& param, const OpspecArray& given, Arena& arena) {
    const Label label{param.name};
    if (given.samples < OPSPEC_ALL_SAMPLES) refuse("param-shape", label, " cannot have ", given.samples, " samples");
    Array array = packed(given.data, read_dtype(given.dtype, label), fixed_shape(param), given.samples, arena);
    array.device = given.device;
    check_place(array, label);
    return array;
}

Array read_reals(const Param& param, const std::vector<double>& reals, Arena& arena) {
    const auto count = static_cast<int64_t>(reals.size());
    if (param.has_any_rows && count % param.elements == 0) {
        return packed(reals.data(), numbered_dtypes()[OPSPEC_FLOAT64], fixed_shape(param), count / param.elements,
                      arena);
    }
    if (count != 1 && count != param.elements) {
        refuse("param-shape", Label{param.name}, " has ", count, " values; give 1 or ", param.elements);
    }
    const Span<const int64_t> shape = count == 1 ? Span<const int64_t>() : param.shape;
    return packed(reals.data(), numbered_dtypes()[OPSPEC_FLOAT64], shape, OPSPEC_ALL_SAMPLES, arena);
}

}  // namespace

Value given(int64_t value) { return value == OPSPEC_UNSET ? Value() : Value{value, {}}; }

Value given(double value) { return value == OPSPEC_UNSET_REAL ? Value() : Value{std::nullopt, {value}}; }

Value given(const OpspecValues& values) {
    if (values.count < 0 || (values.count && !values.values)) {
        refuse("param-shape", "a param has a count of ", values.count,
               values.values ? "" : ", and its values are NULL");
    }
    return {std::nullopt, {values.values, values.values + values.count}};
}

bool Settings::has_device_params() const {
    return std::any_of(arrays.begin(), arrays.end(),
                       [](const OpspecArray& each) { return each.data && each.device != host; });
}

const Dtype* read_dtype(OpspecDtype dtype, const Label& label) {
    if (!opspec_element_size(dtype)) refuse("unsupported-dtype", "the dtype of ", label, " cannot be ", dtype);
    return numbered_dtypes()[dtype];
}

OpspecDtype dtype_number(const Dtype& dtype) {
    const auto& all = numbered_dtypes();
    return static_cast<OpspecDtype>(std::find(all.begin(), all.end(), &dtype) - all.begin());
}

Layout read_layout(OpspecLayout layout, const Label& label) {
    if (layout < OPSPEC_NHWC || layout > OPSPEC_CHW) {
        refuse("unsupported-layout", "the layout of ", label, " cannot be ", layout, "; use NHWC, HWC, NCHW, CHW");
    }
    return static_cast<Layout>(layout);
}

Operand read_tensors(OpspecImages images, std::string_view name, Arena& arena) {
    const bool is_list = images.count != OPSPEC_NOT_A_LIST;
    if (!images.tensors && images.count) refuse("missing-argument", Label{name}, " is NULL");
    if (images.count < OPSPEC_NOT_A_LIST || images.count > max_size) {
        refuse("bad-size", Label{name}, " cannot be a list of ", images.count);
    }
    const Span<Array> arrays = arena.make<Array>(is_list ? images.count : 1);
    Layout layout = Layout::unstated;
    for (size_t index = 0; index < arrays.size(); ++index) {
        const OpspecTensor& tensor = images.tensors[index];
        const Label label{name, is_list ? static_cast<int64_t>(index) : -1};
        layout = read_layout(tensor.layout, label);
        if (tensor.layout != images.tensors[0].layout) {
            refuse("unsupported-layout", label, " is ", name_of(layout), ", unlike ", Label{name, 0});
        }
        const size_t rank = rank_of(layout);
        arrays[index] = {static_cast<char*>(tensor.data), read_dtype(tensor.dtype, label), Span(tensor.shape, rank),
                         Span(tensor.strides, rank), tensor.device};
        check_extent(arrays[index], label);
        check_place(arrays[index], label);
    }
    return {arrays, is_list, false, layout};
}

Span<const Operand> read_params(const Plan& plan, const Settings& settings, Arena& arena) {
    const Span<Operand> params = arena.make<Operand>(settings.params.size());
    for (size_t index = 0; index < params.size(); ++index) {
        const Value& value = settings.params[index];
        const Span<Array> arrays = arena.make<Array>(1);
        if (!settings.arrays.empty() && settings.arrays[index].data) {
            arrays[0] = read_array(plan.params[index], settings.arrays[index], arena);
        } else if (value.whole) {
            arrays[0] = packed(&*value.whole, numbered_dtypes()[OPSPEC_INT64], {}, OPSPEC_ALL_SAMPLES, arena);
        } else if (!value.reals.empty()) {
            arrays[0] = read_reals(plan.params[index], value.reals, arena);
        } else {
            continue;
        }
        params[index] = {arrays, false, arrays[0].device != host};
    }
    return params;
}

}  // namespace opspec_core::exported

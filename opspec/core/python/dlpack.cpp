#include "dlpack.hpp"

namespace opspec_core::python::dlpack {
namespace {

constexpr int32_t cpu = 1, cuda = 2, pinned = 3, managed = 13;
constexpr uint64_t read_only = 1, is_a_copy = 2;

struct VersionedTensor {
    uint32_t major, minor;
    void *context, *deleter;
    uint64_t flags;
    Tensor tensor;
};

bool is_on_gpu(const Tensor& tensor) { return tensor.device_type == cuda || tensor.device_type == managed; }

bool is_reachable(const Tensor& tensor) {
    return is_on_gpu(tensor) || tensor.device_type == cpu || tensor.device_type == pinned;
}

std::string dtype_name(uint8_t code, int bits) {
    constexpr std::array<std::string_view, 6> kinds{"int", "uint", "float", "opaque", "bfloat", "complex"};
    if (code < kinds.size()) return text(kinds[code], bits);
    return code == kinds.size() && bits == 8 ? "bool" : text("DLPack's type ", code);
}

const Dtype* dtype_of(const Tensor& tensor) {
    using ByBytes = std::array<const Dtype*, 9>;
    static const auto known = [] {
        std::array<ByBytes, 7> table{};
        for (size_t code = 0; code < table.size(); ++code) {
            for (const int bytes : {1, 2, 4, 8}) table[code][bytes] = dtype_named(dtype_name(code, 8 * bytes));
        }
        return table;
    }();
    const bool is_listed =
        tensor.lanes == 1 && tensor.type_code < known.size() && tensor.bits % 8 == 0 && tensor.bits <= 64;
    return is_listed ? known[tensor.type_code][tensor.bits / 8] : nullptr;
}

}  // namespace

const ExchangeTable* exchange_table(PyObject* type) {
    constexpr const char *attribute_name = "__dlpack_c_exchange_api__", *capsule_name = "dlpack_exchange_api";
    if (!PyObject_HasAttrString(type, attribute_name)) return nullptr;
    const Ref capsule = attribute(type, attribute_name);
    if (!PyCapsule_IsValid(capsule, capsule_name)) return nullptr;
    const auto* table = static_cast<const ExchangeTable*>(PyCapsule_GetPointer(capsule, capsule_name));
    while (table && table->major != 1) table = table->older;
    return table && table->describe ? table : nullptr;
}

bool read(const Tensor& tensor, Array& array, Arena& arena) {
    array.dtype = dtype_of(tensor);
    if (!array.dtype || !is_reachable(tensor)) return false;
    const size_t rank = tensor.rank;
    const Span<int64_t> numbers = arena.uninitialised<int64_t>(2 * rank);
    uint64_t packed = 1;
    for (size_t axis = rank; axis-- > 0; packed *= tensor.shape[axis]) {
        numbers[axis] = tensor.shape[axis];
        numbers[rank + axis] =
            static_cast<int64_t>((tensor.strides ? tensor.strides[axis] : packed) * array.dtype->size);
    }
    array.data = tensor.data ? tensor.data + tensor.byte_offset : nullptr;
    array.shape = numbers.part(0, rank);
    array.strides = numbers.part(rank, rank);
    array.device = is_on_gpu(tensor) ? tensor.device : host;
    return true;
}

Array read_capsule(PyObject* capsule, const Label& label, Arena& arena) {
    Array array;
    const Tensor* tensor = nullptr;
    if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const auto* versioned = static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
        if (versioned->major != 1) refuse("unsupported-array", label, " speaks DLPack ", versioned->major, ", not 1");
        if (versioned->flags & is_a_copy) refuse("unsupported-array", label, " cannot be shared without a copy");
        tensor = &versioned->tensor;
        array.is_writable = !(versioned->flags & read_only);
    } else if (PyCapsule_IsValid(capsule, "dltensor")) {
        tensor = static_cast<Tensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
        array.is_writable = is_on_gpu(*tensor);  // it has no flag, and this is how NumPy and CuPy take it
    } else {
        refuse("unsupported-array", "`__dlpack__` of ", label, " did not return a DLPack capsule");
    }
    if (read(*tensor, array, arena)) return array;
    if (!is_reachable(*tensor)) refuse("unsupported-array", label, " is neither on the host nor on a CUDA device");
    refuse("unsupported-dtype", label, " is ", dtype_name(tensor->type_code, tensor->bits),
           tensor->lanes == 1 ? "" : " in vectors", ", which no operator takes");
}

}  // namespace opspec_core::python::dlpack

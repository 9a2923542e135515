// Holds the library to the gate's samples, and to the calls that the Python form refuses: test_@stem@ host|gpu gold.bin
#include <algorithm>
#include <fstream>
#include <iterator>

#include "placed.hpp"

extern "C" OpspecStatus call_from_c_with_no_tensors(void);

namespace {

struct Picture {
    Form form;
    size_t offset;  // in gold.bin
    bool follows_layout;
};

// A param that may be on a GPU, with the dtype that it has there.
struct Given {
    OpspecArray Op@name@Arrays::* member;
    OpspecDtype dtype;
    std::string elements;
};

struct Gold {
    const char* name;
    std::vector<OpspecLayout> layouts;
    std::vector<Picture> inputs;
    Picture output;
    int32_t place, outputs;  // which it is, of how many
    void (*set)(Params&);
    std::vector<double> reports;
    std::vector<Given> arrays;
};

enum class Dst { apart, broadcast, overlapping };

struct Shaped {
    OpspecDtype dtype;
    OpspecLayout layout;
    std::vector<int64_t> shape;
};

// The first is valid, and has no code.
struct Negative {
    const char* name;
    const char* code;
    std::vector<Shaped> inputs;
    Shaped output;
    std::vector<Shaped> other_outputs;
    Dst dst;
    void (*set)(Params&);
};

#include "test_cases.inc"

int checks = 0, failures = 0;

void expect_nothing(const std::string& fault, const std::string& what) {
    ++checks;
    failures += !fault.empty();
    if (!fault.empty()) std::printf("FAILED %s: %s\n", what.c_str(), fault.c_str());
}

void try_gold(const Gold& gold, const Bytes& data, int32_t device, OpspecLayout layout, OpspecLayout out_layout, View view) {
    Params params;
    gold.set(params);
    std::vector<Placed> placed;
    Tensors inputs;
    for (const Picture& input : gold.inputs) {
        placed.emplace_back(device, input.form, input.follows_layout ? layout : interleaved(layout), view, &data.at(input.offset));
        inputs.push_back(placed.back().tensor);
    }
    const Placed output(device, gold.output.form, out_layout, view);
    std::vector<Memory> others;
    Tensors outputs = allocate_outputs(gold.outputs, out_layout, inputs, params, others);
    outputs[gold.place] = output.tensor;
    run(outputs, inputs, params);
    static const char* const layouts[] = {"NHWC", "HWC", "NCHW", "CHW"};
    static const char* const views[] = {"packed", "pitched", "offset", "strided"};
    const std::string what = std::string(gold.name) + ", " + layouts[layout] + " to " + layouts[out_layout] + ", " + views[(int)view];
    expect_nothing(output.difference(&data.at(gold.output.offset)), what);
@if reports@
    const Op@name@Reports reports = Operator::report(@listed_inputs@, params);
    expect_nothing(std::memcmp(&reports, gold.reports.data(), sizeof reports) ? "the reports differ" : "", what);
@end@
}

enum class Batch { list, per_sample, on_the_gpu };

// Two samples, as a list in two kinds of view, or with params for each: on the host or on the GPU.
void try_batch(const Gold& gold, const Bytes& data, int32_t device, Batch kind) {
    const OpspecLayout layout = is_planar(gold.layouts[0]) ? OPSPEC_CHW : OPSPEC_HWC;
    Params params;
    gold.set(params);
    std::vector<Placed> placed;
    std::vector<Tensors> lists(gold.inputs.size());
    std::vector<OpspecImages> inputs;
    for (const Picture& input : gold.inputs) {
        Tensors& list = lists[inputs.size()];
        const OpspecLayout own = input.follows_layout ? layout : interleaved(layout);
        for (const View view : {View::pitched, View::offset}) {
            list.push_back(placed.emplace_back(device, input.form, own, view, &data.at(input.offset)).tensor);
        }
        if (kind != Batch::list && opspec_rank(gold.layouts[0]) == 4) {
            list[0] = placed.emplace_back(device, input.form, batched(own), View::pitched, &data.at(input.offset)).tensor;
        }
        inputs.push_back(kind == Batch::list ? opspec_list(list.data(), @test_samples@) : opspec_one(list.data()));
    }
    Operator::Arrays values;
    std::vector<Memory> blocks;
    for (const Given& given : kind == Batch::list ? std::vector<Given>() : gold.arrays) {
        const std::string twice = given.elements + given.elements;
        const int32_t place = kind == Batch::per_sample ? OPSPEC_HOST : device;
        values.*given.member = opspec_array(blocks.emplace_back(place, Bytes(twice.begin(), twice.end())).data(), place, given.dtype, @test_samples@);
    }
    std::vector<Operator::Output> described(@output_count@, {{}, 0});
    std::vector<Placed> outputs;
    for (int32_t output = 0; output < gold.outputs; ++output) {
        described[output] = Operator::describe_batch(@output@batched(layout), @listed_inputs@, params, values);
        for (OpspecTensor& tensor : described[output].tensors) {
            tensor.data = blocks.emplace_back(device, opspec_packed_bytes(&tensor)).data();
            if (output == gold.place) tensor = outputs.emplace_back(device, gold.output.form, tensor.layout, View::pitched).tensor;
        }
    }
    std::vector<OpspecImages> dst;
    for (const Operator::Output& each : described) dst.push_back(each.images());
    Operator::run_batch(@listed_outputs@, @listed_inputs@, params, values);
    static const char* const kinds[] = {", a list", ", params for each sample", ", params on the GPU"};
    for (const Placed& output : outputs) {
        expect_nothing(output.difference(&data.at(gold.output.offset)), gold.name + std::string(kinds[(int)kind]));
    }
}

OpspecTensor tensor_of(const Shaped& shaped, int32_t device) {
    OpspecTensor tensor{nullptr, shaped.dtype, shaped.layout, device, {}, {}};
    int64_t stride = opspec_element_size(shaped.dtype);
    for (size_t axis = shaped.shape.size(); axis--; stride *= shaped.shape[axis]) {
        tensor.shape[axis] = shaped.shape[axis];
        tensor.strides[axis] = stride;
    }
    return tensor;
}

void try_negative(const Negative& negative, int32_t device) {
    OpspecTensor output = tensor_of(negative.output, device);
    const size_t room = opspec_packed_bytes(&output) + 16;
    std::vector<Memory> blocks;
    Tensors tensors;
    for (const Shaped& input : negative.inputs) {
        OpspecTensor& tensor = tensors.emplace_back(tensor_of(input, device));
        tensor.data = blocks.emplace_back(device, Bytes(opspec_packed_bytes(&tensor) + room, poison)).data();
    }
    const bool overlaps = negative.dst == Dst::overlapping;
    const Memory written = overlaps ? blocks[0] : Memory(device, Bytes(room, poison));
    output.data = written.data() + (overlaps ? 4 : 0);
    if (negative.dst == Dst::broadcast) std::memset(output.strides, 0, sizeof output.strides);

    std::vector<const OpspecTensor*> inputs(@input_count@);
    for (size_t index = 0; index < tensors.size(); ++index) inputs[index] = &tensors[index];
    Params params;
    negative.set(params);
    Tensors outputs{output};
    for (const Shaped& other : negative.other_outputs) {
        OpspecTensor& tensor = outputs.emplace_back(tensor_of(other, device));
        tensor.data = blocks.emplace_back(device, opspec_packed_bytes(&tensor)).data();
    }
    const std::vector<const OpspecTensor*> dst = addresses(outputs);
    const OpspecStatus status = Op@name@_run(@listed_outputs@, @listed_inputs@, &params, nullptr);
    const std::string outcome = status == OPSPEC_SUCCESS ? "accepted" : std::string(Op@name@_last_code()) + ": " + Op@name@_last_error();
    const Bytes after = written.read();
    const bool is_refused = status == OPSPEC_INVALID_ARGUMENT && !std::strcmp(Op@name@_last_code(), negative.code);
    const bool is_right = *negative.code ? is_refused && after == Bytes(after.size(), poison) : status == OPSPEC_SUCCESS;
    expect_nothing(is_right ? "" : "wanted " + std::string(negative.code) + " and nothing written, but got " + outcome, negative.name);
}

@if latch@
// The first input passes through until the latches are filled, and they hold copies.
void try_latch(const Gold& gold, const Bytes& data, int32_t device) {
    const std::vector<bool> is_latched{@is_latched@};
    const Form first = gold.inputs[0].form, result = gold.output.form;
    const auto has_first_size = [&](const Picture& each) { return each.form.height == first.height && each.form.width == first.width; };
    if (!std::all_of(gold.inputs.begin(), gold.inputs.end(), has_first_size)) return;
    Params params;
    gold.set(params);
    Operator::Latch latch(first.width, first.height, device, params, first.dtype, first.channels);
    const auto push = [&](bool latched, const OpspecTensor* dst) {
        std::vector<Placed> placed;
        for (const Picture& input : gold.inputs) placed.emplace_back(device, input.form, OPSPEC_HWC, View::packed, &data.at(input.offset));
        std::vector<const OpspecTensor*> inputs;
        for (size_t index = 0; index < placed.size(); ++index) inputs.push_back(is_latched[index] == latched ? &placed[index].tensor : nullptr);
        latch.push(dst, @listed_inputs@);
    };
    const Placed early(device, result, OPSPEC_HWC, View::packed), late(device, result, OPSPEC_HWC, View::packed);
    if (has_first_size(gold.output) && result.dtype == first.dtype && result.channels == first.channels) {
        push(false, &early.tensor);
        expect_nothing(early.difference(&data.at(gold.inputs[0].offset)), std::string(gold.name) + ", an empty latch");
    }
    push(true, nullptr);
    push(false, &late.tensor);
    expect_nothing(late.difference(&data.at(gold.output.offset)), std::string(gold.name) + ", a filled latch");
}

@end@
void try_everything(const Bytes& data, int32_t device) {
    for (const Gold& gold : golds) {
        for (const OpspecLayout layout : gold.layouts) {
            const OpspecLayout planar = opspec_rank(layout) == 4 ? OPSPEC_NCHW : OPSPEC_CHW;
            for (const View view : {View::packed, View::pitched, View::offset, View::strided}) {
                try_gold(gold, data, device, layout, interleaved(layout), view);
                try_gold(gold, data, device, layout, planar, view);
            }
@if latch@
            if (layout == OPSPEC_HWC) try_latch(gold, data, device);
@end@
        }
        if (!OPSPEC_BATCHES) continue;
        if (takes_lists) try_batch(gold, data, device, Batch::list);
        if (gold.arrays.empty()) continue;
        try_batch(gold, data, device, Batch::per_sample);
        if (device != OPSPEC_HOST) try_batch(gold, data, device, Batch::on_the_gpu);
    }
    for (const Negative& negative : negatives) try_negative(negative, device);
    expect_nothing(call_from_c_with_no_tensors() == OPSPEC_INVALID_ARGUMENT ? "" : "it was not refused", "a call from C");
    expect_nothing(Op@name@_release_memory() == OPSPEC_SUCCESS ? "" : Op@name@_last_error(), "releasing memory");
}

}  // namespace

int main(int count, char** words) {
    const int32_t device = device_named(count > 1 ? words[1] : "");
    std::ifstream file(count > 2 ? words[2] : "gold.bin", std::ios::binary);
    const Bytes data{std::istreambuf_iterator<char>(file), {}};
    if (data.size() != gold_bytes) {
        std::fprintf(stderr, "the second argument must be this library's test/gold.bin\n");
        return 2;
    }
    try {
        try_everything(data, device);
    } catch (const std::exception& error) {
        expect_nothing(error.what(), "a valid call");
    }
    std::printf("%zu samples and %zu negatives on the %s: %d checks, %d failed\n", golds.size(), negatives.size() - 1,
                words[1], checks, failures);
    return failures != 0;
}

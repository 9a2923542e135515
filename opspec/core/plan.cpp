#include "plan.hpp"

#include <algorithm>

namespace opspec_core {
namespace {

constexpr int64_t most_param_elements = 1 << 24, most_channels = 1 << 16, largest_record = 1 << 30;

Refusal read_refusal(Reader& reader) { return {reader.text(), reader.text()}; }

Number read_bound(Reader& reader) { return {to_real(reader.word()), reader.word(), true}; }

Param read_param(Reader& reader) {
    Param param{reader.text(),
                reader.flag(),
                reader.flag(),
                reader.flag(),
                reader.flag(),
                reader.dtype(),
                {},
                1,
                {},
                {},
                {},
                {}};
    param.shape = reader.list([&] {
        const int64_t size = reader.within(1, most_param_elements / param.elements);
        param.elements *= size;
        return size;
    });
    param.low = read_bound(reader);
    param.high = read_bound(reader);
    param.fallback = reader.list([&] { return reader.word(); });
    if (reader.flag()) param.buffer = reader.index(max_size);
    const auto defaults = static_cast<int64_t>(param.fallback.size());
    Reader::expect(defaults <= 1 || defaults == param.elements, "a default has the wrong size");
    Reader::expect(!param.has_any_rows || (param.buffer && !param.shape.empty()), "a param has no rows");
    Reader::expect(param.takes_whole_numbers || param.dtype->saturated, "a param has the wrong dtype");
    return param;
}

Size read_size(Reader& reader, const Code& sizes) {
    return {reader.index(sizes.result_count()), reader.index(sizes.result_count())};
}

Arguments read_arguments(Reader& reader, const Plan& plan) {
    return reader.indices(plan.input_count + plan.params.size() + plan.take_count + 1);
}

Stage read_stage(Reader& reader, const Plan& plan) {
    Stage stage{reader.indices(plan.buffers.size()), 0, {}, {}, 0, false, false, false, false};
    stage.written = reader.within(1, static_cast<int64_t>(stage.buffers.size()));
    stage.size = read_size(reader, plan.sizes);
    stage.arguments = read_arguments(reader, plan);
    stage.when = reader.index(plan.sizes.result_count());
    stage.starts_from_zero = reader.flag();
    stage.can_flatten = reader.flag();
    stage.is_worth_tiling = reader.flag();
    stage.is_settled_on_device = reader.flag();
    return stage;
}

Take read_take(Reader& reader, const Plan& plan) {
    Take take{reader.index(max_size), reader.flag(), Code(reader, plan.limits(0)), {}};
    take.size = read_size(reader, take.code);
    return take;
}

Buffer read_buffer(Reader& reader, const Plan& plan) {
    Buffer buffer{reader.text(), reader.dtype(), reader.within(0, most_channels),
                  reader.flag(), reader.flag(),  reader.flag(),
                  reader.flag(), reader.flag(),  {}};
    buffer.size = read_size(reader, plan.sizes);
    return buffer;
}

Report read_report(Reader& reader, const Plan& plan) {
    Report report{reader.text(), reader.indices(plan.reported.result_count()), {}, {}};
    for (size_t count = report.values.size(); count > 0; --count) report.are_floats.push_back(reader.flag());
    report.arguments = read_arguments(reader, plan);
    return report;
}

// No stage may read a buffer that has no memory yet, or write one of the caller's inputs.
void check_order(Plan& plan) {
    std::vector<bool> is_filled(plan.buffers.size());
    std::fill_n(is_filled.begin(), plan.input_count, true);
    for (const Param& param : plan.params) {
        if (!param.buffer) continue;
        const bool is_own = *param.buffer < plan.buffers.size() && plan.buffers[*param.buffer].is_param;
        Reader::expect(is_own && !is_filled[*param.buffer] && !plan.is_output(*param.buffer), "a param has no buffer");
        is_filled[*param.buffer] = true;
    }
    for (const Take& take : plan.takes) {
        Reader::expect(take.source < plan.buffers.size() && !plan.is_take(take.source), "a take has no source");
    }
    for (const Stage& stage : plan.stages) {
        for (size_t place = 0; place < stage.buffers.size(); ++place) {
            const size_t buffer = stage.buffers[place];
            if (place < stage.buffers.size() - stage.written) {
                const size_t read = plan.is_take(buffer) ? plan.takes[buffer - plan.first_take()].source : buffer;
                Reader::expect(is_filled[read], "its stages are out of order");
                continue;
            }
            const bool is_given = is_filled[buffer] && !plan.buffers[buffer].writers;
            Reader::expect(!is_given && !plan.is_take(buffer), "a stage writes an input");
            is_filled[buffer] = true;
            ++plan.buffers[buffer].writers;
        }
    }
}

}  // namespace

Plan::Plan(std::string_view bytes) {
    Reader reader(bytes, "opspec plan 1");
    for (Refusal& refusal : array_refusals) refusal = read_refusal(reader);
    for (Refusal& refusal : list_refusals) refusal = read_refusal(reader);
    refusal_of_any_list = read_refusal(reader);
    keeps_size = reader.flag();
    works_in_place = reader.flag();
    max_tiled_side = reader.within(1, max_size);
    max_tiled_area = reader.within(1, max_size);
    input_count = reader.within(1, max_size);
    output_count = reader.within(1, max_size);
    take_count = reader.within(0, max_size);
    params = reader.list([&] { return read_param(reader); });
    seeds = reader.list([&] { return read_arguments(reader, *this); });
    takes = reader.list([&] { return read_take(reader, *this); });
    sizes = Code(reader, limits(0));
    reported = Code(reader, limits(0));
    shared = reader.indices(sizes.result_count());
    buffers = reader.list([&] { return read_buffer(reader, *this); });
    Reader::expect(limits(0).inputs <= buffers.size() && takes.size() == take_count, "it has too few buffers");
    checks = reader.list(
        [&] { return Check{reader.index(sizes.result_count()), read_refusal(reader), read_arguments(reader, *this)}; });
    stages = reader.list([&] { return read_stage(reader, *this); });
    reports = reader.list([&] { return read_report(reader, *this); });
    reader.finish();
    check_order(*this);
}

ScopeLimits Plan::limits(size_t launch_buffers) const {
    const auto has_buffer = [](const Param& param) { return param.buffer.has_value(); };
    const size_t given = first_take() + take_count + std::count_if(params.begin(), params.end(), has_buffer);
    ScopeLimits limits{given, seeds.size(), shared.size(), launch_buffers, {}};
    for (const Param& param : params) limits.param_elements.push_back(param.elements);
    return limits;
}

Kernel::Kernel(std::string_view bytes, const Plan& plan) {
    Reader reader(bytes, "opspec kernel 1");
    variant = {reader.index(plan.stages.size()), static_cast<Target>(reader.index(2)),
               static_cast<Addressing>(reader.index(4)), reader.flag(), reader.text()};
    threads = reader.within(1, 1024);
    has_records_in_memory = reader.flag();
    record_size = reader.within(1, largest_record);
    alignments = reader.list([&] { return Alignment{reader.within(1, 16), reader.flag()}; });
    const size_t buffers = plan.stages[variant.stage].buffers.size();
    Reader::expect(alignments.size() == buffers && variant.planar.size() == buffers, "a kernel is another stage's");
    prologue = Code(reader, plan.limits(buffers));
    Reader::expect(prologue.result_count() > 0, "a kernel has no grid");

    const auto read_field = [&](bool is_table) {
        const Field field{reader.dtype(), reader.within(0, record_size),
                          reader.index(is_table ? plan.params.size() : prologue.result_count())};
        const int64_t length = is_table ? plan.params[field.source].elements : 1;
        Reader::expect(field.offset + length * field.dtype->size <= record_size, "a field lies outside its record");
        return field;
    };
    values = reader.list([&] { return read_field(false); });
    tables = reader.list([&] { return read_field(true); });
    reader.finish();
}

}  // namespace opspec_core

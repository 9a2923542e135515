// One call, checked against its Plan, with the sizes of what it will produce. Nothing here touches a pixel.
#pragma once

#include "plan.hpp"

namespace opspec_core {

// `layout` describes the inputs that state none of their own.
struct Request {
    Span<const Operand> inputs, params;
    Layout layout, out_layout;
};

// An output as the caller sees it: a list of arrays, or one.
struct Result {
    struct Shape {
        std::array<int64_t, 4> sizes;
        size_t rank;

        const int64_t* data() const { return sizes.data(); }
        size_t size() const { return rank; }
    };

    const Buffer* buffer;
    Layout axes;
    bool is_list;
    int64_t samples, channels;
    Column height, width;

    int64_t array_count() const { return is_list ? samples : 1; }
    Shape shape(int64_t index) const;
};

// A later input's own layout, or else the call's if it follows that.
Layout layout_of(const Operand& input, Layout of_call);

// The constructor and `set_outputs` refuse whatever breaks a rule, so that running has nothing left to refuse.
class Call {
public:
    // `source` is the first input, which the front end has read to choose the Plan.
    Call(const Plan& plan, const Images& source, const Request& request, Arena& arena);

    const Plan& plan() const { return plan_; }
    int32_t device() const { return device_; }
    int64_t samples() const { return samples_; }
    Span<const Result> results() const { return results_; }
    Span<const Column> reports() const;

    // Arrays that were allocated for this call overlap nothing.
    void set_outputs(Span<const Operand> outputs, bool are_new);

    Span<const Images> buffers() const { return buffers_; }  // the workspace's and the takes' have no dtype
    Span<const ParamValues> params() const { return params_; }
    Span<const char> laid_out(size_t buffer) const { return laid_out_[buffer]; }  // a host param that kernels read
    Column size(uint32_t place) const { return sizes_[place]; }
    bool varies(const Arguments& arguments) const;
    int64_t channels(const Buffer& buffer) const { return buffer.channels ? buffer.channels : buffers_[0].channels; }
    Column indices(size_t take) const { return indices_[take]; }
    Scope scope() const { return {buffers_, params_, places_, samples_, samples_, {}, {}, {}, {}}; }

private:
    void find_device();
    void read_input(size_t index);
    void read_param(size_t index);
    void read_rows(size_t index);
    void read_param(size_t index, const Param& param, const Operand& given);
    void count_samples();
    void place_samples();
    void resolve_take(size_t number);
    void check_conditions() const;
    [[noreturn]] void fail_check(const Check& check, int64_t sample, bool names_sample) const;
    const Param* first_in_memory(const Arguments& arguments) const;
    Result result_of(const Buffer& buffer) const;
    Images read_output(const Result& result, const Operand& output, std::string_view name) const;
    void check_overlap() const;

    const Plan& plan_;
    Request request_;
    Arena& arena_;
    int32_t device_ = host;
    bool has_count_ = false;
    int64_t samples_ = 1;
    Span<Images> buffers_;
    Span<Span<char>> laid_out_;
    Span<ParamValues> params_;
    Span<Column> places_, indices_;
    Span<const Column> sizes_;
    Span<Result> results_;
};

}  // namespace opspec_core

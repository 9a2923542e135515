#include "launches.hpp"

#include <algorithm>

#include "records.hpp"
#include "variants.hpp"

namespace opspec_core {
namespace {

constexpr int64_t row_alignment = 16, buffer_alignment = 256, upload_alignment = 16;
constexpr double largest_workspace = 0x1p60;

int64_t rounded_up(int64_t value, int64_t multiple) { return (value + multiple - 1) / multiple * multiple; }

[[noreturn]] void fail_for_size() { fail(Status::out_of_memory, "an intermediate image is larger than any memory"); }

class Planner {
public:
    Planner(const Call& call, Kernels& kernels, Target target, Arena& arena)
        : call_(call),
          plan_(call.plan()),
          kernels_(kernels),
          target_(target),
          arena_(arena),
          buffers_(arena.uninitialised<Images>(plan_.buffers.size())),
          places_(arena.uninitialised<Place>(plan_.buffers.size())),
          items_(arena.uninitialised<Launch>(plan_.stages.size())),
          uploads_(arena.uninitialised<Upload>(plan_.stages.size() + plan_.params.size())) {
        std::uninitialized_copy(call.buffers().begin(), call.buffers().end(), buffers_.begin());
        for (size_t index = 0; index < places_.size(); ++index) {
            const Span<const char> bytes = call.laid_out(index);
            places_[index] = bytes.empty() ? Place{Place::Kind::callers, buffers_[index].data, 0} : upload(bytes);
        }
    }

    Launches plan() {
        for (size_t number = 0; number < plan_.stages.size() && call_.samples(); ++number) plan_stage(number);
        return launches_;
    }

private:
    void plan_stage(size_t number) {
        const Stage& stage = plan_.stages[number];
        const bool is_irregular = call_.varies(stage.arguments);
        // A stage that is the same for every sample, such as a blur before many crops of one frame, runs once.
        const auto needs_each_sample = [&](size_t index) {
            return plan_.is_output(index) || buffers_[index].count != no_count;
        };
        const bool is_repeated =
            is_irregular || std::any_of(stage.buffers.begin(), stage.buffers.end(), needs_each_sample);
        int64_t last_size = 0;
        for (size_t place = stage.buffers.size() - stage.written; place < stage.buffers.size(); ++place) {
            last_size = plan_.is_output(stage.buffers[place]) ? 0 : lay_out(stage.buffers[place], is_repeated);
        }

        Extent extent{call_.size(stage.size.height), call_.size(stage.size.width), is_repeated ? call_.samples() : 1,
                      is_irregular, arena_.uninitialised<Images>(stage.buffers.size())};
        const Span<Place> places = arena_.uninitialised<Place>(stage.buffers.size());
        for (size_t place = 0; place < places.size(); ++place) {
            new (&extent.buffers[place]) Images(buffers_[stage.buffers[place]]);
            extent.per_sample |= extent.buffers[place].is_listed();
            places[place] = places_[stage.buffers[place]];
        }
        const double positions = extent.positions();
        if (positions == 0) return;

        const Kernel& kernel = choose_kernel(plan_, number, target_, extent, kernels_, arena_);
        const Scope scope{call_.buffers(), call_.params(), extent.samples, extent.buffers, extent.height, extent.width};
        const Records records = fill_records(kernel, scope, arena_);
        const Place at =
            kernel.has_records_in_memory ? upload(records.bytes) : Place{Place::Kind::callers, records.bytes.data(), 0};
        const int64_t cleared = stage.starts_from_zero ? last_size : 0;
        launches_.items = items_.part(0, launches_.items.size() + 1);
        launches_.items.back() = {&kernel, nullptr, at, extent.samples, records.blocks, positions, cleared, places};
    }

    Place upload(Span<const char> bytes) {
        launches_.uploads = uploads_.part(0, launches_.uploads.size() + 1);
        launches_.uploads.back() = {bytes, launches_.upload_bytes};
        launches_.upload_bytes += rounded_up(static_cast<int64_t>(bytes.size()), upload_alignment);
        return {Place::Kind::upload, const_cast<char*>(bytes.data()), launches_.uploads.back().offset};
    }

    // Gives the buffer interleaved images with aligned rows in the workspace, and returns how many bytes they take.
    int64_t lay_out(size_t index, bool is_repeated) {
        const Buffer& buffer = plan_.buffers[index];
        Images& images = buffers_[index];
        images.dtype = buffer.dtype;
        images.channels = buffer.channels;
        images.count = is_repeated ? call_.samples() : no_count;
        images.height = call_.size(buffer.size.height);
        images.width = call_.size(buffer.size.width);
        images.channel_stride.value = buffer.dtype->size;
        images.pixel_stride.value = buffer.channels * buffer.dtype->size;
        const bool sizes_vary = images.height.varies() || images.width.varies();
        const int64_t total = sizes_vary ? lay_out_each(images) : lay_out_alike(images);
        places_[index] = {Place::Kind::workspace, nullptr, launches_.workspace_bytes};
        launches_.workspace_bytes += rounded_up(total, buffer_alignment);
        if (static_cast<double>(launches_.workspace_bytes) > largest_workspace) fail_for_size();
        return total;
    }

    static int64_t pitch(const Images& images, int64_t sample) {
        return rounded_up(images.width[sample] * images.pixel_stride.value, row_alignment);
    }

    static int64_t product(int64_t a, int64_t b) {
        if (static_cast<double>(a) * static_cast<double>(b) > largest_workspace) fail_for_size();
        return a * b;
    }

    static int64_t lay_out_alike(Images& images) {
        images.row_stride.value = pitch(images, 0);
        const int64_t length = product(images.row_stride.value, images.height.value);
        if (images.count == no_count) return length;
        images.step = length;
        return product(length, images.count);
    }

    int64_t lay_out_each(Images& images) {
        images.count = call_.samples();
        const Span<Word> pitches = arena_.uninitialised<Word>(images.count);
        const Span<Word> offsets = arena_.uninitialised<Word>(images.count);
        int64_t total = 0;
        for (int64_t sample = 0; sample < images.count; ++sample) {
            pitches[sample] = pitch(images, sample);
            offsets[sample] = total;
            total += product(pitches[sample], images.height[sample]);
            if (static_cast<double>(total) > largest_workspace) fail_for_size();
        }
        images.row_stride = images.width.varies() ? Column{pitches.data()} : Column::of(pitches[0]);
        images.offset = {offsets.data()};
        return total;
    }

    const Call& call_;
    const Plan& plan_;
    Kernels& kernels_;
    Target target_;
    Arena& arena_;
    Span<Images> buffers_;
    Span<Place> places_;
    Span<Launch> items_;
    Span<Upload> uploads_;
    Launches launches_;
};

}  // namespace

Launches plan_launches(const Call& call, Kernels& kernels, Target target, Arena& arena) {
    return Planner(call, kernels, target, arena).plan();
}

}  // namespace opspec_core

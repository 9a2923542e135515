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
          shared_(arena.uninitialised<Column>(plan_.shared.size())),
          uploads_(arena.uninitialised<Upload>(plan_.stages.size() + plan_.params.size())) {
        std::uninitialized_copy(call.buffers().begin(), call.buffers().end(), buffers_.begin());
        for (size_t place = 0; place < shared_.size(); ++place) shared_[place] = call.size(plan_.shared[place]);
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
        Extent extent = extent_of(stage);
        const Span<Place> places = arena_.uninitialised<Place>(stage.buffers.size());
        for (size_t place = 0; place < places.size(); ++place) places[place] = places_[stage.buffers[place]];
        const double positions = extent.positions();
        if (positions == 0) return;
        // The kernel of a branch that no sample takes is loaded too, so that no later call has to build it.
        const Kernel& kernel = choose_kernel(plan_, number, target_, extent, kernels_, arena_);
        launches_.items = items_.part(0, launches_.items.size() + 1);
        Launch& launch =
            launches_.items.back() = {&kernel, nullptr, {}, 0, 0, 0, 0, 0, stage.is_settled_on_device, places};
        const Scope scope = scope_of(stage, extent);
        if (!scope.samples) return;
        const Records records = fill_records(kernel, scope, arena_);
        launch.records =
            kernel.has_records_in_memory ? upload(records.bytes) : Place{Place::Kind::callers, records.bytes.data(), 0};
        launch.record_bytes = static_cast<int64_t>(records.bytes.size());
        launch.samples = scope.samples;
        launch.blocks = records.blocks;
        launch.positions = positions * static_cast<double>(scope.samples) / static_cast<double>(extent.samples);
        launch.cleared_bytes = stage.starts_from_zero ? last_size_ : 0;
    }

    // Also gives memory to the buffers that the stage is the first to use.
    Extent extent_of(const Stage& stage) {
        const bool is_irregular = stage.is_settled_on_device || call_.varies(stage.arguments);
        for (const size_t index : stage.buffers) {
            if (plan_.is_take(index) && !buffers_[index].dtype) view(index);
        }
        // A stage that is the same for every sample, such as a blur before many crops of one frame, runs once.
        const auto needs_each_sample = [&](size_t index) {
            return plan_.is_output(index) || plan_.buffers[index].writers > 1 || buffers_[index].count != no_count;
        };
        const bool is_repeated =
            is_irregular || std::any_of(stage.buffers.begin(), stage.buffers.end(), needs_each_sample);
        last_size_ = 0;
        for (size_t place = stage.buffers.size() - stage.written; place < stage.buffers.size(); ++place) {
            const size_t index = stage.buffers[place];
            if (!buffers_[index].dtype) last_size_ = lay_out(index, is_repeated, needs_memory(index, stage));
        }
        Extent extent{call_.size(stage.size.height), call_.size(stage.size.width), is_repeated ? call_.samples() : 1,
                      is_irregular, arena_.uninitialised<Images>(stage.buffers.size())};
        for (size_t place = 0; place < stage.buffers.size(); ++place) {
            new (&extent.buffers[place]) Images(buffers_[stage.buffers[place]]);
            extent.per_sample |= extent.buffers[place].is_listed();
        }
        return extent;
    }

    Column needs_memory(size_t index, const Stage& writer) const {
        const Buffer& buffer = plan_.buffers[index];
        if (buffer.is_band && target_ == Target::gpu) return Column::of(0);
        return buffer.writers > 1 ? Column::of(1) : call_.size(writer.when);
    }

    // Only the samples for which the stage runs have records.
    Scope scope_of(const Stage& stage, const Extent& extent) const {
        Scope scope = call_.scope();
        scope.samples = extent.samples;
        scope.shared = shared_;
        scope.launch_buffers = extent.buffers;
        scope.launch_height = extent.height;
        scope.launch_width = extent.width;
        const Column when = call_.size(stage.when);
        if (!when.varies()) {
            if (!when.value) scope.samples = 0;
            return scope;
        }
        const Span<int64_t> chosen = arena_.uninitialised<int64_t>(extent.samples);
        scope.samples = 0;
        for (int64_t sample = 0; sample < extent.samples; ++sample) {
            if (when[sample]) chosen[scope.samples++] = sample;
        }
        scope.chosen = chosen.data();
        return scope;
    }

    void view(size_t index) {
        const size_t number = index - plan_.first_take();
        const Take& take = plan_.takes[number];
        const Images& source = buffers_[take.source];
        buffers_[index] = take.is_on_device ? source : gathered(source, call_.indices(number), call_.samples(), arena_);
        places_[index] = places_[take.source];
    }

    Place upload(Span<const char> bytes) {
        launches_.uploads = uploads_.part(0, launches_.uploads.size() + 1);
        launches_.uploads.back() = {bytes, launches_.upload_bytes};
        launches_.upload_bytes += rounded_up(static_cast<int64_t>(bytes.size()), upload_alignment);
        return {Place::Kind::upload, const_cast<char*>(bytes.data()), launches_.uploads.back().offset};
    }

    // Gives the buffer interleaved images with aligned rows in the workspace, and returns how many bytes they take.
    int64_t lay_out(size_t index, bool is_repeated, Column is_needed) {
        const Buffer& buffer = plan_.buffers[index];
        Images& images = buffers_[index];
        images.dtype = buffer.dtype;
        images.channels = call_.channels(buffer);
        images.count = is_repeated ? call_.samples() : no_count;
        images.height = call_.size(buffer.size.height);
        images.width = call_.size(buffer.size.width);
        images.channel_stride.value = buffer.dtype->size;
        images.pixel_stride.value = images.channels * buffer.dtype->size;
        const bool sizes_vary = images.height.varies() || images.width.varies() || is_needed.varies();
        const int64_t total = sizes_vary ? lay_out_each(images, is_needed) : lay_out_alike(images, is_needed.value);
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

    static int64_t lay_out_alike(Images& images, bool is_needed) {
        images.row_stride.value = pitch(images, 0);
        const int64_t length = is_needed ? product(images.row_stride.value, images.height.value) : 0;
        if (images.count == no_count) return length;
        images.step = length;
        return product(length, images.count);
    }

    int64_t lay_out_each(Images& images, Column is_needed) {
        images.count = call_.samples();
        const Span<Word> pitches = arena_.uninitialised<Word>(images.count);
        const Span<Word> offsets = arena_.uninitialised<Word>(images.count);
        int64_t total = 0;
        for (int64_t sample = 0; sample < images.count; ++sample) {
            pitches[sample] = pitch(images, sample);
            offsets[sample] = total;
            if (is_needed[sample]) total += product(pitches[sample], images.height[sample]);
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
    Span<Column> shared_;
    Span<Upload> uploads_;
    int64_t last_size_ = 0;  // of the buffer that was laid out last
    Launches launches_;
};

}  // namespace

Launches plan_launches(const Call& call, Kernels& kernels, Target target, Arena& arena) {
    return Planner(call, kernels, target, arena).plan();
}

}  // namespace opspec_core

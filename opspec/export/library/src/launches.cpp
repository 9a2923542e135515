#include "launches.hpp"

#include <algorithm>
#include <new>

namespace opspec_library {
namespace {

constexpr int64_t max_tiled_side = @max_tiled_side@, max_tiled_area = @max_tiled_area@;
constexpr int64_t row_alignment = 16, buffer_alignment = 256;
constexpr double largest_workspace = 0x1p60;

int64_t rounded_up(int64_t value, int64_t multiple) { return (value + multiple - 1) / multiple * multiple; }

// Lays out interleaved images with aligned rows, and returns how many bytes they take.
int64_t lay_out(Images& images, const Buffer& buffer, Size size, bool is_batched, int64_t samples) {
    images.dtype = buffer.dtype;
    images.is_batched = is_batched;
    images.count = is_batched ? samples : 1;
    images.height = size.height;
    images.width = size.width;
    images.channels = buffer.channels;
    images.channel_stride = images.element_size = opspec_element_size(buffer.dtype);
    images.pixel_stride = images.channels * images.element_size;
    images.row_stride = rounded_up(size.width * images.pixel_stride, row_alignment);
    if ((double)images.row_stride * size.height * images.count > largest_workspace) throw std::bad_alloc();
    images.step = is_batched ? images.row_stride * size.height : 0;
    return images.row_stride * size.height * images.count;
}

// A pointwise job on contiguous images is one long row, so that an odd width costs nothing.
void flatten(Scope& scope, const Stage& stage) {
    int64_t area = scope.height * scope.width;
    if (!stage.can_flatten || area > max_tiled_side) return;
    bool samples_join = area * scope.samples <= max_tiled_side;
    for (const int index : stage.buffers) {
        const Images& images = scope.images[index];
        const int64_t bytes = images.pixel_bytes();
        if (!bytes || (scope.height > 1 && images.row_stride != scope.width * bytes)) return;
        samples_join &= images.step == area * bytes;
    }
    if (samples_join) {
        area *= scope.samples;
        scope.samples = 1;
    }
    for (const int index : stage.buffers) {
        Images& images = scope.images[index];
        images.pixel_stride = images.pixel_bytes();
        images.width = area;
        images.row_stride = 0;
        if (scope.samples == 1) images.step = 0;
    }
    scope.height = 1;
    scope.width = area;
}

bool suits(const Images& images, bool planar, Alignment needed, bool has_padded_rows) {
    const int64_t row_bytes = needed.whole_rows && !has_padded_rows ? images.width * images.pixel_bytes() : 0;
    const int64_t all = (int64_t)(intptr_t)images.data | images.step | images.row_stride | row_bytes |
                        (planar ? images.channel_stride : 0);
    const bool is_packed = images.pixel_bytes() && images.is_planar() == planar && std::abs(images.row_stride) <= max_size;
    return is_packed && all % needed.bytes == 0;
}

// A stage lists its kernels from the fastest to the one that takes any tensors.
const Kernel& choose_kernel(const Scope& scope, const Stage& stage, bool on_gpu) {
    const bool fits = std::max(scope.height, scope.width) <= max_tiled_side && scope.height * scope.width <= max_tiled_area;
    return *std::find_if(stage.kernels.begin(), stage.kernels.end(), [&](const Kernel& kernel) {
        if (on_gpu ? !kernel.on_gpu : !kernel.on_host) return false;
        if (kernel.schedule == Schedule::general) return true;
        for (size_t place = 0; fits && place < stage.buffers.size(); ++place) {
            const Images& images = scope.images[stage.buffers[place]];
            if (!suits(images, kernel.planar[place], kernel.alignments[place], !images.data)) return false;
        }
        return fits;
    });
}

}  // namespace

std::vector<void*> Launch::addresses(unsigned char* workspace) const {
    std::vector<void*> found;
    for (const Place& place : places) found.push_back(place.data ? place.data : workspace + place.workspace_offset);
    return found;
}

Launches plan_launches(Scope scope, const std::vector<Size>& buffer_sizes, const std::vector<Size>& stage_sizes,
                       int64_t samples, bool on_gpu) {
    const Cell& cell = *scope.cell;
    const size_t output = scope.images.size() - 1;
    scope.images.resize(cell.buffers.size());
    std::vector<int64_t> offsets(cell.buffers.size());
    Launches launches;
    for (size_t number = 0; number < cell.stages.size(); ++number) {
        const Stage& stage = cell.stages[number];
        // A stage that is the same for every sample, such as a table of weights, runs once.
        const bool is_repeated = std::any_of(stage.buffers.begin(), stage.buffers.end(), [&](size_t index) {
            return index == output || scope.images[index].is_batched;
        });
        int64_t bytes = 0;
        for (auto written = stage.buffers.end() - stage.written; written != stage.buffers.end(); ++written) {
            if ((size_t)*written == output) continue;
            bytes = lay_out(scope.images[*written], cell.buffers[*written], buffer_sizes[*written], is_repeated, samples);
            offsets[*written] = launches.workspace_bytes;
            launches.workspace_bytes += rounded_up(bytes, buffer_alignment);
            if (launches.workspace_bytes > largest_workspace) throw std::bad_alloc();
        }
        Scope seen = scope;
        seen.height = stage_sizes[number].height;
        seen.width = stage_sizes[number].width;
        seen.samples = is_repeated ? samples : 1;
        const double positions = (double)seen.height * seen.width * seen.samples;
        flatten(seen, stage);

        Launch launch{&choose_kernel(seen, stage, on_gpu), {}, seen.samples, 0, positions, stage.is_reduction ? bytes : 0, {}};
        Scope given = seen;  // a prologue reads the sizes as the caller gave them
        for (const int index : stage.buffers) {
            given.images[index].width = scope.images[index].width;
            launch.places.push_back({seen.images[index].data, offsets[index]});
        }
        launch.blocks = launch.kernel->prologue(given, launch.record);
        launches.items.push_back(std::move(launch));
    }
    return launches;
}

}  // namespace opspec_library

// Arrays are parted into groups that cannot meet: by their spans, and as tiles of one frame are, by their spans modulo
// a stride. Only a group that cannot be parted is compared run by run. So the work is near-linear in the arrays.
#include "overlap.hpp"

#include <algorithm>
#include <vector>

namespace opspec_core {
namespace {

constexpr int most_partings = 8;
constexpr double most_runs = 1 << 22;

struct Axis {
    int64_t stride, size;

    bool operator==(const Axis& other) const { return stride == other.stride && size == other.size; }
};

// One array. An axis with one entry has no stride.
struct Piece {
    int64_t low, high, element_size;
    std::array<Axis, 4> axes;
    size_t use = 0;
    bool is_written = false, is_empty = false;

    Piece(const Images& images, int64_t entry)
        : low(reinterpret_cast<intptr_t>(images.data) + images.offset[entry]),
          high(low + images.dtype->size),
          element_size(images.dtype->size),
          axes{{{images.channel_stride[entry], images.channels},
                {images.pixel_stride[entry], images.width[entry]},
                {images.row_stride[entry], images.height[entry]},
                {images.step, images.is_listed() || images.count == no_count ? 1 : images.count}}} {
        for (Axis& axis : axes) {
            is_empty |= axis.size == 0;
            if (axis.size == 1) axis.stride = 0;
            (axis.stride < 0 ? low : high) += axis.stride * (axis.size - 1);
        }
    }

    bool meets(const Piece& other) const { return low < other.high && other.low < high; }

    bool is_same_view(const Piece& other) const {
        return low == other.low && element_size == other.element_size && axes == other.axes;
    }

    // Forwards, from the shortest stride.
    std::array<Axis, 4> sorted_axes() const {
        std::array<Axis, 4> sorted = axes;
        for (Axis& axis : sorted) axis.stride = std::abs(axis.stride);
        std::sort(sorted.begin(), sorted.end(), [](const Axis& a, const Axis& b) { return a.stride < b.stride; });
        return sorted;
    }
};

struct Interval {
    int64_t start, end;
    const Piece* piece;

    bool operator<(const Interval& other) const { return start < other.start; }
};

using Group = std::vector<const Piece*>;

// What the piece's addresses span modulo the period, or with none as they are. The end may lie past the period.
Interval span_of(const Piece& piece, int64_t period) {
    if (!period) return {piece.low, piece.high, &piece};
    const int64_t start = (piece.low % period + period) % period;
    int64_t end = start + piece.element_size;
    for (const Axis& axis : piece.axes) end += std::abs(axis.stride) % period * (axis.size - 1);
    return {start, end, &piece};
}

std::vector<Group> parted(const Group& group, int64_t period) {
    std::vector<Interval> spans;
    int64_t reach = INT64_MIN;
    for (const Piece* piece : group) {
        spans.push_back(span_of(*piece, period));
        if (period) reach = std::max(reach, spans.back().end - period);
    }
    std::sort(spans.begin(), spans.end());
    std::vector<Group> parts(1);  // the first has those that a span from the end of the period comes round to
    for (const Interval& span : spans) {
        if (span.start >= reach) parts.emplace_back();
        parts.back().push_back(span.piece);
        reach = std::max(reach, span.end);
    }
    if (parts.size() > 1) {
        parts.back().insert(parts.back().end(), parts[0].begin(), parts[0].end());
        parts.erase(parts.begin());
    }
    return parts;
}

// Adds the piece's unbroken runs of bytes, unless they would be too many.
bool add_runs(const Piece& piece, std::vector<Interval>& runs) {
    const size_t first = runs.size();
    runs.push_back({piece.low, piece.low + piece.element_size, &piece});
    for (const Axis& axis : piece.sorted_axes()) {
        const size_t known = runs.size() - first;
        if (known == 1 && axis.stride <= runs[first].end - runs[first].start) {
            runs[first].end += axis.stride * (axis.size - 1);
            continue;
        }
        if (static_cast<double>(first) + static_cast<double>(known) * static_cast<double>(axis.size) > most_runs) {
            return false;
        }
        for (size_t index = first; index < first + known * (axis.size - 1); ++index) {
            runs.push_back({runs[index].start + axis.stride, runs[index].end + axis.stride, &piece});
        }
    }
    return true;
}

// These return the piece to name, which is one that is read if any is at fault.
const Piece* compare_runs(const Group& group) {
    std::vector<Interval> runs;
    for (const Piece* piece : group) {
        if (add_runs(*piece, runs)) continue;
        const auto is_before = [](const Piece* a, const Piece* b) { return a->is_written < b->is_written; };
        return *std::min_element(group.begin(), group.end(), is_before);
    }
    std::sort(runs.begin(), runs.end());
    Interval read{0, INT64_MIN, nullptr}, written = read;  // those that reach furthest so far
    for (const Interval& run : runs) {
        if (run.start < written.end) return run.piece;
        if (run.piece->is_written && run.start < read.end) return read.piece;
        Interval& furthest = run.piece->is_written ? written : read;
        if (run.end > furthest.end) furthest = run;
    }
    return nullptr;
}

const Piece* search(const Group& group, int partings) {
    const auto written = std::find_if(group.begin(), group.end(), [](const Piece* each) { return each->is_written; });
    if (group.size() < 2 || written == group.end()) return nullptr;
    std::vector<int64_t> periods{0};
    for (const Piece* piece : {*written, group.front(), group.back()}) {
        for (auto axis = piece->axes.rbegin(); axis != piece->axes.rend(); ++axis) {
            const int64_t period = std::abs(axis->stride);
            if (!std::count(periods.begin(), periods.end(), period)) periods.push_back(period);
        }
    }
    if (partings == most_partings) periods.clear();
    for (const int64_t period : periods) {
        const std::vector<Group> parts = parted(group, period);
        if (parts.size() == 1) continue;
        for (const Group& part : parts) {
            if (const Piece* found = search(part, partings + 1)) return found;
        }
        return nullptr;
    }
    return compare_runs(group);
}

bool is_written_in_place(const Piece& piece, const Images& images, int64_t entry, Span<const Use> uses) {
    return std::any_of(uses.begin(), uses.end(), [&](const Use& use) {
        const bool has_same_form = use.is_written && use.images->is_listed() == images.is_listed();
        return has_same_form && piece.is_same_view(Piece(*use.images, entry));
    });
}

}  // namespace

bool overlaps_itself(const Images& images, int64_t entry) {
    const Piece piece(images, entry);
    if (piece.is_empty) return false;
    int64_t covered = piece.element_size;
    for (const Axis& axis : piece.sorted_axes()) {
        if (axis.size > 1 && axis.stride < covered) return true;
        covered += axis.stride * (axis.size - 1);
    }
    return false;
}

std::optional<size_t> find_overlap(Span<const Use> uses, bool in_place, Arena& arena) {
    size_t count = 0;
    for (const Use& use : uses) count += use.images->entries();
    const Span<Piece> pieces = arena.uninitialised<Piece>(count);
    count = 0;
    const auto add = [&](bool are_written, auto is_wanted) {
        for (size_t place = 0; place < uses.size(); ++place) {
            const Images& images = *uses[place].images;
            for (int64_t entry = 0; uses[place].is_written == are_written && entry < images.entries(); ++entry) {
                Piece& piece = *new (&pieces[count]) Piece(images, entry);
                piece.use = place;
                piece.is_written = are_written;
                count += !piece.is_empty && is_wanted(piece, images, entry);
            }
        }
    };
    add(true, [](const Piece&, const Images&, int64_t) { return true; });
    const size_t written = count;
    if (!written) return std::nullopt;
    add(false, [&](const Piece& piece, const Images& images, int64_t entry) {
        if (written == 1 && !piece.meets(pieces[0])) return false;
        return !in_place || !is_written_in_place(piece, images, entry, uses);
    });
    if (count == 1) return std::nullopt;
    Group group(count);
    for (size_t place = 0; place < count; ++place) group[place] = &pieces[place];
    const Piece* found = search(group, 0);
    return found ? std::optional(found->use) : std::nullopt;
}

}  // namespace opspec_core

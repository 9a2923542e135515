// From a checked call to launches: which kernel of each stage, its records and its grid.
#pragma once

#include <atomic>

#include "call.hpp"

namespace opspec_core {

// Where a Plan's kernels come from: Python writes them on first use, and an exported library has them built in.
class Kernels : Immovable {
public:
    virtual ~Kernels() = default;

    // Null if there is none. Each stage has at least a general kernel.
    virtual const Kernel* find(const Variant& variant) = 0;

    // A HostFunction, or for a GPU, which is the current one, a CUfunction.
    virtual void* function(const Kernel& kernel, int32_t device) = 0;
};

// Runs the blocks numbered [first, last) of a grid that has `blocks` for each sample.
// With 0 of those, it settles the records of the samples [first, last).
using HostFunction = void(const void* records, int64_t record_step, const void* buffers, int64_t blocks, int64_t first,
                          int64_t last);

// Bytes of the host's that kernels read. For a GPU they are copied to `offset` in a block of its own memory.
struct Upload {
    Span<const char> bytes;
    int64_t offset;
};

struct Place {
    enum class Kind : uint8_t { callers, workspace, upload };

    Kind kind;
    char* address;   // on the host, for an upload
    int64_t offset;  // in the workspace, or among the uploads

    // On the host there are no uploads.
    char* resolved(char* workspace, char* uploads) const {
        if (kind == Kind::workspace) return workspace ? workspace + offset : nullptr;
        return kind == Kind::upload && uploads ? uploads + offset : address;
    }
};

struct Launch {
    const Kernel* kernel;
    void* function;
    Place records;
    int64_t record_bytes;
    int64_t samples, blocks;  // the blocks are for each sample, of which there may be none
    double positions;         // in all
    int64_t cleared_bytes;    // how much of the last buffer must be zero beforehand
    bool is_settled_on_device;
    Span<Place> buffers;
};

struct Launches {
    Span<Launch> items;
    Span<Upload> uploads;
    int64_t workspace_bytes = 0, upload_bytes = 0;

    // All are loaded before any runs, so that a failed build leaves nothing half-written.
    void load(Kernels& kernels, int32_t device) const {
        for (Launch& launch : items) launch.function = kernels.function(*launch.kernel, device);
    }
};

// The call must have its outputs.
Launches plan_launches(const Call& call, Kernels& kernels, Target target, Arena& arena);

inline std::atomic<int64_t> launches_made{0};

}  // namespace opspec_core

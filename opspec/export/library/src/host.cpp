#include <algorithm>
#include <cstdlib>
#include <future>
#include <thread>

#include "backends.hpp"

namespace opspec_library {
namespace {

constexpr double pixels_per_thread = 131072;

using Bytes = std::unique_ptr<unsigned char[]>;

int64_t thread_count() {
    static const int64_t count = [] {
        const char* setting = std::getenv("OPSPEC_THREADS");
        return std::max<int64_t>(setting && *setting ? std::atoi(setting) : (int)std::thread::hardware_concurrency(), 1);
    }();
    return count;
}

void run_blocks(const Launch& launch, void* const* buffers) {
    const int64_t total = launch.samples * launch.blocks;
    const int64_t worthwhile = (int64_t)std::min(launch.positions / pixels_per_thread, (double)total);
    const int64_t threads = std::clamp<int64_t>(worthwhile, 1, thread_count());
    const auto run_part = [&](int64_t part) {
        launch.kernel->on_host(launch.record, buffers, launch.blocks, total * part / threads, total * (part + 1) / threads);
    };
    std::vector<std::future<void>> others;
    // With no thread to be had, a part is deferred to this one.
    for (int64_t part = 1; part < threads; ++part) {
        others.push_back(std::async(std::launch::async | std::launch::deferred, run_part, part));
    }
    run_part(0);
    for (std::future<void>& other : others) other.get();
}

class HostStore : public Store {
public:
    void* allocate(size_t bytes) override { return blocks_.emplace_back(new unsigned char[bytes]).get(); }
    void copy(void* to, const void* from, size_t bytes, OpspecStream) override { std::memmove(to, from, bytes); }

private:
    std::vector<Bytes> blocks_;
};

}  // namespace

void run_on_host(const Launches& launches) {
    const Bytes workspace(new unsigned char[launches.workspace_bytes]);
    for (const Launch& launch : launches.items) {
        const std::vector<void*> buffers = launch.addresses(workspace.get());
        std::memset(buffers.back(), 0, launch.cleared_bytes);
        run_blocks(launch, buffers.data());
    }
}

std::unique_ptr<Store> host_store() { return std::make_unique<HostStore>(); }

}  // namespace opspec_library

#include "host.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <thread>

namespace opspec_core {
namespace {

constexpr double pixels_per_thread = 131072;
constexpr int64_t portions_per_thread = 8;  // enough that a thread which starts late only does less

struct Job {
    const Launch& launch;
    char* const* buffers;
    int64_t total, portion;
    int64_t seats;                 // how many more threads may join
    std::atomic<int64_t> next{0};  // the first block that nobody has taken

    void run(int64_t first, int64_t last, bool settles = false) const {
        auto* const function = reinterpret_cast<HostFunction*>(launch.function);
        function(launch.records.address, launch.kernel->variant.per_sample, static_cast<const void*>(buffers),
                 settles ? 0 : launch.blocks, first, last);
    }

    void work() {
        for (int64_t first = next.fetch_add(portion); first < total; first = next.fetch_add(portion)) {
            run(first, std::min(first + portion, total));
        }
    }
};

// Its threads start inside a call, and so take on the default float mode.
struct Pool {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t posted = PTHREAD_COND_INITIALIZER, finished = PTHREAD_COND_INITIALIZER;
    Job* job = nullptr;
    int64_t threads = 0, working = 0;
} pool;

// A forked child has none of its parent's threads.
[[maybe_unused]] const int at_fork = pthread_atfork(nullptr, nullptr, [] { pool = Pool(); });

void* serve(void* /*unused*/) {
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        while (!pool.job || !pool.job->seats) pthread_cond_wait(&pool.posted, &pool.lock);
        Job* const job = pool.job;
        --job->seats;
        ++pool.working;
        pthread_mutex_unlock(&pool.lock);
        job->work();
        pthread_mutex_lock(&pool.lock);
        if (!--pool.working) pthread_cond_signal(&pool.finished);
    }
}

// The threads never end, so a program that unloads this library must not take their code away.
void stay_loaded() {
    Dl_info found{};
    if (dladdr(&pool, &found)) dlopen(found.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
}

// While another call has the pool, this one has no help.
void share_out(Job& job) {
    static std::atomic<bool> is_pinned{false};
    if (!is_pinned.exchange(true)) stay_loaded();
    pthread_mutex_lock(&pool.lock);
    const bool has_pool = !pool.job;
    if (has_pool) {
        pool.job = &job;
        for (pthread_t thread{}; pool.threads < job.seats && !pthread_create(&thread, nullptr, serve, nullptr);) {
            pthread_detach(thread);
            ++pool.threads;
        }
        pthread_cond_broadcast(&pool.posted);
    }
    pthread_mutex_unlock(&pool.lock);
    job.work();
    if (!has_pool) return;
    pthread_mutex_lock(&pool.lock);
    job.seats = 0;
    while (pool.working) pthread_cond_wait(&pool.finished, &pool.lock);
    pool.job = nullptr;
    pthread_mutex_unlock(&pool.lock);
}

int64_t worthwhile_threads(const Launch& launch) {
    const auto blocks = static_cast<double>(launch.samples * launch.blocks);
    return static_cast<int64_t>(std::min(launch.positions / pixels_per_thread, blocks));
}

int64_t usable_cores() {
#ifdef __linux__
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
    return std::thread::hardware_concurrency();
}

}  // namespace

int64_t thread_count() {
    const char* const setting = std::getenv("OPSPEC_THREADS");  // NOLINT(concurrency-mt-unsafe)
    const char* const end = setting ? setting + std::strlen(setting) : nullptr;
    uint32_t chosen = 0;
    const std::from_chars_result read = std::from_chars(setting, end, chosen);
    const bool is_set = read.ec == std::errc() && read.ptr == end;
    return std::max<int64_t>(is_set ? chosen : usable_cores(), 1);
}

int64_t threads_for(const Launches& launches) {
    const auto is_large = [](const Launch& launch) { return worthwhile_threads(launch) > 1; };
    return std::any_of(launches.items.begin(), launches.items.end(), is_large) ? thread_count() : 1;
}

void run_on_host(const Launches& launches, char* workspace, int64_t threads, Arena& arena) {
    for (const Launch& launch : launches.items) {
        if (!launch.samples) continue;
        const Span<char*> buffers = arena.uninitialised<char*>(launch.buffers.size());
        for (size_t place = 0; place < buffers.size(); ++place) {
            buffers[place] = launch.buffers[place].resolved(workspace, nullptr);
        }
        if (launch.cleared_bytes) std::memset(buffers.back(), 0, launch.cleared_bytes);
        const int64_t sharing = threads > 1 ? std::min(threads, worthwhile_threads(launch)) : 1;
        Job job{launch, buffers.data(), launch.samples * launch.blocks, 0, sharing - 1};
        if (launch.is_settled_on_device) {
            job.run(0, launch.samples, true);
            ++launches_made;
        }
        if (sharing > 1) {
            job.portion = (job.total - 1) / (portions_per_thread * sharing) + 1;
            share_out(job);
        } else {
            job.run(0, job.total);
        }
        ++launches_made;
    }
}

}  // namespace opspec_core

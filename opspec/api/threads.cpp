// The threads that share a launch's blocks on the host. Waking Python's own would take longer than a small kernel runs.
#include <pthread.h>

typedef long long i64;
typedef void Kernel(const void* records, i64 record_step, const void* buffers, i64 blocks, i64 first, i64 last);

namespace {

struct Job {
    Kernel* kernel;
    const void *records, *buffers;
    i64 record_step, blocks, total, portion;
    i64 seats;     // how many more threads may join
    i64 next = 0;  // the first block that nobody has taken

    void work() {
        for (i64 first; (first = __atomic_fetch_add(&next, portion, __ATOMIC_RELAXED)) < total;) {
            kernel(records, record_step, buffers, blocks, first, first + portion < total ? first + portion : total);
        }
    }
};

struct Pool {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t posted = PTHREAD_COND_INITIALIZER, finished = PTHREAD_COND_INITIALIZER;
    Job* job = nullptr;
    i64 threads = 0, working = 0;
} pool;

void* serve(void*) {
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

// A forked child has none of its parent's threads.
const int at_fork = pthread_atfork(nullptr, nullptr, [] { pool = Pool(); });

}  // namespace

// Runs the blocks [0, total) on this thread and up to `helpers` more. While another call has the pool, it has no help.
extern "C" void run_shared(Kernel* kernel, const void* records, i64 record_step, const void* buffers, i64 blocks,
                           i64 total, i64 helpers) {
    const i64 portions = 8 * (helpers + 1);  // enough that a thread which starts late only does less
    Job job{kernel, records, buffers, record_step, blocks, total, (total + portions - 1) / portions, helpers};
    pthread_mutex_lock(&pool.lock);
    const bool has_pool = !pool.job;
    if (has_pool) {
        pool.job = &job;
        for (pthread_t thread; pool.threads < helpers && !pthread_create(&thread, nullptr, serve, nullptr);) {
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

// Times the spec's bench cases on random data: bench_@stem@ host|gpu [text that a case's name must hold]
#include <algorithm>
#include <chrono>
#include <random>

#include "support.hpp"

namespace {

struct Input {
    Form form;
    bool follows_layout;
};

struct Case {
    const char* name;
    OpspecLayout layout, out_layout;
    int64_t batch;
    int32_t outputs;
    std::vector<Input> inputs;
    void (*set)(Params&);
};

#include "bench_cases.inc"

constexpr int rounds = 7;
[[maybe_unused]] constexpr int gpu_calls_per_round = 10;
constexpr int64_t host_batch = 8;
constexpr size_t bytes_past_cache = 256 << 20, most_copies = 100;

// Floats are kept between 0 and 1, since NaN and subnormals may run at another speed.
Bytes random_image(const Form& form) {
    const size_t size = opspec_element_size(form.dtype);
    Bytes bytes(form.height * form.width * form.channels * size);
    std::mt19937 random(0);
    for (size_t at = 0; at < bytes.size(); at += size) {
        uint32_t bits = random();
        if (form.dtype == OPSPEC_FLOAT32) bits = 0x3B800000 + bits % 0x04000000;
        if (form.dtype == OPSPEC_BFLOAT16) bits = 0x3B80 + bits % 0x0400;
        if (form.dtype == OPSPEC_FLOAT16) bits = 0x1C00 + bits % 0x2000;
        std::memcpy(&bytes[at], &bits, size);
    }
    return bytes;
}

// One call's tensors, in memory of their own.
struct Job {
    Job(const Case& job, int64_t batch, int32_t device, const Params& params) {
        for (const Input& input : job.inputs) {
            const OpspecLayout layout = input.follows_layout ? job.layout : interleaved(job.layout);
            const OpspecTensor& tensor = inputs.emplace_back(allocated(input.form.packed(device, layout, batch)));
            const Bytes image = random_image(input.form);
            for (size_t at = 0; at < opspec_packed_bytes(&tensor); at += image.size()) {
                blocks.back().copy(blocks.back().data() + at, image.data(), image.size());
            }
        }
        dst = allocate_outputs(job.outputs, job.out_layout, inputs, params, blocks);
        for (const OpspecTensor& tensor : dst) bytes += opspec_packed_bytes(&tensor);
    }

    OpspecTensor allocated(OpspecTensor tensor) {
        bytes += opspec_packed_bytes(&tensor);
        tensor.data = blocks.emplace_back(tensor.device, opspec_packed_bytes(&tensor)).data();
        return tensor;
    }

    std::vector<Memory> blocks;
    Tensors inputs;
    Tensors dst;
    size_t bytes = 0;
};

template <class Work> double milliseconds_of(Work work, [[maybe_unused]] int32_t device) {
#if OPSPEC_CUDA
    if (device != OPSPEC_HOST) {
        cudaEvent_t start, end;
        check(cudaEventCreate(&start));
        check(cudaEventCreate(&end));
        work();  // so that the device is busy, and not waiting for the host, when the clock starts
        check(cudaEventRecord(start));
        for (int call = 0; call < gpu_calls_per_round; ++call) work();
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        float elapsed = 0;
        check(cudaEventElapsedTime(&elapsed, start, end));
        check(cudaEventDestroy(start));
        check(cudaEventDestroy(end));
        return elapsed / gpu_calls_per_round;
    }
#endif
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

void time_case(const Case& job, int32_t device) {
    Params params;
    job.set(params);
    const int64_t batch = device == OPSPEC_HOST ? std::min(job.batch, host_batch) : job.batch;
    std::vector<Job> copies;
    do {
        copies.emplace_back(job, batch, device, params);
    } while (copies.size() * copies[0].bytes < bytes_past_cache && copies.size() < most_copies);
    size_t turn = 0;
    const auto work = [&] {
        const Job& copy = copies[turn++ % copies.size()];
        run(copy.dst, copy.inputs, params);
    };
    for (size_t copy = 0; copy < copies.size(); ++copy) work();
    std::vector<double> times;
    for (int round = 0; round < rounds; ++round) times.push_back(milliseconds_of(work, device));
    std::sort(times.begin(), times.end());
    const double median = times[rounds / 2], spread = (times[rounds - 2] - times[1]) / median;
    std::printf("%-28s %6lld %9.3f %6.1f%% %8.1f\n", job.name, (long long)batch, median, 100 * spread, copies[0].bytes / median / 1e6);
}

}  // namespace

int main(int count, char** words) {
    const int32_t device = device_named(count > 1 ? words[1] : "");
    int timed = 0;
    std::printf("%-28s %6s %9s %7s %8s\n", "Case", "Batch", "ms", "Spread", "GB/s");
    try {
        for (const Case& job : cases) {
            if (count > 2 && !std::strstr(job.name, words[2])) continue;
            time_case(job, device);
            ++timed;
        }
    } catch (const std::exception& error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        return 1;
    }
    if (!timed) std::fprintf(stderr, "error: no bench case matches\n");
    return timed ? 0 : 2;
}

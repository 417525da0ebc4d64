// Measures what a program gets from CUDA itself, as the service's baseline. Each line that it
// prints is one JSON object, and the first names the device.
//
//   cuda_baseline jobs PROCESSES WARM_UP SECONDS DEPTH...
//       Processes with a context each scan 1,024 u32 from ordinary memory to ordinary memory, with
//       DEPTH jobs in flight on as many streams. Each depth gets a line for each of two forms:
//       "copy" moves the data by cudaMemcpyAsync, and "mapped" has the kernel use pinned memory in
//       place. `mps_processes` counts the processes under MPS. For example: jobs 12 0.2 1 1 32
//   cuda_baseline start REPEATS
//       Measures the time from a new process's first CUDA call to its first result, and the device
//       memory that it then holds. An untimed process keeps the device open meanwhile.
//   cuda_baseline pcie REPEATS
//       Measures the GB/s of copying 1 GiB of pinned memory to the device, and both ways at once.
//   cuda_baseline work WARM_UP SECONDS
//       Measures a program's kernels a second, once for each line that it reads. It waits for each
//       kernel. The line "long" asks for kernels that fill the GPU for some milliseconds, and
//       "short" for the small scan in place.
//
// Exit status: 0 done, 1 a failure or a wrong result, 2 usage.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cub/block/block_scan.cuh>
#include <iostream>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

namespace {

constexpr int ELEMENTS = 1024, THREADS = ELEMENTS / 4;
constexpr size_t JOB_BYTES = ELEMENTS * sizeof(uint32_t), PCIE_BYTES = size_t(1) << 30;
constexpr int MAX_PROCESSES = 64, MAX_DEPTH = 256;
// Latencies are counted in buckets under 1% wide, which reach to a minute.
constexpr int BUCKETS_PER_E = 128, BUCKETS = 25 * BUCKETS_PER_E;
// A process is stuck if it takes this much longer than it was asked to measure for.
constexpr unsigned TIMEOUT_SECONDS = 60;
// `work` waits for its lines for at most this long in all.
constexpr double WORK_SECONDS = 3600;

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (cudaError_t status = (call))                                                           \
            throw std::runtime_error(std::string(#call ": ") + cudaGetErrorString(status));        \
    } while (0)

double now() {
    using namespace std::chrono;
    return duration<double>(steady_clock::now().time_since_epoch()).count();
}

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

void print_device() {
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    std::printf("{\"device\": \"%s\", \"release\": \"CUDA %d.%d\"}\n", device.name,
                CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
}

// ---- Processes ----

// SharedState lies in memory that all the processes share, and starts as zeroes.
struct SharedState {
    std::atomic<bool> failed;
    std::atomic<int> arrivals, mps_processes;
    std::atomic<uint64_t> latencies[BUCKETS];
    double first_result[MAX_PROCESSES], free_bytes[MAX_PROCESSES];
};

// A Worker is one of `size` processes, numbered by `rank`.
struct Worker {
    SharedState &shared;
    int rank, size, barriers = 0;

    // barrier returns once every process has called it as often as this one has.
    void barrier() {
        shared.arrivals++;
        for (barriers++; shared.arrivals < barriers * size; usleep(200))
            if (shared.failed)
                std::exit(1);
    }
};

// run_workers runs `work` in new processes. The parent never uses CUDA, which a fork would break.
template <class Work> int run_workers(int size, double seconds, Work work) {
    void *memory = mmap(nullptr, sizeof(SharedState), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        std::perror("mmap");
        return 1;
    }
    SharedState &shared = *static_cast<SharedState *>(memory);
    for (int rank = 0; rank < size && !shared.failed; rank++) {
        pid_t child = fork();
        if (child < 0) {
            std::perror("fork");
            shared.failed = true;
        } else if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            alarm(TIMEOUT_SECONDS + unsigned(seconds));
            try {
                work(Worker{shared, rank, size});
            } catch (const std::exception &error) {
                if (!shared.failed.exchange(true))
                    std::fprintf(stderr, "%s\n", error.what());
                std::exit(1);
            }
            std::exit(0);
        }
    }
    for (int status; wait(&status) > 0;)
        if (status && !shared.failed.exchange(true))
            std::fprintf(stderr, "a process ended with wait status %d\n", status);
    return shared.failed;
}

// ---- Small jobs ----

__global__ void __launch_bounds__(THREADS) scan(const uint4 *x, uint4 *out) {
    using Scan = cub::BlockScan<uint32_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage scratch;
    uint4 loaded = x[threadIdx.x];
    uint32_t items[4] = {loaded.x, loaded.y, loaded.z, loaded.w};
    Scan(scratch).InclusiveSum(items, items);
    out[threadIdx.x] = make_uint4(items[0], items[1], items[2], items[3]);
}

// A Slot holds a stream and its buffers for one job at a time. They last as long as the process.
class Slot {
  public:
    explicit Slot(unsigned seed) : input(ELEMENTS), output(ELEMENTS), expected(ELEMENTS) {
        std::generate(input.begin() + 1, input.end(), std::mt19937(seed));
        std::partial_sum(input.begin(), input.end(), expected.begin());
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        CHECK(cudaHostAlloc(&pinned, 2 * JOB_BYTES, cudaHostAllocMapped));
        CHECK(cudaHostGetDevicePointer(&in_place, pinned, 0));
        CHECK(cudaMalloc(&resident, 2 * JOB_BYTES));
    }

    void submit(bool mapped) {
        input[0]++; // This changes every output, so that a stale result is caught.
        submitted = now();
        std::memcpy(pinned, input.data(), JOB_BYTES);
        uint4 *data = mapped ? in_place : resident;
        if (!mapped)
            CHECK(cudaMemcpyAsync(data, pinned, JOB_BYTES, cudaMemcpyHostToDevice, stream));
        scan<<<1, THREADS, 0, stream>>>(data, data + THREADS);
        CHECK(cudaGetLastError());
        if (!mapped)
            CHECK(cudaMemcpyAsync(pinned + THREADS, data + THREADS, JOB_BYTES,
                                  cudaMemcpyDeviceToHost, stream));
    }

    // finish waits for the job, and returns the time at which the result was in ordinary memory.
    double finish() {
        CHECK(cudaStreamSynchronize(stream));
        std::memcpy(output.data(), pinned + THREADS, JOB_BYTES);
        double finished = now();
        uint32_t differences = 0, first = input[0];
        for (int i = 0; i < ELEMENTS; i++)
            differences |= output[i] ^ (expected[i] + first);
        if (differences)
            throw std::runtime_error("wrong result");
        return finished;
    }

    double submitted = 0;

  private:
    std::vector<uint32_t> input, output, expected;
    cudaStream_t stream = nullptr;
    // Each of these holds the input and then the output.
    uint4 *pinned = nullptr, *in_place = nullptr, *resident = nullptr;
};

struct Phase {
    int depth;
    bool mapped;
    double warm_up, seconds;
};

// run_phase counts the jobs that end inside the timed window, by their latency.
std::vector<uint64_t> run_phase(std::vector<Slot> &slots, const Phase &phase) {
    std::vector<uint64_t> latencies(BUCKETS);
    double begin = now() + phase.warm_up, end = begin + phase.seconds;
    for (int i = 0; i < phase.depth; i++)
        slots[i].submit(phase.mapped);
    for (int i = 0, in_flight = phase.depth; in_flight; i = (i + 1) % phase.depth) {
        double finished = slots[i].finish(), ns = (finished - slots[i].submitted) * 1e9;
        if (finished >= end) {
            in_flight--;
            continue;
        }
        slots[i].submit(phase.mapped);
        if (finished >= begin)
            latencies[std::min(int(std::log(ns + 1) * BUCKETS_PER_E), BUCKETS - 1)]++;
    }
    return latencies;
}

// print_phase prints the latencies of all the processes, and clears them.
void print_phase(const Worker &self, const Phase &phase) {
    std::vector<uint64_t> below(BUCKETS);
    uint64_t jobs = 0;
    for (int i = 0; i < BUCKETS; i++)
        below[i] = jobs += self.shared.latencies[i].exchange(0);
    if (!jobs)
        throw std::runtime_error("no job ended within the timed seconds");
    auto us = [&](double share) {
        auto bucket = std::lower_bound(below.begin(), below.end(), share * jobs) - below.begin();
        return std::exp((bucket + 0.5) / BUCKETS_PER_E) / 1e3;
    };
    std::printf("{\"form\": \"%s\", \"processes\": %d, \"depth\": %d, \"mps_processes\": %d, "
                "\"jobs_per_second\": %.1f, \"p50_us\": %.2f, \"p99_us\": %.2f}\n",
                phase.mapped ? "mapped" : "copy", self.size, phase.depth,
                self.shared.mps_processes.load(), jobs / phase.seconds, us(0.5), us(0.99));
}

void time_jobs(Worker self, const std::vector<Phase> &phases) {
    int under_mps = 0;
    CHECK(cudaSetDevice(0));
    CHECK(cudaDeviceGetAttribute(&under_mps, cudaDevAttrMpsEnabled, 0));
    self.shared.mps_processes += under_mps != 0;
    if (self.rank == 0)
        print_device();
    std::vector<Slot> slots;
    for (const Phase &phase : phases) {
        // A first job loads the kernel and sets up the stream.
        while (int(slots.size()) < phase.depth) {
            slots.emplace_back(self.rank * MAX_DEPTH + slots.size()).submit(phase.mapped);
            slots.back().finish();
        }
        self.barrier();
        std::vector<uint64_t> latencies = run_phase(slots, phase);
        for (int i = 0; i < BUCKETS; i++)
            self.shared.latencies[i] += latencies[i];
        self.barrier();
        if (self.rank == 0)
            print_phase(self, phase);
    }
}

// ---- A program beside the daemon ----

// An Affine is the function x * factor + term, on wrapping integers.
struct Affine {
    uint32_t factor, term;

    Affine repeated(uint64_t times) const {
        Affine all = {1, 0};
        for (uint64_t i = 0; i < times; i++)
            all = {all.factor * factor, all.term * factor + term};
        return all;
    }
};

__global__ void __launch_bounds__(THREADS) repeat(uint32_t *values, Affine step, int times) {
    uint32_t *value = values + blockIdx.x * THREADS + threadIdx.x, x = *value;
    for (int i = 0; i < times; i++)
        x = x * step.factor + step.term;
    *value = x;
}

// LongKernels has a value for each thread that the GPU can hold. Every kernel changes all of them.
class LongKernels {
  public:
    LongKernels() {
        cudaDeviceProp device;
        CHECK(cudaGetDeviceProperties(&device, 0));
        blocks = device.multiProcessorCount * (device.maxThreadsPerMultiProcessor / THREADS);
        values.resize(size_t(blocks) * THREADS);
        std::iota(values.begin(), values.end(), 0U);
        CHECK(cudaMalloc(&resident, bytes()));
        CHECK(cudaMemcpy(resident, values.data(), bytes(), cudaMemcpyHostToDevice));
    }

    void run() {
        repeat<<<blocks, THREADS>>>(resident, step, STEPS);
        CHECK(cudaGetLastError());
        CHECK(cudaDeviceSynchronize());
        runs++;
    }

    void check() {
        CHECK(cudaMemcpy(values.data(), resident, bytes(), cudaMemcpyDeviceToHost));
        Affine all = step.repeated(STEPS).repeated(runs);
        for (uint32_t i = 0; i < values.size(); i++)
            if (values[i] != i * all.factor + all.term)
                throw std::runtime_error("wrong result");
    }

  private:
    static constexpr int STEPS = (1 << 18) + 1;
    const Affine step = {1664525, 1013904223};
    size_t bytes() const {
        return values.size() * sizeof(uint32_t);
    }

    int blocks = 0;
    uint64_t runs = 0;
    std::vector<uint32_t> values;
    uint32_t *resident = nullptr;
};

// rate_of calls `run` at least once and for at least `seconds`, and returns its calls a second.
template <class Run> double rate_of(Run run, double seconds) {
    double begin = now(), calls = 0, elapsed;
    do {
        run();
        calls++;
    } while ((elapsed = now() - begin) < seconds);
    return calls / elapsed;
}

void time_work(double warm_up, double seconds) {
    LongKernels long_kernels;
    Slot slot(1);
    print_device();
    for (std::string kind; std::getline(std::cin, kind);) {
        if (kind != "long" && kind != "short")
            throw std::runtime_error("a line is neither long nor short");
        auto run = [&, is_long = kind == "long"] {
            if (is_long)
                return long_kernels.run();
            slot.submit(true);
            slot.finish();
        };
        rate_of(run, warm_up);
        double rate = rate_of(run, seconds);
        long_kernels.check();
        std::printf("{\"kernels_per_second\": %.2f}\n", rate);
    }
}

// ---- A new process ----

// The processes start CUDA one at a time and keep their contexts, so each one's memory is the fall
// in free memory since the one before.
void time_start(Worker self) {
    SharedState &shared = self.shared;
    for (int turn = 0; turn < self.size; turn++) {
        if (turn == self.rank) {
            double begin = now();
            Slot slot(turn);
            slot.submit(false);
            shared.first_result[turn] = slot.finish() - begin;
            size_t free_bytes, total_bytes;
            CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
            shared.free_bytes[turn] = double(free_bytes);
        }
        self.barrier();
    }
    if (self.rank != 0)
        return;
    print_device();
    std::printf("{\"p50_us\": %.0f, \"untimed_us\": %.0f, \"device_bytes\": %.0f}\n",
                median({shared.first_result + 1, shared.first_result + self.size}) * 1e6,
                shared.first_result[0] * 1e6,
                (shared.free_bytes[0] - shared.free_bytes[self.size - 1]) / (self.size - 1));
}

// ---- PCIe ----

void time_pcie(int repeats) {
    print_device();
    uint32_t *source, *target, *arriving, *leaving;
    cudaStream_t up, down;
    CHECK(cudaMallocHost(&source, PCIE_BYTES));
    CHECK(cudaMallocHost(&target, PCIE_BYTES));
    CHECK(cudaMalloc(&arriving, PCIE_BYTES));
    CHECK(cudaMalloc(&leaving, PCIE_BYTES));
    CHECK(cudaStreamCreateWithFlags(&up, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&down, cudaStreamNonBlocking));
    std::iota(source, source + PCIE_BYTES / sizeof *source, 1U);

    auto speed = [&](bool both_ways) {
        std::vector<double> speeds;
        for (int i = 0; i <= repeats; i++) {
            double begin = now();
            CHECK(cudaMemcpyAsync(arriving, source, PCIE_BYTES, cudaMemcpyHostToDevice, up));
            if (both_ways)
                CHECK(cudaMemcpyAsync(target, leaving, PCIE_BYTES, cudaMemcpyDeviceToHost, down));
            CHECK(cudaDeviceSynchronize());
            if (i > 0)
                speeds.push_back(PCIE_BYTES / (now() - begin) / 1e9);
        }
        return median(speeds);
    };
    double to_device = speed(false);
    std::swap(arriving, leaving);
    double each_way = speed(true);
    if (std::memcmp(source, target, PCIE_BYTES) != 0)
        throw std::runtime_error("wrong result");
    std::printf("{\"to_device_gb_per_second\": %.2f, \"each_way_gb_per_second\": %.2f}\n",
                to_device, each_way);
}

double number(const char *text, double least, double most) {
    char *end;
    double value = std::strtod(text, &end);
    if (end > text && !*end && value >= least && value <= most)
        return value;
    std::fprintf(stderr, "cuda_baseline: \"%s\" is no number from %g to %g\n", text, least, most);
    std::exit(2);
}

} // namespace

int main(int argc, char **argv) {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    std::string command = argc > 1 ? argv[1] : "";
    if (command == "jobs" && argc > 5) {
        double warm_up = number(argv[3], 0, 3600), seconds = number(argv[4], 0.001, 3600);
        std::vector<Phase> phases;
        for (int i = 5; i < argc; i++)
            for (bool mapped : {false, true})
                phases.push_back({int(number(argv[i], 1, MAX_DEPTH)), mapped, warm_up, seconds});
        return run_workers(int(number(argv[2], 1, MAX_PROCESSES)),
                           phases.size() * (warm_up + seconds),
                           [&](Worker self) { time_jobs(self, phases); });
    }
    if (command == "start" && argc == 3)
        return run_workers(int(number(argv[2], 1, MAX_PROCESSES - 1)) + 1, 0, time_start);
    if (command == "pcie" && argc == 3) {
        int repeats = int(number(argv[2], 1, 100));
        return run_workers(1, repeats, [&](Worker) { time_pcie(repeats); });
    }
    if (command == "work" && argc == 4) {
        double warm_up = number(argv[2], 0, 3600), seconds = number(argv[3], 0.001, 3600);
        return run_workers(1, WORK_SECONDS, [&](Worker) { time_work(warm_up, seconds); });
    }
    std::fputs("Usage: cuda_baseline jobs PROCESSES WARM_UP SECONDS DEPTH... | start REPEATS | "
               "pcie REPEATS | work WARM_UP SECONDS\n",
               stderr);
    return 2;
}

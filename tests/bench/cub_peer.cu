// Times CUB, and plain CUDA reads and copies, for compare.py: see peers.py for the exchange.
#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cub/cub.cuh>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "keys.h"

namespace {

constexpr int BLOCKS = 4096, THREADS = 256;
constexpr int WARM_RUNS = 5;
// About 100 microseconds: ample for the host to queue one call behind it.
constexpr long long HOLD_CYCLES = 200000;
// Each element is a random level below this, which a float holds exactly. One peak is at it.
constexpr uint32_t LEVELS = 1 << 24;

void check(cudaError_t status) {
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}

template <class T> struct Memory {
    T *data = nullptr;
    explicit Memory(size_t count) {
        check(cudaMalloc(&data, std::max<size_t>(count, 1) * sizeof(T)));
        check(cudaMemset(data, 0, count * sizeof(T)));
    }
    Memory(const Memory &) = delete;
    ~Memory() {
        cudaFree(data);
    }
    T at(size_t index) const {
        T value;
        check(cudaMemcpy(&value, data + index, sizeof value, cudaMemcpyDeviceToHost));
        return value;
    }
};

template <class T> __global__ void fill(T *x, size_t count, size_t peak, unsigned long long *sum) {
    unsigned long long own = 0;
    for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += BLOCKS * THREADS) {
        uint32_t level = i == peak ? LEVELS : scramble(i) % LEVELS;
        x[i] = T(level);
        own += level;
    }
    atomicAdd(sum, own);
}

// Reads everything with four wide loads in flight a thread, and all but never writes.
__global__ void read_all(const uint4 *x, size_t count, uint32_t *sink) {
    uint32_t mixed = 0;
#pragma unroll
    for (int k = 0; k < 4; k++) {
        size_t i = (size_t(blockIdx.x) * 4 + k) * THREADS + threadIdx.x;
        uint4 v = i < count ? x[i] : uint4{};
        mixed ^= v.x ^ v.y ^ v.z ^ v.w;
    }
    if (mixed == UINT32_MAX)
        *sink = mixed;
}

__global__ void hold() {
    for (long long start = clock64(); clock64() - start < HOLD_CYCLES;) {
    }
}

// Each call is queued behind a kernel that holds the device, so its launch is not in its time.
template <class Call> double median_ns(int repeats, Call call) {
    cudaEvent_t start, stop;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    std::vector<float> ms(WARM_RUNS + repeats);
    for (float &sample : ms) {
        hold<<<1, 1>>>();
        check(cudaEventRecord(start));
        check(call());
        check(cudaEventRecord(stop));
        check(cudaEventSynchronize(stop));
        check(cudaEventElapsedTime(&sample, start, stop));
    }
    check(cudaEventDestroy(start));
    check(cudaEventDestroy(stop));
    std::sort(ms.begin() + WARM_RUNS, ms.end());
    return ms[WARM_RUNS + repeats / 2] * 1e6;
}

// A CUB call says how much scratch memory it needs when it is given none.
template <class Call> double cub_median_ns(int repeats, Call call) {
    size_t size = 0;
    check(call(nullptr, size));
    Memory<char> scratch(size);
    return median_ns(repeats, [&] { return call(scratch.data, size); });
}

bool is_sum(uint32_t got, unsigned long long sum) {
    return got == uint32_t(sum);
}

bool is_sum(float got, unsigned long long sum) {
    return std::fabs(got - double(sum)) <= 1e-3 * double(sum);
}

template <class T> double measure(const std::string &work, int count, size_t first, int repeats) {
    Memory<T> input(first + count), output(first + count);
    Memory<unsigned long long> sum(1);
    Memory<int64_t> index(1);
    T *x = input.data + first, *out = output.data + first;
    int peak = count - 1 - count / 37;
    fill<<<BLOCKS, THREADS>>>(x, count, peak, sum.data);
    check(cudaGetLastError());

    double ns;
    bool right = true;
    if (work == "scan") {
        ns = cub_median_ns(repeats, [&](void *scratch, size_t &size) {
            return cub::DeviceScan::InclusiveSum(scratch, size, x, out, count);
        });
        right = is_sum(output.at(first + count - 1), sum.at(0));
    } else if (work == "sum") {
        ns = cub_median_ns(repeats, [&](void *scratch, size_t &size) {
            return cub::DeviceReduce::Sum(scratch, size, x, out, count);
        });
        right = is_sum(output.at(first), sum.at(0));
    } else if (work == "argmax") {
        ns = cub_median_ns(repeats, [&](void *scratch, size_t &size) {
            return cub::DeviceReduce::ArgMax(scratch, size, x, out, index.data, count);
        });
        right = index.at(0) == peak;
    } else if (work == "copy") {
        ns = median_ns(repeats, [&] {
            return cudaMemcpyAsync(out, x, count * sizeof(T), cudaMemcpyDeviceToDevice);
        });
    } else if (work == "read") {
        ns = median_ns(repeats, [&] {
            read_all<<<count / (16 * THREADS) + 1, THREADS>>>(reinterpret_cast<uint4 *>(input.data),
                                                              count / 4,
                                                              reinterpret_cast<uint32_t *>(out));
            return cudaGetLastError();
        });
    } else {
        throw std::runtime_error("no such operation");
    }
    if (!right)
        throw std::runtime_error("wrong result");
    return ns;
}

template <class T>
__global__ void fill_keys(key_source source, T *keys, uint32_t *values, size_t count) {
    for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += BLOCKS * THREADS) {
        keys[i] = T(key_at(&source, i));
        if (values)
            values[i] = uint32_t(i);
    }
}

// Both tallies stay 0 after a right sort: the misplaced keys, and a checksum less the input's.
template <class T>
__global__ void tally_faults(const T *x, const T *keys, const uint32_t *values, size_t count,
                             unsigned long long *tallies) {
    unsigned long long misplaced = 0, checksum = 0;
    for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += BLOCKS * THREADS) {
        checksum += scramble(keys[i]) - scramble(x[i]);
        misplaced += i > 0 && keys[i - 1] > keys[i];
        if (values) {
            misplaced += values[i] >= count || x[values[i]] != keys[i];
            misplaced += i > 0 && keys[i - 1] == keys[i] && values[i - 1] >= values[i];
        }
    }
    atomicAdd(&tallies[0], misplaced);
    atomicAdd(&tallies[1], checksum);
}

// These forms of the sort leave their input as it was, as vkmill's does.
template <class T>
double measure_sort(bool pairs, key_kind kind, int count, size_t offset, int repeats) {
    size_t first = offset / sizeof(T), first_value = offset / sizeof(uint32_t);
    size_t value_count = pairs ? first_value + count : 0;
    Memory<T> input(first + count), output(first + count);
    Memory<uint32_t> input_values(value_count), output_values(value_count);
    T *x = input.data + first, *keys = output.data + first;
    uint32_t *values = pairs ? input_values.data + first_value : nullptr;
    uint32_t *moved = pairs ? output_values.data + first_value : nullptr;
    key_source source = {kind, 8 * sizeof(T), false, 0, UINT64_MAX / count};
    fill_keys<<<BLOCKS, THREADS>>>(source, x, values, count);
    check(cudaGetLastError());

    double ns = cub_median_ns(repeats, [&](void *scratch, size_t &size) {
        return pairs ? cub::DeviceRadixSort::SortPairs(scratch, size, x, keys, values, moved, count)
                     : cub::DeviceRadixSort::SortKeys(scratch, size, x, keys, count);
    });
    Memory<unsigned long long> tallies(2);
    tally_faults<<<BLOCKS, THREADS>>>(x, keys, moved, count, tallies.data);
    check(cudaGetLastError());
    if (tallies.at(0) || tallies.at(1))
        throw std::runtime_error("wrong result");
    return ns;
}

key_kind find_kind(const std::string &name) {
    const std::vector<std::string> names = {KEY_KIND_NAMES};
    auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end())
        throw std::runtime_error("no such kind of keys");
    return key_kind(found - names.begin());
}

double answer(const std::string &line) {
    std::istringstream words(line);
    std::string work, dtype, axis, keys;
    int repeats = 0;
    size_t offset = 0, k = 0, count = 1;
    words >> repeats >> work >> dtype >> axis >> offset >> keys >> k;
    for (size_t length; words >> length;)
        count *= length;
    bool sorts = work == "sort" || work == "pairs";
    if (repeats < 1 || count > INT_MAX || (dtype != "u32" && dtype != (sorts ? "u64" : "f32")))
        throw std::runtime_error("only u32, f32 and u64 keys are timed, below 2^31 elements");
    if (sorts)
        return (dtype == "u32" ? measure_sort<uint32_t>
                               : measure_sort<uint64_t>)(work == "pairs", find_kind(keys), count,
                                                         offset, repeats);
    return (dtype == "u32" ? measure<uint32_t> : measure<float>)(work, count, offset / 4, repeats);
}

} // namespace

int main() {
    cudaDeviceProp device;
    if (cudaError_t status = cudaGetDeviceProperties(&device, 0)) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
        return 1;
    }
    std::printf("%s\nCUB %d.%d.%d\n", device.name, CUB_MAJOR_VERSION, CUB_MINOR_VERSION,
                CUB_SUBMINOR_VERSION);
    for (std::string line; std::getline(std::cin, line);) {
        try {
            std::printf("%.0f\n", answer(line));
        } catch (const std::runtime_error &error) {
            std::printf("%s\n", error.what());
        }
    }
}

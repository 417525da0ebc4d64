// Times CUB, and plain CUDA reads and copies. baselines.py describes the input and output.
#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cub/cub.cuh>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/bench/keys.h"
#include "tests/bench/patterns.h"

namespace {

constexpr int BLOCKS = 4096, THREADS = 256;
constexpr size_t WARM_RUNS = 5;
// A slow call stops repeating after this much device time, once it has run twice.
constexpr double TIME_LIMIT_MS = 500;
// The holding kernel spins for about 100 microseconds, in which the host queues one call.
constexpr long long HOLD_CYCLES = 200000;
// Each element is a random integer below LEVELS, which a float holds exactly, except for one peak
// that equals LEVELS.
constexpr uint32_t LEVELS = 1 << 24;

void check(cudaError_t status) {
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}

// Memory owns an array on the device, which starts as zeroes or as a copy of a vector.
template <class T> struct Memory {
    T *data = nullptr;
    explicit Memory(size_t count) {
        check(cudaMalloc(&data, std::max<size_t>(count, 1) * sizeof(T)));
        check(cudaMemset(data, 0, count * sizeof(T)));
    }
    explicit Memory(const std::vector<T> &values) : Memory(values.size()) {
        check(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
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

// read_all measures the read limit. Each thread has four wide loads in flight, and its rare write
// keeps the compiler from dropping them.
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

// median_ns queues each call behind a kernel that holds the device, to leave the launch untimed.
template <class Call> double median_ns(int repeats, Call call) {
    cudaEvent_t start, stop;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    std::vector<float> ms;
    double spent = 0;
    while (ms.size() < WARM_RUNS + repeats && (ms.size() < 2 || spent < TIME_LIMIT_MS)) {
        hold<<<1, 1>>>();
        check(cudaEventRecord(start));
        check(call());
        check(cudaEventRecord(stop));
        check(cudaEventSynchronize(stop));
        check(cudaEventElapsedTime(&ms.emplace_back(), start, stop));
        spent += ms.back();
    }
    check(cudaEventDestroy(start));
    check(cudaEventDestroy(stop));
    ms.erase(ms.begin(), ms.begin() + std::min(WARM_RUNS, ms.size() / 2));
    std::sort(ms.begin(), ms.end());
    return ms[ms.size() / 2] * 1e6;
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

// A Case is one line of the input.
struct Case {
    std::string work, dtype, segment_dtype;
    int repeats = 0, count = 0, keep = 0;
    size_t offset = 0;
    key_kind keys = KEYS_UNIFORM;
    pattern segments = {};
};

template <class Offset> std::vector<Offset> make_offsets(pattern segments, int count) {
    std::vector<Offset> offsets = {0};
    while (offsets.back() < count)
        offsets.push_back(Offset(segment_end(segments, count, offsets.size() - 1, offsets.back())));
    return offsets;
}

template <class Offset> __device__ size_t segment_start(const Offset *offsets, size_t n, size_t i) {
    size_t low = 0;
    for (size_t high = n; high - low > 1;) {
        size_t middle = (low + high) / 2;
        (size_t(offsets[middle]) <= i ? low : high) = middle;
    }
    return offsets[low];
}

// tally_faults counts the misplaced keys, and subtracts the input's checksum from the output's.
// Both tallies stay 0 after a correct sort.
template <class T, class Offset>
__global__ void tally_faults(const T *x, const T *keys, const uint32_t *values, size_t count,
                             const Offset *offsets, size_t n, unsigned long long *tallies) {
    unsigned long long misplaced = 0, checksum = 0;
    for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += BLOCKS * THREADS) {
        size_t start = segment_start(offsets, n, i);
        checksum += scramble(keys[i] ^ scramble(start)) - scramble(x[i] ^ scramble(start));
        misplaced += i > start && keys[i - 1] > keys[i];
        if (values) {
            misplaced += values[i] >= count || x[values[i]] != keys[i];
            misplaced += i > start && keys[i - 1] == keys[i] && values[i - 1] >= values[i];
        }
    }
    atomicAdd(&tallies[0], misplaced);
    atomicAdd(&tallies[1], checksum);
}

// time_sort times and checks sort(scratch, size, x, keys, values, moved), whose last two arguments
// are null for keys alone. These forms of CUB's sorts keep their input, as vkmill's sort does.
template <class T, class Offset, class Sort>
double time_sort(const Case &c, const Offset *offsets, size_t n, Sort sort) {
    bool pairs = c.work == "pairs";
    size_t first = c.offset / sizeof(T), first_value = c.offset / sizeof(uint32_t);
    size_t value_count = pairs ? first_value + c.count : 0;
    Memory<T> input(first + c.count), output(first + c.count);
    Memory<uint32_t> input_values(value_count), output_values(value_count);
    T *x = input.data + first, *keys = output.data + first;
    uint32_t *values = pairs ? input_values.data + first_value : nullptr;
    uint32_t *moved = pairs ? output_values.data + first_value : nullptr;
    key_source source = {c.keys, 8 * sizeof(T), false, 0, UINT64_MAX / c.count};
    fill_keys<<<BLOCKS, THREADS>>>(source, x, values, c.count);
    check(cudaGetLastError());

    double ns = cub_median_ns(c.repeats, [&](void *scratch, size_t &size) {
        return sort(scratch, size, x, keys, values, moved);
    });
    Memory<unsigned long long> tallies(2);
    tally_faults<<<BLOCKS, THREADS>>>(x, keys, moved, c.count, offsets, n, tallies.data);
    check(cudaGetLastError());
    if (tallies.at(0) || tallies.at(1))
        throw std::runtime_error("wrong result");
    return ns;
}

template <class T> double measure_sort(const Case &c) {
    Memory<int> whole(std::vector<int>{0, c.count});
    auto sort = [&](void *scratch, size_t &size, T *x, T *keys, uint32_t *values, uint32_t *moved) {
        using Sort = cub::DeviceRadixSort;
        return values ? Sort::SortPairs(scratch, size, x, keys, values, moved, c.count)
                      : Sort::SortKeys(scratch, size, x, keys, c.count);
    };
    return time_sort<T>(c, whole.data, 1, sort);
}

std::string whole_number(double value) {
    return std::to_string(std::llround(value));
}

// measure_segmented_sort returns the time of the faster of CUB's two stable sorts, and a remark
// with both times.
template <class Offset>
std::string measure_segmented_sort(const Case &c, const Offset *offsets, int n) {
    using T = uint32_t;
    auto by_size = [&](void *scratch, size_t &size, T *x, T *keys, T *values, T *moved) {
        using Sort = cub::DeviceSegmentedSort;
        return values
                   ? Sort::StableSortPairs(scratch, size, x, keys, values, moved, c.count, n,
                                           offsets, offsets + 1)
                   : Sort::StableSortKeys(scratch, size, x, keys, c.count, n, offsets, offsets + 1);
    };
    auto by_radix = [&](void *scratch, size_t &size, T *x, T *keys, T *values, T *moved) {
        using Sort = cub::DeviceSegmentedRadixSort;
        return values ? Sort::SortPairs(scratch, size, x, keys, values, moved, c.count, n, offsets,
                                        offsets + 1)
                      : Sort::SortKeys(scratch, size, x, keys, c.count, n, offsets, offsets + 1);
    };
    double first = time_sort<T>(c, offsets, n, by_size);
    double second = time_sort<T>(c, offsets, n, by_radix);
    return whole_number(std::min(first, second)) + " DeviceSegmentedSort took " +
           whole_number(first / 1e3) + " µs, and DeviceSegmentedRadixSort " +
           whole_number(second / 1e3);
}

template <class T> std::vector<T> download(const T *from, size_t count) {
    std::vector<T> values(count);
    check(cudaMemcpy(values.data(), from, count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
}

template <class Offset> double measure_segmented_sum(const Case &c, const Offset *offsets, int n) {
    size_t first = c.offset / sizeof(float);
    Memory<float> input(first + c.count), output(first + n);
    Memory<unsigned long long> total(1);
    float *x = input.data + first, *out = output.data + first;
    fill<<<BLOCKS, THREADS>>>(x, c.count, c.count, total.data);
    check(cudaGetLastError());

    double ns = cub_median_ns(c.repeats, [&](void *scratch, size_t &size) {
        return cub::DeviceSegmentedReduce::Sum(scratch, size, x, out, n, offsets, offsets + 1);
    });
    std::vector<float> sums = download(out, n);
    std::vector<Offset> ends = download(offsets + 1, n);
    for (int segment = 0, i = 0; segment < n; segment++) {
        unsigned long long sum = 0;
        for (; i < ends[segment]; i++)
            sum += scramble(i) % LEVELS;
        if (!is_sum(sums[segment], sum))
            throw std::runtime_error("wrong result");
    }
    return ns;
}

template <class Offset> std::string measure_segments(const Case &c) {
    std::vector<Offset> offsets = make_offsets<Offset>(c.segments, c.count);
    Memory<Offset> resident(offsets);
    int n = int(offsets.size() - 1);
    if (c.work == "sum" && c.dtype == "f32")
        return whole_number(measure_segmented_sum(c, resident.data, n));
    if ((c.work == "sort" || c.work == "pairs") && c.dtype == "u32")
        return measure_segmented_sort(c, resident.data, n);
    throw std::runtime_error("only sums of f32 and sorts of u32 are timed in segments");
}

// fill_masked sets each element to its index, so that the output shows where it came from.
__global__ void fill_masked(uint32_t *x, uint8_t *mask, size_t count, int keep,
                            unsigned long long *kept) {
    unsigned long long own = 0;
    for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += BLOCKS * THREADS) {
        x[i] = uint32_t(i);
        own += mask[i] = mask_keeps(keep, i);
    }
    atomicAdd(kept, own);
}

double measure_compact(const Case &c) {
    size_t first = c.offset / sizeof(uint32_t);
    Memory<uint32_t> input(first + c.count), output(first + c.count);
    Memory<uint8_t> flags(c.offset + c.count);
    Memory<unsigned long long> kept(1);
    Memory<int> length(1);
    uint32_t *x = input.data + first, *out = output.data + first;
    uint8_t *mask = flags.data + c.offset;
    fill_masked<<<BLOCKS, THREADS>>>(x, mask, c.count, c.keep, kept.data);
    check(cudaGetLastError());

    double ns = cub_median_ns(c.repeats, [&](void *scratch, size_t &size) {
        return cub::DeviceSelect::Flagged(scratch, size, x, mask, out, length.data, c.count);
    });
    std::vector<uint32_t> got = download(out, kept.at(0));
    bool right = size_t(length.at(0)) == got.size();
    for (size_t i = 0; right && i < got.size(); i++)
        right = mask_keeps(c.keep, got[i]) && (i == 0 || got[i - 1] < got[i]);
    if (!right)
        throw std::runtime_error("wrong result");
    return ns;
}

int find_name(const std::string &name, const std::vector<std::string> &names) {
    auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end())
        throw std::runtime_error("no such kind as " + name);
    return int(found - names.begin());
}

pattern find_pattern(const std::string &name) {
    if (uint64_t length = std::strtoull(name.c_str(), nullptr, 10))
        return {PATTERN_EVEN, length};
    return {pattern_kind(find_name(name, {PATTERN_NAMES})), 0};
}

Case parse(const std::string &line) {
    std::istringstream words(line);
    Case c;
    std::string axis, keys, extra, segments;
    size_t k = 0, count = 1;
    words >> c.repeats >> c.work >> c.dtype >> axis >> c.offset >> keys >> k;
    for (size_t length; words >> length;)
        count *= length;
    words.clear();
    if (words >> extra && extra == "keep")
        words >> c.keep;
    else if (words >> segments >> c.segment_dtype)
        c.segments = find_pattern(segments);
    if (keys != "none")
        c.keys = key_kind(find_name(keys, {KEY_KIND_NAMES}));
    if (c.repeats < 1 || count > INT_MAX)
        throw std::runtime_error("only cases below 2^31 elements are timed");
    c.count = int(count);
    return c;
}

std::string answer(const Case &c) {
    if (!c.segment_dtype.empty())
        return (c.segment_dtype == "i64" ? measure_segments<int64_t> : measure_segments<int>)(c);
    bool sorts = c.work == "sort" || c.work == "pairs", u32 = c.dtype == "u32";
    if (c.work == "compact" && u32)
        return whole_number(measure_compact(c));
    if (!u32 && c.dtype != (sorts ? "u64" : "f32"))
        throw std::runtime_error("only u32, f32 and u64 keys are timed");
    if (sorts)
        return whole_number((u32 ? measure_sort<uint32_t> : measure_sort<uint64_t>)(c));
    return whole_number(
        (u32 ? measure<uint32_t> : measure<float>)(c.work, c.count, c.offset / 4, c.repeats));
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
            std::printf("%s\n", answer(parse(line)).c_str());
        } catch (const std::runtime_error &error) {
            std::printf("%s\n", error.what());
        }
    }
}

// Adds args.rounds tiles of values to the histogram at ARG_OUT, which has a row of bins for every
// args.extent values. If the bins that a workgroup can meet fit shared memory, it counts there and
// adds its totals at the end. Otherwise shared memory counts the bins that the workgroup meets
// first, which include most frequent ones, and other values take an atomic in device memory.
// Accumulators: u32 u64
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/histogram/args.h"
#include "shaders/radix/keys.glsl"

shared uint counters[HISTOGRAM_COUNTERS];

// A 64-bit count is added as two words with a carry, which needs no 64-bit atomics.
void add_to_count(uint64_t entry, uint count) {
    uint64_t address = args.address[ARG_OUT] + entry * size_of(OUT_TYPE);
    uint before = atomicAdd(Bytes4(address).value, count);
    if (size_of(OUT_TYPE) == 8 && before + count < before)
        atomicAdd(Bytes4(address + 4).value, 1);
}

// When the bins do not fit, each of the first TAGS counters is a tag for one of the other counters.
// A tag is one more than the bin that is counted there, or 0 until a bin claims it.
const uint TAGS = HISTOGRAM_COUNTERS / 2;

// Counts a value in shared memory, or returns false if another bin has the counter.
bool count_by_tag(uint bin) {
    uint entry = (bin * 0x9e3779b9u >> 16) * TAGS >> 16, tag = counters[entry];
    if (tag == 0)
        tag = atomicCompSwap(counters[entry], 0, bin + 1);
    if (tag != 0 && tag != bin + 1)
        return false;
    atomicAdd(counters[TAGS + entry], 1);
    return true;
}

void main() {
    if (group_is_idle())
        return;
    uint slice = args.rounds * TILE;
    uint64_t first = uint64_t(group_index()) * slice, first_row = quotient(first, args.extent);
    uint64_t bins = args.BIN_COUNT;
    uint filled = uint(min(args.VALUE_COUNT - first, uint64_t(slice)));
    uint row_length = uint(min(args.extent, uint64_t(slice)));
    uint first_row_end = uint(min((first_row + 1) * args.extent - first, uint64_t(filled)));
    uint rows = 1 + (filled - first_row_end + row_length - 1) / row_length;
    // `used` is the number of shared counters in use, or 0 if the workgroup meets too many bins.
    uint used = rows * bins <= HISTOGRAM_COUNTERS ? rows * uint(bins) : 0;
    bool tagged = used == 0 && rows * bins < ~0u;
    uint cleared = tagged ? HISTOGRAM_COUNTERS : used;
    for (uint counter = thread_index(); counter < cleared; counter += THREADS)
        counters[counter] = 0;
    barrier();

    bits_t mask = bits_t(args.BIN_MASK), last_bin = bits_t(min(bins - 1, uint64_t(mask)));
    if (is_signed(IN_TYPE))
        last_bin = min(last_bin, top_bit(IN_TYPE) - 1);
    uint low = args.low_bit;
    bool outside = false;
    for (uint done = 0; done < filled; done += TILE) {
        load_keys(first + done, filled - done);
        UNROLLED(item, ITEMS) {
            bits_t bin = key_of(item) >> low & mask;
            if (!item_exists(item, filled - done))
                continue;
            outside = outside || bin > last_bin;
            if (bin > last_bin)
                continue;
            uint position = done + item_position(item), row = 0;
            if (position >= first_row_end)
                row = 1 + (position - first_row_end) / row_length;
            if (used != 0)
                atomicAdd(counters[row * uint(bins) + uint(bin)], 1);
            else if (!tagged || !count_by_tag(row * uint(bins) + uint(bin)))
                add_to_count((first_row + row) * bins + bin, 1);
        }
    }
    if (subgroupAny(outside) && subgroupElect())
        fail_job(FAULT_OUTSIDE_BINS);
    barrier();
    for (uint counter = thread_index(); counter < used; counter += THREADS) {
        if (counters[counter] != 0)
            add_to_count(first_row * bins + counter, counters[counter]);
    }
    for (uint entry = thread_index(); tagged && entry < TAGS; entry += THREADS) {
        if (counters[entry] != 0)
            add_to_count(first_row * bins + counters[entry] - 1, counters[TAGS + entry]);
    }
}

// Counts the digits of args.rounds tiles of a row, at PLACES places from args.low_bit up, into
// ARG_COUNTS. COUNTING says whose counts they are. If ARG_OUT is elsewhere than ARG_IN, the keys
// are copied there as they were counted.
// Accumulators: u32 u64
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/keys.glsl"
#include "daemon/ops/sort/count.glsl"

void main() {
    if (group_is_idle())
        return;
    row_tile here = find_row_tile(args.rounds * TILE);
    count_slice(here);
    uint64_t first = uint64_t(COUNTING == COUNT_TILES ? group_index() : here.row) * DIGITS * PLACES;
    for (uint entry = thread_index(); entry < DIGITS * PLACES; entry += THREADS) {
        uint count = count_of(entry);
        Bytes4 total = Bytes4(args.address[ARG_COUNTS] + (first + entry) * 4);
        if (COUNTING == COUNT_TILES)
            total.value = count;
        else if (count != 0)
            atomicAdd(total.value, count);
    }
}

// The histogram pass of a radix sort or select. A workgroup counts the digits of args.rounds tiles
// in shared memory, at PLACES digit places from args.low_bit up, and adds them to ARG_COUNTS. If
// ARG_OUT differs from ARG_IN, it also copies the keys there, exactly as it counted them.
// Accumulators: u32 u64
#include "shaders/lib/kernel.glsl"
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

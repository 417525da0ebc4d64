// The histogram of one digit in each tile of the long segments. It may copy keys, like count.comp.
// Accumulators: u32 u64
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/sort/count.glsl"
#include "daemon/ops/sort/segments/long.glsl"

void main() {
    if (group_is_idle())
        return;
    long_tile tile;
    for (uint index = group_index(); find_long_tile(index, tile); index += args.groups) {
        count_slice(tile.here);
        for (uint digit = thread_index(); digit < DIGITS; digit += THREADS)
            count_at(digit_entry(tile, digit)).value = count_of(digit);
        barrier();
    }
}

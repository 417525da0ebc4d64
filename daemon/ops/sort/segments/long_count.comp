// Counts one digit in each tile of the long segments. Like sort/count.comp, it may copy the keys.
// Accumulators: u32 u64
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/keys.glsl"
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

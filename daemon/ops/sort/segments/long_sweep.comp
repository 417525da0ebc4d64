// A radix pass over the long segments: ranks each tile by a digit, and scatters it to the offsets
// that the scanned counts give. It is sweep.comp for tiles that come from a list.
// Accumulators: u32 u64
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/sort/rank.glsl"
#include "daemon/ops/sort/scatter.glsl"
#include "daemon/ops/sort/segments/long.glsl"

void sweep(long_tile tile) {
    load_keys(tile.here.first, tile.here.filled);
    uint starts[OWNED];
    UNROLLED(which, OWNED) {
        uint64_t entry = digit_entry(tile, owned_digit(which) % DIGITS);
        starts[which] = count_at(entry).value + chunk_sum(uint(entry / DIGITS)).value -
                        chunk_sum(tile.first_index).value;
    }

    digit_field digit = digit_at(args.low_bit);
    UNROLLED(item, ITEMS) digits[item] = digit_of(key_of(item), digit);
    count_digits();
    if (HAS_PAYLOAD)
        load_tile_payload(tile.here);
    start_digits();
    rank_items();
    scatter_keys_to_shared();
    if (owns_digits())
        UNROLLED(which, OWNED) moves[owned_digit(which)] = starts[which] - digit_starts[which];
    scatter(digit, tile.segment_start, tile.segment_length);
}

void main() {
    if (group_is_idle())
        return;
    long_tile tile;
    for (uint index = group_index(); find_long_tile(index, tile); index += args.groups) {
        sweep(tile);
        barrier();
    }
}

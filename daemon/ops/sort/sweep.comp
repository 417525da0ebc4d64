// One pass of a radix sort: moves each tile's keys, and their payload, to their places by one
// digit. A carried pass finds those places at ARG_TILE_OFFSETS, as [rows, tiles, DIGITS]. With look-back,
// a row's first tile works them out from the row's counts at ARG_COUNTS.
// Accumulators: u32 u64
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/keys.glsl"
#include "shaders/lib/digits.glsl"
#include "shaders/lib/ballot.glsl"
#include "shaders/lib/payload.glsl"
#include "daemon/ops/sort/rank.glsl"
#include "daemon/ops/sort/scatter.glsl"
#include "daemon/ops/sort/look_back.glsl"

uint row_starts[OWNED];

void start_row(uint row) {
    uint64_t from = array_from(ARG_COUNTS, TYPE_U32, uint64_t(row) * DIGITS * size_of(IN_TYPE));
    uint counts[OWNED];
    UNROLLED(which, OWNED) {
        uint entry = owned_digit(which) % DIGITS * size_of(IN_TYPE) + args.sweep;
        counts[which] = Bytes4(element_at(from, TYPE_U32, entry)).value;
    }
    uint start = exclusive_digit_sum(counts);
    UNROLLED(which, OWNED) {
        row_starts[which] = start;
        start += counts[which];
    }
}

void publish_counts(uint tile) {
    UNROLLED(which, OWNED) {
        publish(owned_digit(which), tile == 0 ? COMPLETE : 0,
                row_starts[which] + digit_counts[which]);
    }
}

void find_moves(uint tile) {
    UNROLLED(which, OWNED) {
        uint digit = owned_digit(which), start = row_starts[which];
        if (PASS == PASS_CARRIED) {
            start = state_of(group_index(), digit).value;
        } else if (tile != 0) {
            start = look_back(tile, digit);
            publish(digit, COMPLETE, start + digit_counts[which]);
        }
        moves[digit] = start - digit_starts[which];
    }
}

void main() {
    if (group_is_idle())
        return;
    row_tile here = find_row_tile(TILE);
    load_keys(here.first, here.filled);
    UNROLLED(which, OWNED) row_starts[which] = 0;
    if (PASS == PASS_LOOK_BACK && here.tile == 0)
        start_row(here.row);

    digit_field digit = digit_at(args.low_bit);
    UNROLLED(item, ITEMS) digits[item] = digit_of(key_of(item), digit);
    count_digits();
    if (PASS == PASS_LOOK_BACK && owns_digits())
        publish_counts(here.tile);
    if (HAS_PAYLOAD)
        load_tile_payload(here);
    start_digits();
    rank_items();
    scatter_keys_to_shared();
    // After a pass that gave up, scratch has holes with other jobs' bytes in them.
    uint kept = PASS == PASS_LOOK_BACK && follows_fault() ? 0 : args.kept;
    if (owns_digits())
        find_moves(here.tile);
    scatter(digit, uint64_t(here.row) * kept, kept);
}

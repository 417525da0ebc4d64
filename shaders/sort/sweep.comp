#version 460
// One pass of a radix sort: moves each tile's keys, and their payload, to their places by one digit.
// A carried pass finds those places at JOB_CARRY, as [rows, tiles, DIGITS]. With look-back, a row's
// first tile works them out from the row's counts at JOB_COUNTS.
#extension GL_GOOGLE_include_directive : require
#include "lib/kernel.glsl"
#include "lib/element.glsl"
#include "lib/keys.glsl"
#include "lib/digits.glsl"
#include "lib/lanes.glsl"
#include "lib/payload.glsl"
#include "sort/rank.glsl"
#include "sort/look_back.glsl"

// For each digit, from a position in the ordered tile to one in the row.
shared uint moves[DIGITS];
uint row_starts[OWNED];

void start_row(uint row) {
    uint counts[OWNED];
    UNROLLED(which, OWNED) {
        uint entry = owned_digit(which) % DIGITS * size_of(IN_TYPE) + job.sweep;
        uint64_t first = uint64_t(row) * DIGITS * size_of(IN_TYPE);
        counts[which] = Bytes4(element_address(JOB_COUNTS, TYPE_U32, first, entry)).value;
    }
    uint start = count_below(counts);
    UNROLLED(which, OWNED) {
        row_starts[which] = start;
        start += counts[which];
    }
}

void announce_counts(uint tile) {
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
    place here = find_place(TILE);
    load_keys(here.first, here.filled);
    // After a pass that gave up, scratch has holes with other jobs' bytes in them.
    uint kept = PASS == PASS_LOOK_BACK && follows_fault() ? 0 : job.kept;
    UNROLLED(which, OWNED) row_starts[which] = 0;
    if (PASS == PASS_LOOK_BACK && here.tile == 0)
        start_row(here.row);

    // Missing keys take the last digit, and so stay at the tile's end.
    bits_t flip = bits_t(job.scalar);
    uint low = job.low_bit, mask = digit_mask(low);
    UNROLLED(item, ITEMS) {
        uint digit = uint(order_of(keys[item], flip) >> low) & mask;
        ranks[item] = key_exists(item, here.filled) ? digit : DIGITS - 1;
    }
    count_digits();
    if (PASS == PASS_LOOK_BACK && owns_digits())
        announce_counts(here.tile);
    rank_items();
    reorder_keys();

    uint low_words[ITEMS], high_words[ITEMS];
    UNROLLED(item, HAS_PAYLOAD ? ITEMS : 0) {
        uvec2 words = uvec2(0);
        if (key_exists(item, here.filled))
            words = load_payload(item_address(JOB_SIDE_IN, PAYLOAD_TYPE, here.first, item),
                                 here.tile * TILE + key_position(item));
        low_words[item] = words.x;
        high_words[item] = words.y;
    }
    if (owns_digits())
        find_moves(here.tile);
    barrier();

    uint64_t first_out = uint64_t(here.row) * kept;
    uint keys_kept = job.address[JOB_OUT] != 0 ? kept : 0;
    uint places[ITEMS];
    UNROLLED(item, ITEMS) {
        places[item] = moves[uint(order_of(keys[item], flip) >> low) & mask] + key_position(item);
        if (key_exists(item, here.filled) && places[item] < keys_kept)
            store_element(element_address(JOB_OUT, IN_TYPE, first_out, places[item]), IN_TYPE,
                          keys[item]);
    }
    if (!HAS_PAYLOAD)
        return;
    reorder(low_words);
    if (size_of(PAYLOAD_TYPE) == 8)
        reorder(high_words);
    UNROLLED(item, ITEMS) {
        if (key_exists(item, here.filled) && places[item] < kept)
            store_payload(element_address(JOB_SIDE_OUT, OUT_TYPE, first_out, places[item]),
                          uvec2(low_words[item], high_words[item]));
    }
}

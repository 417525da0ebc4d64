#version 460
// Sorts as many whole rows as fit a tile: by the digits of their keys, then by those of their row.
// Each key is read once, so the output may be the input, and may be rewritten meanwhile.
#extension GL_GOOGLE_include_directive : require
#include "lib/kernel.glsl"
#include "lib/element.glsl"
#include "lib/keys.glsl"
#include "lib/digits.glsl"
#include "lib/lanes.glsl"
#include "lib/payload.glsl"
#include "sort/rank.glsl"

// Each key's row in the tile, above its first position in the tile.
uint origins[ITEMS];
#define ROW_SHIFT 16

void sort_tile(uint rows, uint filled) {
    bits_t flip = bits_t(job.scalar);
    uint key_passes = (job.high_bit - job.low_bit + DIGIT_BITS - 1) / DIGIT_BITS;
    uint passes = key_passes + uint(rows > 1) + uint(rows > DIGITS);
    for (uint pass = 0; pass < passes; pass++) {
        bool by_key = pass < key_passes;
        uint low = by_key ? job.low_bit + pass * DIGIT_BITS : 0;
        uint row_low = by_key ? 0 : ROW_SHIFT + (pass - key_passes) * DIGIT_BITS;
        uint mask = by_key ? digit_mask(low) : DIGITS - 1;
        UNROLLED(item, ITEMS) {
            uint digit = by_key ? uint(order_of(keys[item], flip) >> low) : origins[item] >> row_low;
            ranks[item] = key_exists(item, filled) ? digit & mask : DIGITS - 1;
        }
        count_digits();
        rank_items();
        reorder_keys();
        reorder(origins);
        barrier();
    }
}

void main() {
    if (group_is_idle())
        return;
    uint extent = uint(job.extent), kept = job.kept;
    uint64_t first_row = uint64_t(group_index()) * (TILE / extent);
    uint rows = uint(min(job.lines - first_row, uint64_t(TILE / extent))), filled = rows * extent;
    load_keys(first_row * extent, filled);
    UNROLLED(item, ITEMS)
        origins[item] = key_position(item) / extent << ROW_SHIFT | key_position(item);
    sort_tile(rows, filled);

    uvec2 payload[ITEMS];
    UNROLLED(item, HAS_PAYLOAD ? ITEMS : 0) {
        uint origin = origins[item] % (1u << ROW_SHIFT), row = origins[item] >> ROW_SHIFT;
        payload[item] = uvec2(0);
        if (key_exists(item, filled))
            payload[item] =
                load_payload(element_address(JOB_SIDE_IN, PAYLOAD_TYPE, first_row * extent, origin),
                             origin - row * extent);
    }
    if (PAYLOAD_TYPE != TYPE_NONE) {
        groupMemoryBarrier();
        barrier();
    }
    UNROLLED(item, ITEMS) {
        uint row = origins[item] >> ROW_SHIFT, rank = key_position(item) - row * extent;
        uint index = row * kept + rank;
        bool wanted = key_exists(item, filled) && rank < kept;
        if (wanted && job.address[JOB_OUT] != 0)
            store_element(element_address(JOB_OUT, IN_TYPE, first_row * kept, index), IN_TYPE,
                          keys[item]);
        if (wanted && HAS_PAYLOAD)
            store_payload(element_address(JOB_SIDE_OUT, OUT_TYPE, first_row * kept, index),
                          payload[item]);
    }
}

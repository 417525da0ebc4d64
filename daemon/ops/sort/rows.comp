// Sorts as many whole rows as fit a tile, in one workgroup. It makes a radix pass in shared memory
// for each digit of the keys, and then for each digit of the row number. Each key is read once, so
// the output may be the input, and a client may rewrite it meanwhile.
// Accumulators: u32 u64
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/sort/rank.glsl"

// An origin holds a key's row in the tile in its high half, and its first position in the low half.
uint origins[ITEMS];
#define ROW_SHIFT 16

void sort_tile(uint rows) {
    uint key_passes = (args.high_bit - args.low_bit + DIGIT_BITS - 1) / DIGIT_BITS;
    uint passes = key_passes + uint(rows > 1) + uint(rows > DIGITS);
    for (uint pass = 0; pass < passes; pass++) {
        if (pass < key_passes) {
            digit_field digit = digit_at(args.low_bit + pass * DIGIT_BITS);
            UNROLLED(item, ITEMS) digits[item] = digit_of(key_of(item), digit);
        } else {
            uint low = ROW_SHIFT + (pass - key_passes) * DIGIT_BITS;
            UNROLLED(item, ITEMS) digits[item] = (origins[item] >> low) % DIGITS;
        }
        count_digits();
        start_digits();
        rank_items();
        scatter_keys_to_shared();
        gather_sorted_keys();
        reorder(origins);
        barrier();
    }
}

void main() {
    if (group_is_idle())
        return;
    uint extent = uint(args.extent), kept = args.kept;
    uint64_t first_row = uint64_t(group_index()) * (TILE / extent);
    uint rows = uint(min(args.lines - first_row, uint64_t(TILE / extent))), filled = rows * extent;
    load_keys(first_row * extent, filled);
    // The padding keys belong to the last row, and sort to its end.
    UNROLLED(item, ITEMS) {
        uint row = min(item_position(item) / extent, rows - 1);
        origins[item] = row << ROW_SHIFT | item_position(item);
    }
    sort_tile(rows);

    uint64_t from = array_from(ARG_PAYLOAD_IN, PAYLOAD_TYPE, first_row * extent);
    uvec2 payload[ITEMS];
    UNROLLED(item, HAS_PAYLOAD ? ITEMS : 0) {
        uint origin = min(origins[item] % (1u << ROW_SHIFT), filled - 1);
        payload[item] = load_payload(element_at(from, PAYLOAD_TYPE, origin),
                                     origin - (origins[item] >> ROW_SHIFT) * extent);
    }
    if (PAYLOAD_TYPE != TYPE_NONE) {
        groupMemoryBarrier();
        barrier();
    }
    uint keys_kept = has_array(ARG_OUT) ? kept : 0;
    uint64_t keys_to = array_from(ARG_OUT, IN_TYPE, first_row * kept);
    uint64_t payload_to = array_from(ARG_PAYLOAD_OUT, OUT_TYPE, first_row * kept);
    UNROLLED(item, ITEMS) {
        uint row = origins[item] >> ROW_SHIFT, rank = item_position(item) - row * extent;
        if (rank < keys_kept)
            store_element(element_at(keys_to, IN_TYPE, row * kept + rank), IN_TYPE, key_of(item));
        if (rank < kept && HAS_PAYLOAD)
            store_payload(element_at(payload_to, OUT_TYPE, row * kept + rank), payload[item]);
    }
}

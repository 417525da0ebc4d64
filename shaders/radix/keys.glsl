// Loads a tile of keys and extracts their radix digits. Rows are dense, with args.extent keys each.

#include "shaders/lib/stripes.glsl"

BITS_ARRAY(key_low, key_high, key_of, set_key)

// Maps a key to a number that, after an XOR with args.KEY_FLIP, is in the wanted order as unsigned.
bits_t unflipped_order(bits_t key) {
    if (!is_float(IN_TYPE))
        return key;
    return float_order(key, IN_TYPE);
}

// Loads `filled` keys, and pads the tile with the key that sorts last in every digit.
void load_keys(uint64_t first, uint filled) {
    uint64_t from = items_from(ARG_IN, IN_TYPE, first);
    if (filled >= TILE) {
        UNROLLED(item, ITEMS) set_key(item, load_element(item_at(from, IN_TYPE, item), IN_TYPE));
        return;
    }
    bits_t last = bits_t(args.KEY_FLIP) ^ all_bits(IN_TYPE);
    if (is_float(IN_TYPE) && last == 0)
        last = top_bit(IN_TYPE) | infinity_bits(IN_TYPE);
    UNROLLED(item, ITEMS) {
        set_key(item, last);
        if (item_exists(item, filled))
            set_key(item, load_element(item_at(from, IN_TYPE, item), IN_TYPE));
    }
}

// Returns a mask of the bits from args.low_bit up to args.high_bit.
bits_t compared_bits() {
    return ~bits_t(0) << args.low_bit & all_bits(IN_TYPE) >> 8 * size_of(IN_TYPE) - args.high_bit;
}

struct digit_field {
    uint low, flip, mask;
};

// Describes the digit that starts at bit `low`. It ends by args.high_bit, and so may be empty.
digit_field digit_at(uint low) {
    uint mask = (1u << clamp(int(args.high_bit - low), 0, DIGIT_BITS)) - 1;
    low %= 8 * size_of(IN_TYPE);
    return digit_field(low, uint(bits_t(args.KEY_FLIP) >> low), mask);
}

uint digit_of(bits_t key, digit_field at) {
    return (uint(unflipped_order(key) >> at.low) ^ at.flip) & at.mask;
}

// The piece of a row that a workgroup takes: one tile, or a run of tiles, of `filled` keys.
struct row_tile {
    uint row, tile, filled;
    uint64_t first; // the index of its first key among those of all rows
};

row_tile find_row_tile(uint slice) {
    uint row = group_index() < args.tiles ? 0 : group_index() / args.tiles;
    uint tile = group_index() - row * args.tiles;
    uint start = tile * slice;
    return row_tile(row, tile, min(uint(args.extent) - start, slice), row * args.extent + start);
}

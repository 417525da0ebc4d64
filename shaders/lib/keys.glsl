// A tile of keys to put in order. The rows are dense, and each has job.extent keys.
//
// A subgroup holds one stretch of the tile, its lanes taking turns, so accesses coalesce at any
// alignment. Positions rise by lane, then by item, then by subgroup.

layout(constant_id = ID_ITEMS) const uint ITEMS = 1;
const uint TILE = THREADS * ITEMS;

bits_t keys[ITEMS];

uint key_position(uint item) {
    return (gl_SubgroupID * ITEMS + item) * SUBGROUP + gl_SubgroupInvocationID;
}

// Written so that a thread's items differ only in a constant.
bool key_exists(uint item, uint filled) {
    return int(item * SUBGROUP) < int(filled - key_position(0));
}

uint64_t item_address(uint slot, uint type, uint64_t first, uint item) {
    uint64_t start = job.address[slot] + (first + key_position(0)) * size_of(type);
    return start + item * SUBGROUP * size_of(type);
}

void load_keys(uint64_t first, uint filled) {
    UNROLLED(item, ITEMS) {
        keys[item] = 0;
        if (key_exists(item, filled))
            keys[item] = load_element(item_address(JOB_IN, IN_TYPE, first, item), IN_TYPE);
    }
}

// An unsigned number that is less for a key that comes earlier, and equal for equal keys. `flip`
// has the sign bit of a signed integer, and is complemented to put the greatest first.
bits_t order_of(bits_t key, bits_t flip) {
    if (!is_float(IN_TYPE))
        return key ^ flip;
    bits_t top = top_bit(IN_TYPE), magnitude = key & top - 1;
    bits_t order = key >= top ? top - magnitude : top + magnitude;
    return (magnitude > infinity_bits(IN_TYPE) ? all_bits(IN_TYPE) : order) ^ flip;
}

// Of the digit that starts at bit `low`, where the compared bits end at job.high_bit.
uint digit_mask(uint low) {
    return (1u << clamp(int(job.high_bit - low), 0, DIGIT_BITS)) - 1;
}

// Where each workgroup has one stretch of a row.
struct place {
    uint row, tile, filled;
    uint64_t first; // element, among all the rows'
};

place find_place(uint stretch) {
    uint row = group_index() / job.tiles, tile = group_index() - row * job.tiles;
    uint start = tile * stretch;
    return place(row, tile, min(uint(job.extent) - start, stretch), row * job.extent + start);
}

// A tile of keys to put in order. The rows are dense, and each has job.extent keys.
//
// A subgroup holds one stretch of the tile, its lanes taking turns, so accesses coalesce at any
// alignment. Positions rise by lane, then by item, then by subgroup.

layout(constant_id = ID_ITEMS) const uint ITEMS = 1;
const uint TILE = THREADS * ITEMS;

BITS_ARRAY(key_low, key_high, key_of, set_key)

uint key_position(uint item) {
    return gl_SubgroupID * ITEMS * SUBGROUP + gl_SubgroupInvocationID + item * SUBGROUP;
}

// Written so that a thread's items differ only in a constant.
bool key_exists(uint item, uint filled) {
    return int(item * SUBGROUP) < int(filled - key_position(0));
}

// A compiler leaves what is under a condition there, and so repeats it for every item. An array's
// address is therefore worked out once, by these, before the loop over its items.
uint64_t array_from(uint slot, uint type, uint64_t first) {
    return job.address[slot] + first * size_of(type);
}

uint64_t items_from(uint slot, uint type, uint64_t first) {
    return array_from(slot, type, first + key_position(0));
}

uint64_t element_at(uint64_t array, uint type, uint index) {
    return array + uint64_t(index) * size_of(type);
}

uint64_t item_at(uint64_t items, uint type, uint item) {
    return items + item * SUBGROUP * size_of(type);
}

// An unsigned number that is less for a lesser key and equal for equal ones, but for the sign bit
// of an integer. job.scalar flips that bit, and all of them to put the greatest key first.
bits_t unflipped_order(bits_t key) {
    if (!is_float(IN_TYPE))
        return key;
    bits_t infinity = infinity_bits(IN_TYPE), magnitude = key & top_bit(IN_TYPE) - 1;
    bits_t order = key >= top_bit(IN_TYPE) ? infinity - magnitude : infinity + magnitude;
    return magnitude > infinity ? all_bits(IN_TYPE) : order;
}

// Missing keys are filled in with the last in order, all of whose digits are the greatest.
void load_keys(uint64_t first, uint filled) {
    uint64_t from = items_from(JOB_IN, IN_TYPE, first);
    if (filled >= TILE) {
        UNROLLED(item, ITEMS) set_key(item, load_element(item_at(from, IN_TYPE, item), IN_TYPE));
        return;
    }
    bits_t last = bits_t(job.scalar) ^ all_bits(IN_TYPE);
    if (is_float(IN_TYPE) && last == 0)
        last = top_bit(IN_TYPE) | infinity_bits(IN_TYPE);
    UNROLLED(item, ITEMS) {
        set_key(item, last);
        if (key_exists(item, filled))
            set_key(item, load_element(item_at(from, IN_TYPE, item), IN_TYPE));
    }
}

struct digit_place {
    uint low, flip, mask;
};

// The digit that starts at bit `low`. It ends at job.high_bit at the latest, and so may be empty.
digit_place digit_at(uint low) {
    uint mask = (1u << clamp(int(job.high_bit - low), 0, DIGIT_BITS)) - 1;
    low %= 8 * size_of(IN_TYPE);
    return digit_place(low, uint(bits_t(job.scalar) >> low), mask);
}

uint digit_of(bits_t key, digit_place at) {
    return (uint(unflipped_order(key) >> at.low) ^ at.flip) & at.mask;
}

// Where each workgroup has one stretch of a row.
struct place {
    uint row, tile, filled;
    uint64_t first; // element, among all the rows'
};

place find_place(uint stretch) {
    uint row = group_index() < job.tiles ? 0 : group_index() / job.tiles;
    uint tile = group_index() - row * job.tiles;
    uint start = tile * stretch;
    return place(row, tile, min(uint(job.extent) - start, stretch), row * job.extent + start);
}

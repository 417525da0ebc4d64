// Indexing for an elementwise kernel. Each thread has ITEMS elements of a dense result, and finds
// those of two inputs through their strides, so broadcasting copies nothing.

#include "shaders/lib/stripes.glsl"

PLAN_CONSTANT(SECOND_TYPE, ID_SECOND_TYPE, TYPE_NONE);

uint filled, faster_axes;
u64vec2 input_addresses, slowest_bytes;

u64vec2 bytes_along(uint axis) {
    return u64vec2(args.in_strides[axis] * size_of(IN_TYPE),
                   args.SECOND_STRIDES[axis] * size_of(SECOND_TYPE));
}

void find_inputs() {
    filled = tile_filled();
    faster_axes = args.FASTER_AXES;
    input_addresses = u64vec2(args.address[ARG_IN], args.address[ARG_SECOND]);
    slowest_bytes = bytes_along(faster_axes);
}

// An item past the end reads the last one again, so that no read needs a condition.
u64vec2 addresses_of(uint item) {
    uint64_t rest = tile_first() + min(item_position(item), filled - 1);
    u64vec2 addresses = input_addresses;
    for (uint axis = 0; axis < faster_axes; axis++) {
        uint64_t above = quotient(rest, args.shape[axis]);
        addresses += (rest - above * args.shape[axis]) * bytes_along(axis);
        rest = above;
    }
    return addresses + rest * slowest_bytes;
}

BITS_ARRAY(result_low, result_high, result_of, set_result)

void store_results() {
    uint64_t to = items_from(ARG_OUT, OUT_TYPE, tile_first());
    UNROLLED(item, ITEMS) {
        if (item_exists(item, filled))
            store_element(item_at(to, OUT_TYPE, item), OUT_TYPE, result_of(item));
    }
}

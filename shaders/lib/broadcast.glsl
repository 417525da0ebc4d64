// From the elements of a dense result to those of two inputs, at ARG_IN and ARG_SIDE_IN, whose
// strides are in_strides and out_strides. The slowest axis comes after job.ndim others.

#include "shaders/lib/stripes.glsl"

JOB_CONSTANT(SECOND_TYPE, ID_SECOND_TYPE, TYPE_NONE);

uint filled, faster_axes;
u64vec2 input_addresses, slowest_bytes;

u64vec2 bytes_along(uint axis) {
    return u64vec2(job.in_strides[axis] * size_of(IN_TYPE),
                   job.out_strides[axis] * size_of(SECOND_TYPE));
}

void find_inputs() {
    filled = tile_filled();
    faster_axes = job.ndim;
    input_addresses = u64vec2(job.address[ARG_IN], job.address[ARG_SIDE_IN]);
    slowest_bytes = bytes_along(faster_axes);
}

// An item past the end reads the last one again, so that no read needs a condition.
u64vec2 addresses_of(uint item) {
    uint64_t rest = tile_first() + min(key_position(item), filled - 1);
    u64vec2 addresses = input_addresses;
    for (uint axis = 0; axis < faster_axes; axis++) {
        uint64_t above = quotient(rest, job.shape[axis]);
        addresses += (rest - above * job.shape[axis]) * bytes_along(axis);
        rest = above;
    }
    return addresses + rest * slowest_bytes;
}

BITS_ARRAY(result_low, result_high, result_of, set_result)

void store_results() {
    uint64_t to = items_from(ARG_OUT, OUT_TYPE, tile_first());
    UNROLLED(item, ITEMS) {
        if (key_exists(item, filled))
            store_element(item_at(to, OUT_TYPE, item), OUT_TYPE, result_of(item));
    }
}

// Reads a scatter's updates. An update is one index with its value, and is numbered in C order.

#include "daemon/ops/scatter/args.h"
#include "shaders/lib/stripes.glsl"

PLAN_CONSTANT(VALUE_TYPE, ID_VALUE_TYPE, TYPE_U32);
PLAN_CONSTANT(HAS_VALUES, ID_HAS_VALUES, 0);
PLAN_CONSTANT(MANY_LINES, ID_MANY_LINES, 0);
// This is the number of the updates' axes, or 0 if both the indices and the values are dense.
PLAN_CONSTANT(AXES, ID_VIEW_AXES, 0);

uint64_t index_array, value_array, scalar_value, axis_length;
uint index_count, inner_count;

void find_updates() {
    index_array = args.address[ARG_IN];
    value_array = args.address[ARG_SECOND];
    scalar_value = args.SCALAR_VALUE;
    axis_length = args.AXIS_LENGTH;
    index_count = uint(args.INDEX_COUNT);
    inner_count = uint(args.inner);
}

// Returns where an update's index and its value lie, in elements.
u64vec2 offsets_of(uint update) {
    if (AXES == 0)
        return u64vec2(update);
    u64vec2 offsets = u64vec2(0);
    UNROLLED(axis, AXES) {
        uint length = uint(args.shape[axis]), above = axis + 1 < AXES ? update / length : 0;
        offsets += uint64_t(update - above * length) *
                   u64vec2(args.in_strides[axis], args.SECOND_STRIDES[axis]);
        update = above;
    }
    return offsets;
}

uint64_t load_index(u64vec2 offsets) {
    return load_integer(index_array + offsets.x * size_of(IN_TYPE), IN_TYPE);
}

uint64_t load_value(u64vec2 offsets) {
    // Without values, the address stays that of the empty slot: see has_array().
    uint64_t address = value_array + offsets.y * size_of(VALUE_TYPE) * HAS_VALUES;
    return HAS_VALUES != 0 ? load_element(address, VALUE_TYPE) : scalar_value;
}

// Finds the update's target, which is its place in x in C order. Returns false if the index is out
// of range.
bool find_target(uint update, uint64_t index, out uint64_t target) {
    // The sign comes from the high word, since lavapipe 22 can misjudge a widened index's.
    index += is_signed(IN_TYPE) && int(index >> 32) < 0 ? axis_length : 0;
    target = index;
    if (MANY_LINES != 0) {
        uint above = update / inner_count;
        target = (above / index_count * axis_length + index) * inner_count +
                 (update - above * inner_count);
    }
    return index < axis_length;
}

// The marks that mark.comp writes and pick.comp reads. Only the marks decide where an element is
// written, so a client that changes the input between the two kernels can do no harm.

#include "daemon/ops/compact/args.h"

PLAN_CONSTANT(COUNT_TYPE, ID_COUNT_TYPE, TYPE_U32);

Bytes4 own_marks() {
    return Bytes4(
        array_from(ARG_MARKS, TYPE_U32, uint64_t(group_index()) * THREADS + thread_index()));
}

uint64_t count_address() {
    uint64_t subgroup = uint64_t(group_index()) * (THREADS / SUBGROUP) + gl_SubgroupID;
    return array_from(ARG_MARK_COUNTS, COUNT_TYPE, subgroup);
}

#ifdef FUSED
uint wanted_items, items_filled;

#define ADJACENT_ITEMS 1
#define position_of_item(item) (tile_first() + item_position(item))
#define wants_item(item) (item_exists(item, items_filled) && (wanted_items >> (item) & 1u) != 0)
#define set_computed(item, bits) set_key(item, bits)
#include "shaders/expressions/evaluate.glsl"

// Computes the items that exist and have a bit in `wanted`. The others get arbitrary values.
void compute_keys(uint wanted) {
    wanted_items = wanted;
    items_filled = tile_filled();
    open_expression();
    compute_items(true);
}
#endif

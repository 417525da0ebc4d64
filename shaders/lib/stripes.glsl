// A one-dimensional tile of THREADS * ITEMS elements, striped within each subgroup.
//
// A subgroup holds one contiguous piece of the tile, and its invocations take turns, so accesses
// coalesce at any alignment. Positions rise by invocation, then by item, then by subgroup.

layout(constant_id = ID_ITEMS) const uint ITEMS = 1;
#define MAX_ITEMS ITEMS
const uint TILE = THREADS * ITEMS;

uint item_position(uint item) {
    return gl_SubgroupID * ITEMS * SUBGROUP + gl_SubgroupInvocationID + item * SUBGROUP;
}

// The comparison is written so that a thread's items differ only in a constant.
bool item_exists(uint item, uint filled) {
    return int(item * SUBGROUP) < int(filled - item_position(0));
}

// NVIDIA's compiler repeats whatever is under an item's condition, reads of the arguments included.
// So a kernel calls these two once, before its loop over the items.
uint64_t array_from(uint slot, uint type, uint64_t first) {
    return args.address[slot] + first * size_of(type);
}

uint64_t items_from(uint slot, uint type, uint64_t first) {
    return array_from(slot, type, first + item_position(0));
}

uint64_t element_at(uint64_t array, uint type, uint index) {
    return array + uint64_t(index) * size_of(type);
}

uint64_t item_at(uint64_t items, uint type, uint item) {
    return items + item * SUBGROUP * size_of(type);
}

// For tiles that divide args.extent elements, these give this tile's first element and its count.
uint64_t tile_first() {
    return uint64_t(group_index()) * TILE;
}

uint tile_filled() {
    return uint(min(args.extent - tile_first(), uint64_t(TILE)));
}

// Returns the previous element's word, given each invocation's word for this item and the last.
uint word_before(uint word, uint earlier_word) {
    uint invocation = gl_SubgroupInvocationID;
    return subgroupShuffle(invocation == SUBGROUP - 1 ? earlier_word : word,
                           (invocation - 1) % SUBGROUP);
}

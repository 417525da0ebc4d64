// A tile of neighbouring elements.
//
// A subgroup holds one slice of the tile, its lanes taking turns, so accesses coalesce at any
// alignment. Positions rise by lane, then by item, then by subgroup.

layout(constant_id = ID_ITEMS) const uint ITEMS = 1;
#define MAX_ITEMS ITEMS
const uint TILE = THREADS * ITEMS;

uint item_position(uint item) {
    return gl_SubgroupID * ITEMS * SUBGROUP + gl_SubgroupInvocationID + item * SUBGROUP;
}

// Written so that a thread's items differ only in a constant.
bool item_exists(uint item, uint filled) {
    return int(item * SUBGROUP) < int(filled - item_position(0));
}

// A compiler leaves what is under a condition there, and so repeats it for every item. An array's
// address is therefore worked out once, by these, before the loop over its items.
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

// Where the tiles divide args.extent elements: this one's first, and how many it has.
uint64_t tile_first() {
    return uint64_t(group_index()) * TILE;
}

uint tile_filled() {
    return uint(min(args.extent - tile_first(), uint64_t(TILE)));
}

// The word of the element before an item's, given each lane's for that item and the one before.
uint word_before(uint word, uint earlier_word) {
    uint invocation = gl_SubgroupInvocationID;
    return subgroupShuffle(invocation == SUBGROUP - 1 ? earlier_word : word, (invocation - 1) % SUBGROUP);
}

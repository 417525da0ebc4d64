// The list of the long segments' tiles, at ARG_LIST. It is long enough for any offsets, and the
// workgroups take its entries in turns until they meet an unused one.
//
// ARG_COUNTS is [segment][digit][tile], so one scan of the counts gives every scatter offset. Only
// the counts in use are scanned, in chunks of DIGITS. The chunks' sums are stored after the counts.

#include "daemon/ops/sort/segments/args.h"

struct long_tile {
    uint segment_start, segment_length;
    row_tile here;
    uint first_index, tiles; // the list index of the segment's first tile, and its number of tiles
};

// Returns (segment's start, segment's length, tile's number in it). The length is 0 if unused.
uvec4 list_entry(uint index) {
    uint64_t address = args.address[ARG_LIST] + uint64_t(index) * LONG_TILE_BYTES;
    uvec4 entry = Bytes16(address_if(index < args.LIST_LENGTH, address)).value;
    return index < args.LIST_LENGTH ? entry : uvec4(0);
}

bool find_long_tile(uint index, out long_tile found) {
    uvec4 entry = list_entry(index);
    uint start = entry.x, length = entry.y, tile = entry.z;
    row_tile here = row_tile(0, tile, min(length - tile * TILE, TILE), start + tile * TILE);
    uint first_index = min(index - tile, args.LIST_LENGTH - 1); // kept in range: see has_array()
    found = long_tile(start, length, here, first_index, (length + TILE - 1) / TILE);
    return length != 0;
}

uint64_t digit_entry(long_tile tile, uint digit) {
    return uint64_t(tile.first_index) * DIGITS + digit * tile.tiles + tile.here.tile;
}

Bytes4 count_at(uint64_t entry) {
    return Bytes4(array_from(ARG_COUNTS, TYPE_U32, entry));
}

Bytes4 chunk_sum(uint chunk) {
    return count_at(uint64_t(args.LIST_LENGTH) * DIGITS + chunk);
}

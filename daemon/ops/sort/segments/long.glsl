// The tiles of long segments, listed at ARG_LIST. The list has args.LIST_LENGTH entries, enough for
// any offsets, and the workgroups take them in turns up to the first that is not in use.
//
// ARG_COUNTS has [segment][digit][tile], so that one scan of the counts gives every place.
// Only those in use are scanned, DIGITS at a time, and the sums of those chunks follow the counts.

#include "daemon/ops/sort/segments/args.h"

struct long_tile {
    uint segment_start, segment_length;
    row_tile here;
    uint first_index, tiles; // of the segment
};

// The segment's start and length, and the tile's number in it. The length is 0 if it is not in use.
uvec4 list_entry(uint index) {
    uint64_t address = args.address[ARG_LIST] + uint64_t(index) * LONG_TILE_BYTES;
    uvec4 entry = Bytes16(address_if(index < args.LIST_LENGTH, address)).value;
    return index < args.LIST_LENGTH ? entry : uvec4(0);
}

bool find_long_tile(uint index, out long_tile found) {
    uvec4 entry = list_entry(index);
    uint start = entry.x, length = entry.y, tile = entry.z;
    row_tile here = row_tile(0, tile, min(length - tile * TILE, TILE), start + tile * TILE);
    uint first_index = min(index - tile, args.LIST_LENGTH - 1); // within the counts: see has_array()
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

// The tiles of long segments, listed at JOB_SEGMENTS. The list has job.tiles entries, enough for
// any offsets, and the workgroups take them in turns up to the first that is not in use.
//
// JOB_COUNTS has [segment][digit][tile], so that one plain scan of the counts gives every place.

struct long_tile {
    uint segment_start, segment_length;
    place here;
    uint64_t counts; // the address of the segment's
    uint tiles;      // of the segment
};

bool find_long_tile(uint index, out long_tile found) {
    if (index >= job.tiles)
        return false;
    uvec4 entry = Bytes16(job.address[JOB_SEGMENTS] + uint64_t(index) * LONG_TILE_BYTES).value;
    uint start = entry.x, length = entry.y, tile = entry.z;
found = long_tile(start, length, place(0, tile, min(length - tile * TILE, TILE), start + tile * TILE),
                      array_from(JOB_COUNTS, TYPE_U32, uint64_t(index - tile) * DIGITS),
                      (length + TILE - 1) / TILE);
    return length != 0;
}

Bytes4 digit_entry(long_tile tile, uint digit) {
    return Bytes4(element_at(tile.counts, TYPE_U32, digit * tile.tiles + tile.here.tile));
}

// The table at ARG_SEGMENTS that describes the segments to a sort. A segment is tiny if it has up
// to TINY keys, short if it has up to args.SLICE_LENGTH, and otherwise long.
//
// As in shaders/segments/marks.glsl, the sequence of keys and segment ends is cut into equal
// slices. The table holds a checked copy of the offsets, which no client can rewrite; then the
// number of ends before each cut; then for each slice a flag that a short segment ends in it.

#include "daemon/ops/sort/segments/args.h"

const uint TINY = SUBGROUP < TINY_KEYS ? SUBGROUP : uint(TINY_KEYS);

Bytes4 table_entry(uint64_t index) {
    return Bytes4(args.address[ARG_SEGMENTS] + index * 4);
}

uint offset_of(uint segment) {
    return table_entry(segment).value;
}

Bytes4 ends_before(uint cut) {
    return table_entry(args.SEGMENT_COUNT + 1 + cut);
}

Bytes4 has_short(uint slice) {
    return table_entry(args.SEGMENT_COUNT + 2 + args.SLICE_COUNT + slice);
}

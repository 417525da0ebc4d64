// The args.SEGMENT_COUNT segments of args.extent keys, as a sort finds them at ARG_SEGMENTS.
//
// First comes a checked copy of their offsets, which no client can rewrite. As in marks.glsl, the
// sequence of keys and ends is cut into args.SLICE_COUNT equal slices. Next is the number of ends
// before each cut, and then for each slice whether a segment ends in it that is neither tiny nor
// long.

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

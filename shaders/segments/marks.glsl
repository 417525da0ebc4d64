// The args.SEGMENT_COUNT segments of args.extent elements, as a fold finds them at ARG_SEGMENTS.
//
// To share the work out evenly, each segment's end counts as one more item after its elements. That
// sequence is cut into args.SLICE_COUNT slices, one for each subgroup, of SLICE_ROWS rows with an
// item for each lane. First comes a word for each slice and lane, with a bit for each row in
// which its item is an end. Then comes the number of ends before each slice, and of them all.

#include "shaders/segments/args.h"

const uint SLICE = SLICE_ROWS * SUBGROUP;

Bytes4 marks_of(uint64_t table, uint slice, uint invocation) {
    return Bytes4(table + uint64_t(slice * SUBGROUP + invocation) * 4);
}

Bytes4 ends_before(uint slice) {
    return Bytes4(args.address[ARG_SEGMENTS] + uint64_t(args.SLICE_COUNT * SUBGROUP + slice) * 4);
}

uint slice_index() {
    return group_index() * (THREADS / SUBGROUP) + gl_SubgroupID;
}

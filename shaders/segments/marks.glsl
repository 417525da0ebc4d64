// The table at ARG_SEGMENTS that describes the segments to a fold.
//
// To balance the work, each segment's end counts as one more item after its elements. That sequence
// is cut into equal slices, one for each subgroup, of SLICE_ROWS rows with an item for each
// invocation. The table holds a word for each slice and invocation, with a bit for each row in
// which its item is an end; then the number of ends before each slice, and in all.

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

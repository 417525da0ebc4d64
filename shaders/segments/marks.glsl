// The job.lines segments of job.extent elements, as a fold finds them at ARG_SEGMENTS.
//
// To share the work out evenly, each segment's end counts as one more item after its elements. That
// sequence is cut into job.tiles stretches, one for each subgroup, of STRETCH_ROWS rows with an
// item for each lane. First comes a word for each stretch and lane, with a bit for each row in
// which its item is an end. Then comes the number of ends before each stretch, and of them all.

const uint STRETCH = STRETCH_ROWS * SUBGROUP;

Bytes4 marks_of(uint64_t table, uint stretch, uint lane) {
    return Bytes4(table + uint64_t(stretch * SUBGROUP + lane) * 4);
}

Bytes4 ends_before(uint stretch) {
    return Bytes4(job.address[ARG_SEGMENTS] + uint64_t(job.tiles * SUBGROUP + stretch) * 4);
}

uint stretch_index() {
    return group_index() * (THREADS / SUBGROUP) + gl_SubgroupID;
}

// The table at JOB_SEGMENTS, of job.lines segments of job.extent elements.
//
// It starts with a checked copy of their offsets, which no client can rewrite. To share the work
// out evenly, each segment's end counts as one more item after its elements, and that sequence is
// cut into equal stretches. The table goes on with the number of ends before each cut.

Bytes4 table_entry(uint64_t index) {
    return Bytes4(job.address[JOB_SEGMENTS] + index * 4);
}

uint offset_of(uint segment) {
    return table_entry(segment).value;
}

Bytes4 ends_before(uint cut) {
    return table_entry(job.lines + 1 + cut);
}

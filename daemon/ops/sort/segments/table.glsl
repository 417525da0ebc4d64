// The job.lines segments of job.extent keys, as a sort finds them at ARG_SEGMENTS.
//
// First comes a checked copy of their offsets, which no client can rewrite. As in marks.glsl, the
// sequence of keys and ends is cut into job.tiles equal stretches. Next is the number of ends
// before each cut, and then for each stretch whether a segment ends in it that is neither tiny nor
// long.

const uint TINY = SUBGROUP < TINY_KEYS ? SUBGROUP : uint(TINY_KEYS);

Bytes4 table_entry(uint64_t index) {
    return Bytes4(job.address[ARG_SEGMENTS] + index * 4);
}

uint offset_of(uint segment) {
    return table_entry(segment).value;
}

Bytes4 ends_before(uint cut) {
    return table_entry(job.lines + 1 + cut);
}

Bytes4 has_short(uint stretch) {
    return table_entry(job.lines + 2 + job.tiles + stretch);
}

// Which elements to keep. Each thread has a word at ARG_MASK, with a bit for each of its items, and
// each subgroup a count at ARG_CARRY. Only these decide where anything is written, so the input may
// change meanwhile.

JOB_CONSTANT(COUNT_TYPE, ID_WORK_TYPE, TYPE_U32);

Bytes4 own_marks() {
    return Bytes4(
        array_from(ARG_MASK, TYPE_U32, uint64_t(group_index()) * THREADS + thread_index()));
}

uint64_t count_address() {
    uint64_t subgroup = uint64_t(group_index()) * (THREADS / SUBGROUP) + gl_SubgroupID;
    return array_from(ARG_CARRY, COUNT_TYPE, subgroup);
}

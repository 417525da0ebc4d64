// Which elements to keep. Each thread has a word at ARG_MARKS, with a bit for each of its items, and
// each subgroup a count at ARG_MARK_COUNTS. Only these decide where anything is written, so the input may
// change meanwhile.

#include "daemon/ops/compact/args.h"

PLAN_CONSTANT(COUNT_TYPE, ID_COUNT_TYPE, TYPE_U32);

Bytes4 own_marks() {
    return Bytes4(
        array_from(ARG_MARKS, TYPE_U32, uint64_t(group_index()) * THREADS + thread_index()));
}

uint64_t count_address() {
    uint64_t subgroup = uint64_t(group_index()) * (THREADS / SUBGROUP) + gl_SubgroupID;
    return array_from(ARG_MARK_COUNTS, COUNT_TYPE, subgroup);
}

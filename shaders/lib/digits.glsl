// Sums across a workgroup, and the sharing out of a digit's values among its threads.

const uint SUBGROUPS = THREADS / SUBGROUP;
// A thread owns this many neighbouring digits, while there are any left.
const uint OWNED = (DIGITS + THREADS - 1) / THREADS;

bool owns_digits() {
    return gl_SubgroupID < DIGITS / OWNED / SUBGROUP;
}

uint owned_digit(uint which) {
    return thread_index() * OWNED + which;
}

uint shuffle_up_or_zero(uint value, uint distance) {
    uint earlier = subgroupShuffleUp(value, distance);
    return gl_SubgroupInvocationID >= distance ? earlier : 0;
}

shared uint subgroup_sums[SUBGROUPS];

// Of this subgroup's threads up to this one, and of all earlier subgroups. Only the first `participants`
// subgroups have values, and get answers. Two calls need a barrier between them.
uint workgroup_inclusive_sum(uint value, uint participants) {
    if (gl_SubgroupID < participants) {
        // NVIDIA's subgroupInclusiveAdd is a long subroutine.
        EACH_DISTANCE(SUBGROUP, value += shuffle_up_or_zero(value, distance))
        if (gl_SubgroupInvocationID == SUBGROUP - 1)
            subgroup_sums[gl_SubgroupID] = value;
    }
    barrier();
    if (gl_SubgroupID < participants)
        UNROLLED(other, participants - 1) value += other < gl_SubgroupID ? subgroup_sums[other] : 0;
    return value;
}

// From the counts of a thread's digits, the count of all lower digits. It calls the above.
uint exclusive_digit_sum(uint counts[OWNED]) {
    uint own = 0;
    UNROLLED(which, OWNED) own += counts[which];
    return workgroup_inclusive_sum(own, DIGITS / OWNED / SUBGROUP) - own;
}

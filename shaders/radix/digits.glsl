// A prefix sum across a workgroup, and the division of a histogram's digits among its threads.

const uint SUBGROUPS = THREADS / SUBGROUP;
// Each thread owns this many neighbouring digits. In a large workgroup, the last threads own none.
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

// Returns the sum of `value` over the threads up to and including this one. Only the first
// `participants` subgroups give values and get answers. Two calls need a barrier between them.
uint workgroup_inclusive_sum(uint value, uint participants) {
    if (gl_SubgroupID < participants) {
        // Shuffles are used because NVIDIA's subgroupInclusiveAdd is a long subroutine.
        EACH_DISTANCE(SUBGROUP, value += shuffle_up_or_zero(value, distance))
        if (gl_SubgroupInvocationID == SUBGROUP - 1)
            subgroup_sums[gl_SubgroupID] = value;
    }
    barrier();
    if (gl_SubgroupID < participants)
        UNROLLED(other, participants - 1) value += other < gl_SubgroupID ? subgroup_sums[other] : 0;
    return value;
}

// Returns the number of keys below this thread's digits. It uses a barrier, as the sum above does.
uint exclusive_digit_sum(uint counts[OWNED]) {
    uint own = 0;
    UNROLLED(which, OWNED) own += counts[which];
    return workgroup_inclusive_sum(own, DIGITS / OWNED / SUBGROUP) - own;
}

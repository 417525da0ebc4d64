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

// Of this lane and those before it. NVIDIA's subgroupInclusiveAdd is a long subroutine.
uint sum_to_lane(uint value) {
    EACH_DOUBLING(distance, SUBGROUP) {
        uint earlier = subgroupShuffleUp(value, distance);
        if (gl_SubgroupInvocationID >= distance)
            value += earlier;
    }
    return value;
}

shared uint subgroup_sums[SUBGROUPS];

// Of this subgroup's threads up to this one, and of all earlier subgroups. Only the first `takers`
// subgroups have values, and get answers. Two calls need a barrier between them.
uint sum_to_thread(uint value, uint takers) {
    if (gl_SubgroupID < takers) {
        value = sum_to_lane(value);
        if (gl_SubgroupInvocationID == SUBGROUP - 1)
            subgroup_sums[gl_SubgroupID] = value;
    }
    barrier();
    if (gl_SubgroupID < takers)
        UNROLLED(other, takers - 1) value += other < gl_SubgroupID ? subgroup_sums[other] : 0;
    return value;
}

// From the counts of a thread's digits, the count of all lower digits. It calls the above.
uint count_below(uint counts[OWNED]) {
    uint own = 0;
    UNROLLED(which, OWNED) own += counts[which];
    return sum_to_thread(own, DIGITS / OWNED / SUBGROUP) - own;
}

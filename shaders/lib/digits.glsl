// Sums across a workgroup, and the sharing out of a digit's values among its threads.
#extension GL_KHR_shader_subgroup_arithmetic : require

const uint SUBGROUPS = THREADS / SUBGROUP;
// A thread owns this many neighbouring digits, while there are any left.
const uint OWNED = (DIGITS + THREADS - 1) / THREADS;

bool owns_digits() {
    return thread_index() < DIGITS / OWNED;
}

uint owned_digit(uint which) {
    return thread_index() * OWNED + which;
}

shared uint subgroup_sums[SUBGROUPS];

// From each subgroup's sum, that of the earlier subgroups. Two calls need a barrier between them.
uint sum_of_earlier_subgroups(uint sum) {
    if (gl_SubgroupInvocationID == SUBGROUP - 1)
        subgroup_sums[gl_SubgroupID] = sum;
    barrier();
    uint earlier = 0;
    UNROLLED(turn, (SUBGROUPS + SUBGROUP - 1) / SUBGROUP) {
        uint other = turn * SUBGROUP + gl_SubgroupInvocationID;
        if (other < gl_SubgroupID)
            earlier += subgroup_sums[other];
    }
    return subgroupAdd(earlier);
}

// From the counts of a thread's digits, the count of all lower digits. It calls the above.
uint count_below(uint counts[OWNED]) {
    uint own = 0;
    UNROLLED(which, OWNED) own += counts[which];
    uint so_far = subgroupInclusiveAdd(own);
    return sum_of_earlier_subgroups(so_far) + so_far - own;
}

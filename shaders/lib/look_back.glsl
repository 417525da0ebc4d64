// A single-pass scan's carry, from the workgroups that hold the earlier tiles of the same row.
// The team is the whole workgroup, and the state at JOB_CARRY starts as zeroes.
//
// Each thread waits for one predecessor's total, and the last thread for the running total that
// covers all tiles before those. That order is fixed, so floats come out the same every time.
// Vulkan does not promise that the predecessors are running, so every wait is bounded.

layout(constant_id = ID_SPINS) const uint SPINS = 1;

// A word carries 32 bits of value and its own ready mark, so it needs no fence.
layout(buffer_reference, scalar, buffer_reference_align = 8) coherent volatile buffer StateWords {
    uint64_t at[];
};

#define OWN_TOTAL 0
#define RUNNING_TOTAL 1
#define READY (1ul << 32)

#ifdef ACC_WIDE
#define STATE_WORDS 2
#else
#define STATE_WORDS 1
#endif

StateWords state_of(uint kind, uint group) {
    uint64_t entry = uint64_t(kind) * job.groups + group;
    return StateWords(job.address[JOB_CARRY] + entry * STATE_WORDS * 8);
}

void publish(uint kind, acc_t value) {
    if (team_rank != 0)
        return;
    uint64_t bits = from_acc(value, CARRY_TYPE);
    UNROLLED(word, STATE_WORDS)
        state_of(kind, group_index()).at[word] = READY | uint(bits >> 32 * word);
}

acc_t await(uint kind, uint group) {
    uint64_t bits = 0;
    uint spins = 0;
    UNROLLED(word, STATE_WORDS) {
        uint64_t seen = state_of(kind, group).at[word];
        while (seen < READY && spins++ < SPINS)
            seen = state_of(kind, group).at[word];
        if (seen < READY)
            fail_job(JOB_FAULT_LOOK_BACK);
        bits |= uint64_t(uint(seen)) << 32 * word;
    }
    return to_acc(bits_t(bits), CARRY_TYPE);
}

shared acc_t distant_total;

// The running total stays out of the team's fold, so it is rounded once for each TEAM tiles.
acc_t look_back(acc_t total) {
    publish(OWN_TOTAL, total);
    bool last = team_rank == TEAM - 1;
    acc_t earlier = identity(OP);
    if (team_rank < tile)
        earlier = await(last ? RUNNING_TOTAL : OWN_TOTAL, group_index() - 1 - team_rank);
    if (last)
        distant_total = earlier;
    acc_t near = team_fold(OP, last ? identity(OP) : earlier);
    if (PARTS == 1) // otherwise the fold has had one
        barrier();
    if (tile + TEAM < job.tiles) // Only then will a later tile ask, and the state have room.
        publish(RUNNING_TOTAL, combine(OP, distant_total, combine(OP, near, total)));
    return combine(OP, distant_total, near);
}

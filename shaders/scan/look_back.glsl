// A single-pass scan's carry, from the workgroups that hold the earlier tiles of the same row.
// The team is the whole workgroup.
//
// Each thread waits for one predecessor's total, and the last thread for the running total that
// covers all tiles before those. That order is fixed, so floats come out the same every time.

#define OWN_TOTAL 0
#define RUNNING_TOTAL 1

uint64_t entry_of(uint kind, uint group) {
    return (uint64_t(kind) * job.groups + group) * ACC_WORDS;
}

void publish(uint kind, acc_t value) {
    if (team_rank == 0)
        publish_acc(entry_of(kind, group_index()), value);
}

shared acc_t distant_total;

// The running total stays out of the team's fold, so it is rounded once for each TEAM tiles.
acc_t look_back(acc_t total) {
    publish(OWN_TOTAL, total);
    bool last = team_rank == TEAM - 1;
    acc_t earlier = identity(OP);
    uint kind = last ? RUNNING_TOTAL : OWN_TOTAL;
    if (team_rank < tile)
        earlier = await_acc(entry_of(kind, group_index() - 1 - team_rank));
    if (last)
        distant_total = earlier;
    acc_t near = team_fold(OP, last ? identity(OP) : earlier);
    if (PARTS == 1) // otherwise the fold has had one
        barrier();
    if (tile + TEAM < job.tiles) // Only then will a later tile ask, and the state have room.
        publish(RUNNING_TOTAL, combine(OP, distant_total, combine(OP, near, total)));
    return combine(OP, distant_total, near);
}

// Decoupled look-back for a single-pass scan: a tile gets its carry from the workgroups that hold
// the earlier tiles of its row. The team is the whole workgroup.
//
// The tiles are grouped in windows of TEAM. Each thread waits for the total of one earlier tile of
// the window, and the last thread for the running total of all earlier windows. A tile's total has
// the same place in the fold whichever tile folds it. So floats come out the same every time, and
// each tile starts from the value that the previous one ends on.

#define OWN_TOTAL 0
#define RUNNING_TOTAL 1

uint64_t entry_of(uint kind, uint group) {
    return (uint64_t(kind) * args.groups + group) * ACC_WORDS;
}

void publish(uint kind, acc_t value) {
    if (is_line_leader(0))
        publish_acc(entry_of(kind, group_index()), value);
}

shared acc_t earlier_windows_total;

// The running total stays out of the team's fold, so it is rounded once for each window.
span look_back(acc_t total) {
    publish(OWN_TOTAL, total);
    uint place = tile % TEAM, window_start = group_index() - place;
    bool last = thread_index() == TEAM - 1;
    acc_t earlier = identity(OP);
    if (last ? tile >= TEAM : thread_index() < place)
        earlier = await_acc(last ? entry_of(RUNNING_TOTAL, window_start - 1)
                                 : entry_of(OWN_TOTAL, window_start + team_rank));
    if (last) {
        earlier_windows_total = earlier;
        earlier = identity(OP);
    }
    acc_t before = team_fold(OP, earlier);
#ifdef MONOTONIC_SUM
    acc_t after = team_fold(OP, team_rank == place ? total : earlier);
#else
    acc_t after = combine(OP, before, total);
#endif
    if (PARTS == 1) // With more parts, team_fold() has had a barrier.
        barrier();
    span whole = span(combine(OP, earlier_windows_total, before), total,
                      combine(OP, earlier_windows_total, after));
    if (place == TEAM - 1 && tile + 1 < args.tiles) // Only then does the entry exist.
        publish(RUNNING_TOTAL, whole.after);
    return whole;
}

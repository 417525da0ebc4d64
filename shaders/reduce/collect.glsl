// The same as finish.glsl where workgroups may wait, and a team is a whole workgroup: a line's last
// one waits for the results of all. That saves the fences, which take microseconds.

DERIVED uint RUN_WORDS = ACC_WORDS + (FINDS_INDEX ? 1u : 0u);

// For the last workgroup, it is true and replaces `total` by the thread's share of all the results.
bool collect(inout running total) {
    uint first = group_index() - tile;
    if (speaks_for(0)) {
        publish_acc(group_index() * RUN_WORDS, total.value);
        if (FINDS_INDEX)
            publish_word(group_index() * RUN_WORDS + ACC_WORDS, total.position);
    }
    if (tile != job.tiles - 1)
        return false;

    // A position here is the number of the winner's tile.
    running own = running(identity(OP), ~0u);
    for (uint run = team_rank; run < job.tiles; run += TEAM) {
        acc_t value = await_acc((first + run) * RUN_WORDS);
        uint round = FINDS_INDEX ? await_word((first + run) * RUN_WORDS + ACC_WORDS) / TILE : 0;
        own = with_result(own, running(value, round * job.tiles + run));
    }
    total = own;
    return true;
}

uint collected_position(uint run) {
    return await_word((group_index() - tile + run) * RUN_WORDS + ACC_WORDS);
}

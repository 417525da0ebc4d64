// The alternative to finish.glsl for a driver that allows waiting, when a team is a whole
// workgroup. A line's last workgroup waits for the others' results, which saves fences that take
// microseconds. The last lines repeat those of finish() on purpose: see main() in reduce.comp.

DERIVED uint RUN_WORDS = ACC_WORDS + (FINDS_INDEX ? 1u : 0u);

void collect(partial total) {
    uint first = group_index() - tile;
    if (is_line_leader(0)) {
        publish_acc(group_index() * RUN_WORDS, total.value);
        if (FINDS_INDEX)
            publish_word(group_index() * RUN_WORDS + ACC_WORDS, total.position);
    }
    if (tile != args.tiles - 1)
        return;

    // In this loop, a position is the number of the winner's tile.
    partial own = partial(identity(OP), ~0u);
    for (uint run = team_rank; run < args.tiles; run += TEAM) {
        acc_t value = await_acc((first + run) * RUN_WORDS);
        uint round = FINDS_INDEX ? await_word((first + run) * RUN_WORDS + ACC_WORDS) / TILE : 0;
        own = with_result(own, partial(value, round * args.tiles + run));
    }
    total = team_result(own);
    uint64_t position = uint64_t(total.position) * TILE;
    if (FINDS_INDEX)
        position +=
            await_word((first + total.position % args.tiles) * RUN_WORDS + ACC_WORDS) % TILE;
    write_result(0, 1, 0, total.value, position);
}

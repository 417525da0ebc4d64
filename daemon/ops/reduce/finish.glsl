// The last pass of a reduction, done within the dispatch of the pass before. No workgroup waits.
// Each adds 1 to a counter at ARG_ARRIVALS, and the last to arrive folds the partial results of its
// lines. The order of that fold is the same whichever workgroup does it.

layout(buffer_reference, std430, buffer_reference_align = 16) coherent buffer Partial {
    uvec4 words; // the value, then for argmin and argmax the winner's position
};

#ifdef ACC_SCALED
#define PACKED(value, position) uvec4(value, 0)
#define UNPACKED(words) words.xyz
#else
#define PACKED(value, position) uvec4(WORDS(value), position, 0)
#define UNPACKED(words) JOINED(words.xy)
#endif

// The number of reads that a thread keeps in flight.
#define FINISH_ITEMS 8

Partial partial_at(uint entry) {
    return Partial(entry_address(ARG_PARTIALS, TYPE_SCALED, 0, args.tiles, entry));
}

shared uint arrivals;

bool arrives_last() {
    if (is_line_leader(0))
        memoryBarrierBuffer();
    barrier();
    if (thread_index() == 0) {
        memoryBarrierBuffer();
        arrivals = atomicAdd(Bytes4(args.address[ARG_ARRIVALS] + block * 4).value, 1) + 1;
    }
    barrier();
    return arrivals == args.tiles;
}

void finish(partial total) {
    if (is_line_leader(0))
        partial_at(tile).words = PACKED(total.value, total.position);
    if (!arrives_last())
        return;
    memoryBarrierBuffer();

    // In this loop, a position is the number of the winner's tile.
    partial own = partial(identity(OP), ~0u);
    uint count = present[0] ? args.tiles : 0;
    for (uint first = team_rank; first < count; first += FINISH_ITEMS * TEAM) {
        uvec4 words[FINISH_ITEMS];
        UNROLLED(i, FINISH_ITEMS) words[i] = partial_at(min(first + i * TEAM, count - 1)).words;
        UNROLLED(i, FINISH_ITEMS) {
            uint winner = words[i].z / TILE * args.tiles + first + i * TEAM;
            if (first + i * TEAM < count)
                own = with_result(own, partial(UNPACKED(words[i]), winner));
        }
    }
    total = team_result(own);
    uint64_t position = uint64_t(total.position) * TILE;
    if (FINDS_INDEX && is_line_leader(0))
        position += partial_at(total.position % args.tiles).words.z % TILE;
    write_result(0, 1, 0, total.value, position);
}

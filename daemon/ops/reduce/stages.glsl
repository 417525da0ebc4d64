// The first pass over the long rows of a transposed input, split into two dispatches. Such rows lie
// side by side, so the reads of one row's team would not coalesce.
//
// In STAGE_THREADS, neighbouring threads take neighbouring rows. Each folds just the items that it
// would fold as a member of its row's team, and writes the result to ARG_OUT. STAGE_TEAMS reads
// those results from ARG_IN in place of the elements, and goes on as usual. The order of the fold,
// and so every bit, is that of a dense input.

PLAN_CONSTANT(STAGE, ID_STAGE, STAGE_BOTH);

// Returns the address of this thread's entry for a row, in an array [args.tiles, TEAM, args.outer].
uint64_t staged_address(uint slot, uint64_t row) {
    uint64_t entry = uint64_t(tile * TEAM + team_rank) * args.outer + row;
#if defined(ACC_WIDE) || defined(ACC_SCALED)
    return args.address[slot] + entry * 16;
#else
    return args.address[slot] + entry * 8;
#endif
}

// STAGE_THREADS calls this in place of find_tile(). It returns false if the thread has no work.
bool find_thread() {
    uint64_t number = uint64_t(group_index()) * TILE_THREADS + thread_index();
    uint place = uint(quotient(number, args.outer));
    outer = number - place * args.outer;
    inner = 0;
    adjacent = false;
    present[0] = true;
    tile = place / TEAM;
    join_team(place % TEAM);
    if (tile < args.tiles)
        enter_tile(uint64_t(tile) * TILE);
    return tile < args.tiles && has_team();
}

void write_staged(partial own) {
    uvec4 words = PACKED(own.value, own.position);
#if defined(ACC_WIDE) || defined(ACC_SCALED)
    Bytes16(staged_address(ARG_OUT, outer)).value = words;
#else
    Bytes8(staged_address(ARG_OUT, outer)).value = packUint2x32(words.xz);
#endif
}

partial read_staged(uint line) {
    uint64_t address = staged_address(ARG_IN, present[line] ? outer + line * TEAMS : 0);
#if defined(ACC_WIDE) || defined(ACC_SCALED)
    uvec4 words = Bytes16(address).value;
#else
    uvec4 words = unpackUint2x32(Bytes8(address).value).xxyy;
#endif
    return partial(UNPACKED(words), words.z);
}

// The prefix scan of a tile. Each thread scans its chunks, shuffles join the threads of a part, and
// shared memory joins the parts. The tile's carry comes from an earlier dispatch or by decoupled
// look-back, as PASS says. PASS_TOTALS only writes the value that the tile's own scan ends on.
// The includes bring in shaders/tiles/tile.glsl (tiles, parts and chunks) and, from shaders/folds,
// team.glsl (items and folds across a team), terms.glsl (OP) and span.glsl.
// Accumulators: u32 u64 f32 f64 emulated scaled32 scaled64
// Fused: u32 u64 f32 f64 emulated scaled32 scaled64
// Polled: u32 u64 f32 f64 scaled32 scaled64
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/stagger.glsl"
#include "shaders/folds/fold.glsl"

#ifdef ACC_SCALED
const uint CARRY_TYPE = TYPE_SCALED;
#else
DERIVED uint CARRY_TYPE = INITIAL_TYPE;
#include "shaders/lib/wait.glsl"
#include "daemon/ops/scan/look_back.glsl"
#endif

// For each line, this is the fold of what the thread's part has scanned so far.
acc_t so_far[LINE_SLOTS];
bool exclusive;

// Folds `earlier` into each item of the chunk that starts at `first`, if `wanted`.
void prepend(uint first, acc_t earlier, bool wanted) {
    UNROLLED(i, CHUNK) {
        acc_t item = item_of(first + i), both = combine(OP, earlier, item);
        set_item(first + i, wanted ? both : item);
    }
}

#ifdef MONOTONIC_SUM
// Does a step of Sklansky's scan on every item of the chunk, so that all round alike and the sums
// never decrease. Given the total of this thread's group, it returns that of the pair of groups.
acc_t join_chunks(uint first, acc_t total, const uint distance) {
    acc_t other = SHUFFLE(subgroupShuffleXor, total, distance * ACROSS);
    prepend(first, other, in_second_group(distance));
    return combine(OP, other, total);
}
#endif

// Scans one chunk of each of a part's threads, in place.
void scan_chunk(uint chunk_of_all) {
    uint line = chunk_of_all / CHUNKS, first = chunk_of_all * CHUNK;
    bool starts_line = chunk_of_all % CHUNKS == 0;
    acc_t end = identity(OP), part_total;
    UNROLLED(i, CHUNK) {
        acc_t after = i == 0 ? item_of(first) : combine(OP, end, item_of(first + i));
        set_item(first + i, exclusive ? end : after);
        end = after;
    }
#ifdef MONOTONIC_SUM
    part_total = end;
    EACH_DISTANCE(PART_SIZE, part_total = join_chunks(first, part_total, distance))
    prepend(first, so_far[line], !starts_line);
#else
    acc_t before = part_scan(OP, end, part_total).before;
    prepend(first, starts_line ? before : combine(OP, so_far[line], before), true);
#endif
    so_far[line] = starts_line ? part_total : combine(OP, so_far[line], part_total);
}

void scan_chunks() {
#ifndef GENERAL
    // Choosing once, and not for each item, is worth the code where workgroups wait on each other.
    if (PASS == PASS_LOOK_BACK && !has_flag(FLAG_EXCLUSIVE)) {
        exclusive = false;
        UNROLLED(i, CHUNKS) scan_chunk(i);
        return;
    }
#endif
    exclusive = has_flag(FLAG_EXCLUSIVE);
    CALL_EACH(scan_chunk, LINES * CHUNKS);
}

// A 64-bit sum of narrow integers is scanned in 32 bits, and gets its carry as it is stored.
#ifdef ACC_U32
DERIVED bool WIDENS = OUT_TYPE == TYPE_U64 || OUT_TYPE == TYPE_I64;
#else
const bool WIDENS = false;
#endif

// Loads the running folds before and after the tile, from the exclusive scan of the tiles' totals.
// That scan has no entry after the last tile.
span carried_into(uint line) {
    uint64_t address = tile_address(ARG_CARRY, CARRY_TYPE, line);
    bool carried = PASS == PASS_CARRIED && present[line];
    span whole = span(identity(OP), identity(OP), identity(OP));
    if (WIDENS) {
        uint64_t base = has_flag(FLAG_INITIAL) ? args.INITIAL_VALUE : 0;
        widening_bases[line] = unpackUint2x32(carried ? base + Bytes8(address).value : base);
    } else if (carried) {
        whole.before = load_acc(address, CARRY_TYPE);
#ifdef MONOTONIC_SUM
        uint64_t next = tile + 1 < args.tiles ? inner_length() * size_of(CARRY_TYPE) : 0;
        whole.after = load_acc(address + next, CARRY_TYPE);
#endif
    }
    return whole;
}

#define SET_LINE(line, value)                                                                      \
    UNROLLED(i, LINE_ITEMS) {                                                                      \
        acc_t own = item_of(line * LINE_ITEMS + i);                                                \
        set_item(line * LINE_ITEMS + i, value);                                                    \
    }

// Turns the part's own scan of a line into its share of the line's scan.
void join_part(uint line, span part) {
#ifdef MONOTONIC_SUM
    const bool has_neighbours = PARTS > 1 || PASS != PASS_PLAIN;
    if (has_neighbours && undershoots(part))
        SET_LINE(line, add_prefix_raised(part, own))
    else if (has_neighbours && overshoots(part))
        SET_LINE(line, add_prefix_lowered(part, own))
    else
#endif
        SET_LINE(line, combine(OP, part.before, own))
}

void scan_line(uint line) {
    // The carries are read before the team's barrier, which hides the wait for them.
    span whole = carried_into(line);
    span part = scan_parts(OP, so_far[line], whole.total);
#ifndef ACC_SCALED
    if (PASS == PASS_LOOK_BACK)
        whole = look_back(whole.total);
#endif
    if (PASS == PASS_CARRIED && tile == args.tiles - 1)
        whole.after = combine(OP, whole.before, whole.total);
    if (has_flag(FLAG_INITIAL) && !WIDENS) {
        acc_t initial = to_acc(bits_t(args.INITIAL_VALUE), INITIAL_TYPE);
        whole.before = combine(OP, initial, whole.before);
        whole.after = combine(OP, initial, whole.after);
    }
    if (PASS == PASS_PLAIN)
        part = span(combine(OP, whole.before, part.before), part.total,
                    combine(OP, whole.before, part.after));
    else
        part =
            span(add_prefix(OP, whole, part.before), part.total, add_prefix(OP, whole, part.after));
    join_part(line, part);
}

#ifdef MONOTONIC_SUM
void write_total(uint line) {
    uint64_t address = tile_address(ARG_OUT, OUT_TYPE, line);
    acc_t total;
    scan_parts(OP, so_far[line], total);
    if (is_line_leader(line))
        store_acc(address, OUT_TYPE, total);
}
#endif

void main() {
    if (group_is_idle())
        return;
    find_tile();
    await_turn_to_load();
    load_items();
    scan_chunks();
    end_turn_to_load();
#ifdef MONOTONIC_SUM
    if (PASS == PASS_TOTALS) {
        EACH_LINE(write_total);
        return;
    }
#endif
    EACH_LINE(scan_line);
    store_items();
}

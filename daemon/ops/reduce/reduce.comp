// One pass of a reduction. Each thread folds its items of a tile, or with PASS_ROUNDS of several
// tiles, and the team folds its threads' results to one entry of [outer, tiles, inner]. If there
// are few entries, one workgroup folds them in the same dispatch: see finish.glsl and collect.glsl.
//
// argmin and argmax also write the winner's index, which later passes look up in ARG_INDICES_IN.
// Accumulators: u32 u64 f32 f64 emulated scaled32 scaled64
// Fused: u32 u64 f32 f64 emulated scaled32 scaled64
// Polled: u32 u64 f32 f64 scaled32 scaled64
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/reduce/args.h"
#include "shaders/folds/fold.glsl"
#include "daemon/ops/reduce/result.glsl"
#include "daemon/ops/reduce/finish.glsl"
#include "daemon/ops/reduce/stages.glsl"
#ifdef ACC_SCALED
const uint SPINS = 0;
#define collect(total) total
#else
#include "shaders/lib/wait.glsl"
#include "daemon/ops/reduce/collect.glsl"
#endif

// A thread keeps several partial sums, which limits the roundings that any one item meets.
const uint MAX_SUMS = 4;
DERIVED uint SUMS = OP != OP_SUM ? 1u : LINE_ITEMS < MAX_SUMS ? LINE_ITEMS : MAX_SUMS;
// A specialised kernel's array of partial sums has no spare slots, since NVIDIA's compiler may keep
// an array of 64-bit values in local memory.
#ifdef GENERAL
#define SUM_SLOTS MAX_SUMS
#else
#define SUM_SLOTS SUMS
#endif

#ifdef ACC_U32
// Returns the greatest key of a thread's floats. Keys are monotone in the bits on each side of
// zero, so it belongs to an extreme of the bits. Finding those is cheaper than making every key.
acc_t greatest_float_key(uint line) {
    uint spare = 32 - 8 * size_of(IN_TYPE), first = uint(raw_of(line * LINE_ITEMS)) << spare;
    uint highest = first, highest_signed = first, lowest = first;
    UNROLLED(item, LINE_ITEMS) {
        uint bits = uint(raw_of(line * LINE_ITEMS + item)) << spare;
        highest = max(highest, bits);
        highest_signed = max(int(highest_signed), int(bits));
        lowest = SEEKS_MIN ? min(lowest, bits) : min(int(lowest), int(bits));
    }
    return max(max(to_acc(highest >> spare, IN_TYPE), to_acc(highest_signed >> spare, IN_TYPE)),
               to_acc(lowest >> spare, IN_TYPE));
}
#endif

acc_t thread_fold(uint line) {
#ifdef ACC_U32
    bool needs_keys = FINDS_INDEX && PASS != PASS_ROUNDS;
    if (OP == OP_MAX && is_float(IN_TYPE) && LINE_ITEMS > 4 && !needs_keys)
        return greatest_float_key(line);
#endif
    acc_t folds[SUM_SLOTS];
    UNROLLED(item, LINE_ITEMS) {
        acc_t value = item_of(line * LINE_ITEMS + item);
        uint slot = OP != OP_SUM ? 0 : item % SUM_SLOTS;
        folds[slot] = item < SUMS ? value : combine(OP, folds[slot], value);
    }
    UNROLLED(i, SUMS - 1) folds[0] = combine(OP, folds[0], folds[i + 1]);
    return folds[0];
}

// Returns the position in the tile of the thread's first item that equals `value`.
uint position_of(uint line, acc_t value) {
    uint position = 0;
    UNROLLED(back, LINE_ITEMS) {
        uint item = LINE_ITEMS - 1 - back;
        if (item_of(line * LINE_ITEMS + item) == value)
            position = item_position(item);
    }
    return first_position + position;
}

// A key of up to 16 bits leaves room for its position's complement, so one maximum finds both.
bool packs_positions() {
    return FINDS_INDEX && size_of(IN_TYPE) < 4 && !is_float(IN_TYPE);
}

partial thread_result(uint line) {
#ifdef ACC_U32
    if (packs_positions()) {
        uint best = 0;
        UNROLLED(item, LINE_ITEMS) {
            uint key = item_of(line * LINE_ITEMS + item);
            best = max(best, key << 16 | 0xffffu - item_position(item));
        }
        return partial(best >> 16, first_position + (~best & 0xffffu));
    }
#endif
    acc_t value = thread_fold(line);
    return partial(value, FINDS_INDEX ? position_of(line, value) : 0);
}

// Folds the thread's items of every `spacing`th tile from the one at `start`. A position counts
// only those tiles. In a plain pass this only loads the one tile, because a second call of
// load_items() would make a general kernel slower to build.
partial thread_rounds(uint64_t start, uint spacing) {
    partial so_far = partial(identity(OP), first_position);
    acc_t part_best = identity(OP);
    for (uint round = 0; PASS == PASS_PLAIN || (round < args.rounds && start < args.extent);
         round++) {
        if (PASS != PASS_PLAIN)
            enter_tile(start);
        start += spacing * TILE;
        load_items();
        if (PASS == PASS_PLAIN)
            break;
        if (packs_positions()) {
            partial own = thread_result(0);
            if (beats(own.value, so_far.value))
                so_far = partial(own.value, round * TILE + own.position);
            continue;
        }
        acc_t value = thread_fold(0);
        if (!FINDS_INDEX) {
            so_far.value = combine(OP, so_far.value, value);
            continue;
        }
        // Few values beat all that their part has seen, and only those need a position.
        if (beats(value, part_best))
            so_far = partial(value, round * TILE + position_of(0, value));
        part_best = STAGE == STAGE_THREADS ? so_far.value : part_fold(OP, so_far.value);
    }
    return so_far;
}

void fold_line(uint line) {
    partial own = STAGE == STAGE_TEAMS ? read_staged(line) : thread_result(line);
    if (STAGE == STAGE_THREADS) {
        write_staged(own);
        return;
    }
    partial total = team_result(own);
    write_result(line, args.tiles, tile, total.value, tile_start + total.position);
}

void main() {
    if (group_is_idle())
        return;
    if (STAGE != STAGE_THREADS)
        find_tile();
    else if (!find_thread())
        return;
    // Workgroups that take tiles in turns read memory in order. If a further pass follows, each
    // takes a contiguous run of tiles instead, so that the first of equal winners stays first.
    bool finishes = SPINS != 0 || has_array(ARG_PARTIALS);
    uint64_t start = finishes ? tile_start : tile_start * args.rounds;
    partial own =
        STAGE == STAGE_TEAMS ? read_staged(0) : thread_rounds(start, finishes ? args.tiles : 1);
    if (PASS == PASS_PLAIN) {
        EACH_LINE(fold_line);
    } else if (STAGE == STAGE_THREADS) {
        write_staged(own);
    } else {
        // Each branch writes its own result. If the branches share that code, NVIDIA's compiler
        // makes the kernel of a 64-bit maximum several times as large, and slower.
        partial total = team_result(own);
        if (SPINS != 0)
            collect(total);
        else if (finishes)
            finish(total);
        else
            write_result(0, args.tiles, tile, total.value, start + total.position);
    }
}

#version 460
// Folds each tile to one entry of [outer, tiles, inner]. The arg forms also write where the winner
// lies to JOB_SIDE_OUT; after the first pass they look that up in JOB_SIDE_IN.
#extension GL_GOOGLE_include_directive : require
#include "lib/kernel.glsl"
#include "lib/element.glsl"
#include "lib/tile.glsl"
#include "lib/transfer.glsl"
#include "lib/team.glsl"
#include "lib/fold.glsl"

#if defined(ACC_FLOAT) && !defined(ACC_SCALED)

// A device's division may be 2.5 units out, which would show in a mean such as 6 / 3.
acc_t mean_of(acc_t sum) {
    acc_t count = acc_t(job.scalar);
    if (job.scalar == 0)
        return NOT_A_NUMBER;
    precise acc_t mean = sum / count;
    precise acc_t refined = mean + fma(-mean, count, sum) / count;
    return isinf(refined) || isnan(refined) ? mean : refined;
}

#elif !defined(ACC_FLOAT)

void write_index(uint line, acc_t best) {
    // The largest complement is the earliest position.
    uint earliest = 0;
    UNROLLED(back, LINE_ITEMS) {
        uint item = LINE_ITEMS - 1 - back;
        if (items[line * LINE_ITEMS + item] == best)
            earliest = ~(first_position + item_position(item));
    }
    uint64_t index = uint64_t(tile) * TILE + ~uint(team_fold(OP_MAX, earliest));
    if (!speaks_for(line))
        return;
    if (job.address[JOB_SIDE_IN] != 0)
        index = Bytes8(entry_address(JOB_SIDE_IN, TYPE_I64, line, job.extent, index)).value;
    Bytes8(tile_address(JOB_SIDE_OUT, TYPE_I64, line)).value = index;
}

#endif

// A thread adds in several strands, which keeps down the roundings that any one item meets.
const uint STRANDS = LINE_ITEMS < 4 ? LINE_ITEMS : 4u;

acc_t line_sum(uint line) {
    acc_t sums[STRANDS];
    UNROLLED(item, LINE_ITEMS) {
        acc_t value = items[line * LINE_ITEMS + item];
        sums[item % STRANDS] = item < STRANDS ? value : combine(OP, sums[item % STRANDS], value);
    }
    UNROLLED(i, STRANDS - 1) sums[0] = combine(OP, sums[0], sums[i + 1]);
    return team_fold(OP, sums[0]);
}

void main() {
    if (group_is_idle())
        return;
    find_tile();
    load_items();
    UNROLLED(line, LINES) {
        acc_t total = OP == OP_SUM ? line_sum(line) : line_fold(OP, line);
#if defined(ACC_FLOAT) && !defined(ACC_SCALED)
        if (has_flag(JOB_MEAN))
            total = mean_of(total);
#elif !defined(ACC_FLOAT)
        if (FINDS_INDEX)
            write_index(line, total);
#endif
        if (speaks_for(line) && job.address[JOB_OUT] != 0)
            store_acc(tile_address(JOB_OUT, OUT_TYPE, line), OUT_TYPE, total);
    }
}

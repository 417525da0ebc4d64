#version 460
// Folds each tile, or with PASS_ROUNDS each run of job.rounds tiles, to one entry of
// [outer, tiles, inner]. If there is a JOB_PARTIALS those entries go there, and the workgroup that
// writes a line's last one folds them to the line's result.
//
// The arg forms also write where the winner lies to JOB_SIDE_OUT; after the first pass they look
// that up in JOB_SIDE_IN.
#extension GL_GOOGLE_include_directive : require
#include "lib/kernel.glsl"
#include "lib/element.glsl"
#include "lib/tile.glsl"
#include "lib/transfer.glsl"
#include "lib/team.glsl"
#include "lib/fold.glsl"
#include "reduce/result.glsl"
#include "reduce/finish.glsl"

// A thread adds in several strands, which keeps down the roundings that any one item meets.
const uint STRANDS = OP != OP_SUM ? 1u : LINE_ITEMS < 4 ? LINE_ITEMS : 4u;

acc_t thread_fold(uint line) {
    acc_t folds[STRANDS];
    UNROLLED(item, LINE_ITEMS) {
        acc_t value = items[line * LINE_ITEMS + item];
        folds[item % STRANDS] = item < STRANDS ? value : combine(OP, folds[item % STRANDS], value);
    }
    UNROLLED(i, STRANDS - 1) folds[0] = combine(OP, folds[0], folds[i + 1]);
    return folds[0];
}

// Of the first item that equals `value`, within the tile.
uint position_of(uint line, acc_t value) {
    uint position = 0;
    UNROLLED(back, LINE_ITEMS) {
        uint item = LINE_ITEMS - 1 - back;
        if (items[line * LINE_ITEMS + item] == value)
            position = item_position(item);
    }
    return first_position + position;
}

running thread_rounds(uint64_t start) {
    running so_far = running(identity(OP), first_position);
    uint rounds = uint(min((job.extent - start + TILE - 1) / TILE, uint64_t(job.rounds)));
    for (uint round = 0; round < rounds; round++) {
        enter_tile(start + round * TILE);
        load_items();
        acc_t value = thread_fold(0);
        if (overtakes(value, so_far))
            so_far.position = round * TILE + position_of(0, value);
        so_far.value = combine(OP, so_far.value, value);
    }
    return so_far;
}

uint64_t index_of(uint line, uint64_t position) {
    if (!FINDS_INDEX || job.address[JOB_SIDE_IN] == 0 || !speaks_for(line))
        return position;
    return Bytes8(entry_address(JOB_SIDE_IN, TYPE_I64, line, job.extent, position)).value;
}

void main() {
    if (group_is_idle())
        return;
    find_tile();
    if (PASS == PASS_PLAIN) {
        load_items();
        UNROLLED(line, LINES) {
            acc_t value = thread_fold(line);
            running total = team_result(running(value, FINDS_INDEX ? position_of(line, value) : 0));
            write_result(line, job.tiles, tile, total.value,
                         index_of(line, tile_start + total.position));
        }
        return;
    }
    uint64_t start = tile_start * job.rounds;
    running total = team_result(thread_rounds(start));
    uint64_t index = index_of(0, start + total.position);
    if (job.address[JOB_PARTIALS] != 0)
        finish(total.value, index);
    else
        write_result(0, job.tiles, tile, total.value, index);
}

// Accumulators: f32 f64
#version 460
// Gives each tile's peak and its sum of exponentials from that peak, or with FLAG_LOGSUMEXP their
// logsumexp. In a carried pass the input is earlier peaks, each weighted by its sum. With
// PASS_ROUNDS, a line's job.tiles workgroups take its tiles in turns.
#extension GL_GOOGLE_include_directive : require
#define ANY_ROUNDING
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/element.glsl"
#include "shaders/lib/tile.glsl"
#include "shaders/lib/transfer.glsl"
#include "shaders/lib/team.glsl"
#include "shaders/lib/exp.glsl"
#include "daemon/ops/softmax/logits.glsl"

struct summary {
    acc_t peak, sum;
};

// The same sum, measured from a peak that is at least as high.
acc_t sum_from(acc_t peak, summary earlier) {
    return earlier.peak == peak ? earlier.sum : earlier.sum * weight_from(peak, earlier.peak);
}

summary with_items(summary earlier, uint line) {
    uint first = line * LINE_ITEMS;
    acc_t peak = earlier.peak, sum = 0;
    UNROLLED(item, LINE_ITEMS) peak = combine(OP_MAX, peak, item_of(first + item));
    UNROLLED(item, LINE_ITEMS) {
        acc_t weight = weight_from(peak, item_of(first + item));
        if (PASS == PASS_CARRIED)
            weight *= to_real(raw_of(first + item), ACC_TYPE);
        sum = combine(OP_SUM, sum, weight);
    }
    return summary(peak, PASS == PASS_ROUNDS ? combine(OP_SUM, sum_from(peak, earlier), sum) : sum);
}

void write_summary(uint line, summary own) {
    acc_t peak = team_fold(OP_MAX, own.peak);
    acc_t sum = TEAM == 1 ? own.sum : team_fold(OP_SUM, sum_from(peak, own));
    uint64_t out_address = tile_address(ARG_OUT, OUT_TYPE, line);
    uint64_t sum_address = tile_address(ARG_SIDE_OUT, ACC_TYPE, line);
    if (!speaks_for(line))
        return;
    acc_t result = has_flag(FLAG_LOGSUMEXP) ? logsumexp(peak, sum) : peak;
    store_element(out_address, OUT_TYPE, from_result(result, OUT_TYPE));
    if (!has_flag(FLAG_LOGSUMEXP))
        store_element(sum_address, ACC_TYPE, from_real(sum, ACC_TYPE));
}

// With PASS_ROUNDS, this is of all the thread's tiles but the one that it holds.
summary earlier_tiles = summary(-INFINITE, 0);

void summarise_line(uint line) {
    write_summary(line, with_items(earlier_tiles, line));
}

void main() {
    if (group_is_idle())
        return;
    find_tile();
    for (uint64_t next = tile_start;; enter_tile(next)) {
        load_logits();
        next += uint64_t(job.tiles) * TILE;
        if (PASS != PASS_ROUNDS || next >= job.extent)
            break;
        earlier_tiles = with_items(earlier_tiles, 0);
    }
    if (PASS == PASS_CARRIED)
        load_tile(ARG_SIDE_IN, ACC_TYPE, 0);
    EACH_LINE(summarise_line);
}

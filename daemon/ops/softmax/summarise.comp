// Reduces each tile of logits to its maximum and its sum of weights, as in an online softmax. With
// PASS_ROUNDS, a line's workgroups take its tiles in turns. With PASS_CARRIED, the input is an
// earlier pass's maxima and sums. With FLAG_LOGSUMEXP, it writes the logsumexp instead.
// Accumulators: f32 f64
// Polled: f32 f64
#define ANY_ROUNDING
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/softmax/logits.glsl"

struct summary {
    acc_t maximum, sum;
};

// Rescales a summary's sum to a maximum that is at least as high as its own.
acc_t sum_from(acc_t maximum, summary earlier) {
    return earlier.maximum == maximum ? earlier.sum
                                      : earlier.sum * weight_from(maximum, earlier.maximum);
}

summary with_items(summary earlier, uint line) {
    uint first = line * LINE_ITEMS;
    acc_t maximum = earlier.maximum, sum = 0;
    UNROLLED(item, LINE_ITEMS) maximum = combine(OP_MAX, maximum, item_of(first + item));
    UNROLLED(item, LINE_ITEMS) {
        acc_t weight = weight_from(maximum, item_of(first + item));
        if (PASS == PASS_CARRIED)
            weight *= to_real(raw_of(first + item), ACC_TYPE);
        sum = combine(OP_SUM, sum, weight);
    }
    return summary(maximum,
                   PASS == PASS_ROUNDS ? combine(OP_SUM, sum_from(maximum, earlier), sum) : sum);
}

void write_summary(uint line, summary own) {
    acc_t maximum = team_fold(OP_MAX, own.maximum);
    acc_t sum = TEAM == 1 ? own.sum : team_fold(OP_SUM, sum_from(maximum, own));
    uint64_t out_address = tile_address(ARG_OUT, OUT_TYPE, line);
    uint64_t sum_address = tile_address(ARG_SUMS_OUT, ACC_TYPE, line);
    if (!is_line_leader(line))
        return;
    acc_t result = has_flag(FLAG_LOGSUMEXP) ? logsumexp(maximum, sum) : maximum;
    store_element(out_address, OUT_TYPE, from_result(result, OUT_TYPE));
    if (!has_flag(FLAG_LOGSUMEXP))
        store_element(sum_address, ACC_TYPE, from_real(sum, ACC_TYPE));
}

// With PASS_ROUNDS, this summarises the thread's items of the tiles before the current one.
summary earlier_tiles;

void summarise_line(uint line) {
    write_summary(line, with_items(earlier_tiles, line));
}

void main() {
    if (group_is_idle())
        return;
    find_tile();
    earlier_tiles = summary(-INFINITE, 0);
    for (uint64_t next = tile_start;; enter_tile(next)) {
        load_logits();
        next += uint64_t(args.tiles) * TILE;
        if (PASS != PASS_ROUNDS || next >= args.extent)
            break;
        earlier_tiles = with_items(earlier_tiles, 0);
    }
    if (PASS == PASS_CARRIED)
        load_tile(ARG_SUMS_IN, ACC_TYPE, 0);
    EACH_LINE(summarise_line);
}

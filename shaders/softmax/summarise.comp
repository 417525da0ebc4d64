#version 460
// Gives each tile's peak and its sum of exponentials from that peak, or with JOB_LOGSUMEXP their
// logsumexp. In a carried pass the input is earlier peaks, each weighted by its sum.
#extension GL_GOOGLE_include_directive : require
#define ANY_ROUNDING
#include "lib/kernel.glsl"
#include "lib/element.glsl"
#include "lib/tile.glsl"
#include "lib/transfer.glsl"
#include "lib/team.glsl"
#include "lib/exp.glsl"
#include "softmax/logits.glsl"

acc_t logsumexp(acc_t peak, acc_t sum) {
    if (is_positive_and_finite(sum))
        return peak + logarithm(sum);
    return sum == 0 ? -INFINITE : sum;
}

void summarise_line(uint line) {
    acc_t peak = line_fold(OP_MAX, line);
    measure_from(line, peak);
    UNROLLED(item, LINE_ITEMS) {
        uint i = line * LINE_ITEMS + item;
        set_item(i, exponential(item_of(i)));
        if (PASS == PASS_CARRIED)
            set_item(i, item_of(i) * to_real(raw_of(i), ACC_TYPE));
    }
    acc_t sum = line_fold(OP_SUM, line);
    if (speaks_for(line)) {
        acc_t result = has_flag(JOB_LOGSUMEXP) ? logsumexp(peak, sum) : peak;
        store_element(tile_address(JOB_OUT, OUT_TYPE, line), OUT_TYPE,
                      from_real(result, OUT_TYPE));
        if (!has_flag(JOB_LOGSUMEXP))
            store_element(tile_address(JOB_SIDE_OUT, ACC_TYPE, line), ACC_TYPE,
                          from_real(sum, ACC_TYPE));
    }
}

void main() {
    if (group_is_idle())
        return;
    find_tile();
    load_logits();
    if (PASS == PASS_CARRIED)
        load_tile(JOB_SIDE_IN, ACC_TYPE, 0);
    EACH_LINE(summarise_line);
}

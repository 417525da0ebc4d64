// Writes the softmax of a tile. If a line fits the tile, its team finds the maximum and the sum of
// weights in registers. For longer lines (PASS_CARRIED), summarise.comp has already found them.
// Accumulators: f32 f64
// Polled: f32 f64
#define ANY_ROUNDING
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/stagger.glsl"
#include "daemon/ops/softmax/logits.glsl"

PLAN_CONSTANT(LOG, ID_LOG, 0);

// A carried pass, in which a thread has one line, loads that line's maximum and sum into these.
acc_t line_maximum, line_sum;

acc_t carried(uint slot) {
    if (!present[0])
        return 0;
    return to_real(load_element(entry_address(slot, ACC_TYPE, 0, 1, 0), ACC_TYPE), ACC_TYPE);
}

// Replaces a line's logits by their weights, or with LOG by their distances, and sums the weights.
acc_t exponentiate(uint first, acc_t maximum) {
    acc_t sum = 0;
    UNROLLED(item, LINE_ITEMS) {
        acc_t logit = item_of(first + item), weight = weight_from(maximum, logit);
        sum = combine(OP_SUM, sum, weight);
        set_item(first + item, LOG == 0 ? weight : distance_from(maximum, logit));
    }
    return sum;
}

void normalise_line(uint line) {
    uint first = line * LINE_ITEMS;
    acc_t maximum = PASS == PASS_CARRIED ? line_maximum : line_fold(OP_MAX, line);

    acc_t sum = exponentiate(first, maximum);
    sum = PASS == PASS_CARRIED ? line_sum : team_fold(OP_SUM, sum);

    bool zeros = sum == 0 && has_flag(FLAG_MASKED_ZERO);
    acc_t norm = LOG != 0 ? logarithm(sum) : 1 / sum;
    if (!is_positive_and_finite(sum))
        norm = zeros ? acc_t(0) : NOT_A_NUMBER;
    UNROLLED(item, LINE_ITEMS) {
        precise acc_t value = item_of(first + item);
        value = LOG == 0 ? value * norm : zeros ? acc_t(0) : value - norm;
        set_item(first + item, value);
    }
}

void round_results() {
    UNROLLED(i, ITEMS) set_raw(i, from_result(item_of(i), OUT_TYPE));
#ifdef ACC_F32
    if (OUT_TYPE == TYPE_F16 && NVIDIA != 0) { // One instruction rounds two.
        UNROLLED(pair, ITEMS / 2) {
            uint halves = packHalf2x16(vec2(item_of(2 * pair), item_of(2 * pair + 1)));
            set_raw(2 * pair, halves & 0xffffu);
            set_raw(2 * pair + 1, halves >> 16);
        }
    }
#endif
}

void main() {
    if (group_is_idle())
        return;
    find_tile();
    await_turn_to_load();
    if (PASS == PASS_CARRIED) {
        line_maximum = carried(ARG_MAXIMA);
        line_sum = carried(ARG_SUMS_IN);
    }
    load_logits();
    EACH_LINE(normalise_line);
    round_results();
    store_tile();
    end_turn_to_load();
}

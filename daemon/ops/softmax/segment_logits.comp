// The softmax or logsumexp of segments, by the passes of shaders/segments/carries.glsl. The fold's
// state is a maximum and a sum of weights, as in an online softmax. The reduction writes that state
// for each segment or, given an OUT_TYPE, its logsumexp. SEGMENT_ELEMENTS then normalises.
// Accumulators: f32 f64
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/ballot.glsl"
#include "shaders/folds/combine.glsl"
#include "shaders/numbers/exp.glsl"
#include "daemon/ops/softmax/weights.glsl"
#include "shaders/segments/slice.glsl"

PLAN_CONSTANT(LOG, ID_LOG, 0);

#ifdef ACC_F64
const uint STATE_WORDS = 4;
#define MAXIMUM(state) JOINED((state).xy)
#define SUM(state) JOINED((state).zw)
#define STATE(maximum, sum) uvec4(WORDS(maximum), WORDS(sum))
#else
const uint STATE_WORDS = 2;
#define MAXIMUM(state) JOINED((state).xx)
#define SUM(state) JOINED((state).yy)
#define STATE(maximum, sum) uvec4(WORDS(maximum).x, WORDS(sum).x, 0, 0)
#endif

uvec4 identity_state() {
    return STATE(-INFINITE, acc_t(0));
}

// Returns the state of one logit. Its sum is 0 for -inf, and passes on +inf and NaN.
uvec4 term_of(bits_t bits, uint position) {
    acc_t logit = to_real(bits, ACC_TYPE);
    acc_t sum = logit == -INFINITE ? acc_t(0) : isinf(logit) || isnan(logit) ? logit : acc_t(1);
    return STATE(logit, sum);
}

uvec4 merged(uvec4 a, uvec4 b) {
    bool rises = MAXIMUM(b) > MAXIMUM(a);
    uvec4 high = rises ? b : a, low = rises ? a : b;
    acc_t weight =
        MAXIMUM(low) == MAXIMUM(high) ? acc_t(1) : weight_from(MAXIMUM(high), MAXIMUM(low));
    return STATE(MAXIMUM(high), combine(OP_SUM, SUM(high), SUM(low) * weight));
}

acc_t masked(acc_t logit, bits_t mask, acc_t temperature) {
    if (is_float(MASK_TYPE))
        return combine(OP_SUM, temperature == 1 ? logit : logit / temperature,
                       to_real(mask, MASK_TYPE));
    return mask == 0 ? -INFINITE : logit;
}

bits_t load_term(uint64_t elements, uint index, bool exists) {
    acc_t logit =
        to_real(exists ? load_element(element_at(elements, IN_TYPE, index), IN_TYPE) : 0, IN_TYPE);
    if (MASK_TYPE != TYPE_NONE) {
        uint64_t place = (first_element + index) * args.MASK_STRIDES[1] * size_of(MASK_TYPE);
        bits_t mask = exists ? load_element(args.address[ARG_MASK] + place, MASK_TYPE) : 0;
        logit = masked(logit, mask, scale_argument());
    }
    return from_real(logit, ACC_TYPE);
}

#include "shaders/segments/carries.glsl"

uint64_t summary_address(uint64_t summaries, uint segment) {
    return summaries + uint64_t(segment) * STATE_WORDS * 4;
}

void write_segment(uint64_t to, uint segment, uvec4 state) {
    if (OUT_TYPE != TYPE_NONE)
        store_element(to + uint64_t(segment) * size_of(OUT_TYPE), OUT_TYPE,
                      from_result(logsumexp(MAXIMUM(state), SUM(state)), OUT_TYPE));
    else if (STATE_WORDS == 4)
        Bytes16(summary_address(to, segment)).value = state;
    else
        Bytes8(summary_address(to, segment)).value = packUint2x32(state.xy);
}

uvec4 read_summary(uint64_t from, uint segment) {
    if (STATE_WORDS == 4)
        return Bytes16(summary_address(from, segment)).value;
    return uvec4(unpackUint2x32(Bytes8(summary_address(from, segment)).value), 0, 0);
}

acc_t normalised(acc_t logit, uvec4 summary, bool masked_zero) {
    acc_t maximum = MAXIMUM(summary), sum = SUM(summary);
    precise acc_t value = LOG != 0 ? distance_from(maximum, logit) - logarithm(sum)
                                   : weight_from(maximum, logit) / sum;
    return is_positive_and_finite(sum) ? value : sum == 0 && masked_zero ? acc_t(0) : NOT_A_NUMBER;
}

void normalise_elements() {
    if (!find_slice())
        return;
    uint64_t elements = elements_in(ARG_IN, IN_TYPE), results = elements_in(ARG_OUT, OUT_TYPE);
    uint64_t from = args.address[ARG_SUMMARIES];
    bool masked_zero = has_flag(FLAG_MASKED_ZERO);
    uint last = uint(args.SEGMENT_COUNT) - 1;
    for (; has_more_elements(); next_rows()) {
        load_rows(elements);
        uvec4 summaries[ITEMS];
        UNROLLED(row, ITEMS)
            summaries[row] = read_summary(from, min(first_end + earlier_ends[row], last));
        UNROLLED(row, ITEMS) {
            acc_t value = normalised(to_real(held(row), ACC_TYPE), summaries[row], masked_zero);
            if (has_element(row))
                store_element(element_at(results, OUT_TYPE, element_of(row)), OUT_TYPE,
                              from_result(value, OUT_TYPE));
        }
    }
}

void main() {
    if (group_is_idle())
        return;
    if (MODE == SEGMENT_CARRIES)
        scan_level();
    if (MODE == SEGMENT_ENDS)
        fold_to_ends();
    if (MODE == SEGMENT_HEADS)
        complete_head();
    if (MODE == SEGMENT_ELEMENTS)
        normalise_elements();
}

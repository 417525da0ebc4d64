// The arithmetic of a stable softmax. A logit's weight is exp((logit - maximum) / temperature).

#include "daemon/ops/softmax/args.h"

PLAN_CONSTANT(MASK_TYPE, ID_MASK_TYPE, TYPE_NONE);

// With a float mask, LOGIT_SCALE is the temperature, which must be applied before the mask is
// added. Otherwise it is 2 / temperature and scales differences, which keeps large logits exact.
acc_t scale_argument() {
    return to_real(bits_t(args.LOGIT_SCALE), ACC_TYPE);
}

// Returns (logit - maximum) * scale / 2. An infinite maximum counts as 0, so that the sum of
// weights is 0 for a line of -inf, and infinite for a line that holds +inf. Both terms are halved
// so that their difference cannot overflow.
acc_t scaled_distance(acc_t maximum, acc_t logit, acc_t scale) {
    acc_t half_maximum = isinf(maximum) ? acc_t(0) : maximum * acc_t(0.5);
    precise acc_t distance = fma(logit, acc_t(0.5), -half_maximum) * scale;
    return distance;
}

acc_t logit_scale() {
    return is_float(MASK_TYPE) ? acc_t(2) : scale_argument();
}

// Returns (logit - maximum) / temperature.
acc_t distance_from(acc_t maximum, acc_t logit) {
    return scaled_distance(maximum, logit, logit_scale());
}

// Returns the logit's weight. Devices compute powers of 2, so the change of base joins the scale.
acc_t weight_from(acc_t maximum, acc_t logit) {
#ifdef ACC_F32
    return exp2(scaled_distance(maximum, logit, min(logit_scale(), 1e38) * 1.44269504));
#else
    return exponential(distance_from(maximum, logit));
#endif
}

bool is_positive_and_finite(acc_t sum) {
    return sum > 0 && sum < INFINITE;
}

acc_t logsumexp(acc_t maximum, acc_t sum) {
    if (!is_positive_and_finite(sum))
        return sum == 0 ? -INFINITE : sum;
    precise acc_t result = maximum + logarithm(sum);
    return result;
}

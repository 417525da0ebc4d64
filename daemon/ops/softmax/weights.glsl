// Measuring logits from their line's maximum.

#include "daemon/ops/softmax/args.h"

PLAN_CONSTANT(MASK_TYPE, ID_MASK_TYPE, TYPE_NONE);

// With a float mask args.LOGIT_SCALE is the temperature, which must be applied before the mask is added.
// Otherwise it is 2 / temperature, and is applied to differences, which keeps large logits exact.
acc_t scale_argument() {
    return to_real(bits_t(args.LOGIT_SCALE), ACC_TYPE);
}

// (logit - maximum) * scale / 2. An infinite maximum counts as 0, so that the sum of exponentials is 0
// for a line of -inf and infinite for one that holds +inf.
acc_t scaled_distance(acc_t maximum, acc_t logit, acc_t scale) {
    acc_t half_maximum = isinf(maximum) ? acc_t(0) : maximum * acc_t(0.5); // halves cannot overflow
    precise acc_t distance = fma(logit, acc_t(0.5), -half_maximum) * scale;
    return distance;
}

acc_t logit_scale() {
    return is_float(MASK_TYPE) ? acc_t(2) : scale_argument();
}

// (logit - maximum) / temperature.
acc_t distance_from(acc_t maximum, acc_t logit) {
    return scaled_distance(maximum, logit, logit_scale());
}

// The exponential of that. Devices raise 2 to a power, so the change of base joins the scale.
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

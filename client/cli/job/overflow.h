/* Keeps results from overflowing, or losing fractions in, a type that the user did not choose. */
#pragma once

#include "client/cli/job/steps.h"

/* `inputs` has an array for each input. That of a named array has a layout and no data. */

/* overflow_result_dtype() returns --out-dtype, or else a type that suits the numbers better than
 * the operation's own choice, such as a 64-bit one for a sum. Otherwise it returns VKM_NO_DTYPE. */
vkm_dtype overflow_result_dtype(const struct arguments *arguments, const struct array inputs[]);

/* overflow_check_stored() refuses, and reports, values that a step with TRAIT_STORES would cut to
 * fit its first input's type. */
bool overflow_check_stored(const struct arguments *arguments, const struct array inputs[]);

/* What the device has counted in one result. */
struct overflow_counts {
    uint64_t overflows;
    uint64_t negative_powers, zero_divisors; /* of integers */
};

/* overflow_watch() appends steps that fill in the zeroed `counts`, if the numbers could overflow.
 * `step` lists the inputs and options of the described step that gives `result`. */
void overflow_watch(struct steps *steps, const struct array inputs[], const vkm_step *step,
                    const vkm_tensor *result, struct overflow_counts *counts);

/* overflow_check() refuses, and reports, a result of that type if anything was counted in it. */
bool overflow_check(const struct overflow_counts *counts, vkm_dtype dtype);

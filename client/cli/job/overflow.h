/* Keeps sums and products from overflowing a type that the user did not choose. */
#pragma once

#include "client/cli/arguments.h"

/* `inputs` has an array for each input. That of a named array has a layout and no data. */

/* overflow_wide_dtype() returns the 64-bit type for a sum or product of narrower integers, or
 * VKM_NO_DTYPE if the operation's own choice, or the user's, stands. */
vkm_dtype overflow_wide_dtype(const struct arguments *arguments, const struct array inputs[]);

/* overflow_estimate_dtype() returns VKM_NO_DTYPE if a result of that type is allowed to wrap, or
 * cannot have. Otherwise it returns a float type, in which the caller runs the job again. */
vkm_dtype overflow_estimate_dtype(const struct arguments *arguments, const struct array inputs[],
                                  vkm_dtype result);

/* True if any element of the result has wrapped, by the estimate, which has the same layout. */
bool overflow_happened(const struct array *result, const struct array *estimate);

/* True if finite numbers from text, with no type chosen, gave an f64 result that is not finite. */
bool overflow_left_f64(const struct arguments *arguments, const struct array inputs[],
                       const struct array *result);

/* Keeps sums and products from overflowing a type that the user did not choose. */
#ifndef CLI_OVERFLOW_H
#define CLI_OVERFLOW_H

#include "client/cli/arguments.h"

/* These take the arrays of all inputs. A named array has a layout and no data. */

/* The 64-bit type for a sum or product of narrower integers; VKM_NO_DTYPE if the operation's own
 * choice, or the user's, stands. */
vkm_dtype overflow_wide_dtype(const struct arguments *arguments, const struct array inputs[]);

/* VKM_NO_DTYPE if a result of that type may wrap, or surely has not. Otherwise the caller runs the
 * job again in the float type that this gives, for overflow_happened(). */
vkm_dtype overflow_estimate_dtype(const struct arguments *arguments, const struct array inputs[],
                                  vkm_dtype result);

/* Whether any element of the result has wrapped. The estimate has the same shape and strides. */
bool overflow_happened(const struct array *result, const struct array *estimate);

/* Whether finite numbers of text, with no type chosen, gave an f64 result that is not finite. */
bool overflow_left_f64(const struct arguments *arguments, const struct array inputs[],
                       const struct array *result);

#endif

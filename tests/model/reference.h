/* Checks a step's result against the right answer, which is worked out one element at a time in
 * more precision than any type has. The inputs must be ones that the daemon accepts. */
#pragma once

#include "tests/model/check.h"

/* Checks every element of every output. If one is wrong, `error` describes the first. */
bool reference_check(const struct op *op, const struct outcome *outcome, struct error *error);

/* Checks `count` elements of the result from `first` on, which are all that the outputs' arrays
 * hold. The operation's rules must have `by_element`. */
bool reference_check_window(const struct op *op, const struct outcome *outcome, uint64_t first,
                            uint64_t count, struct error *error);

/* Checks windows of the output of a fold or a copy: the first, the last, some at random, and the
 * end of the longest segment.
 *
 * The model's reference checks a copy. For a fold it would have to read whole lines, of billions of
 * elements, so the answers come from closed forms that the input's period allows. */
#pragma once

#include "proto/error.h"
#include "tests/bench/cases/inputs.h"

/* This is not thread-safe. */
bool check_periodic(const struct case_inputs *inputs, const vkm_tensor *out, struct error *error);

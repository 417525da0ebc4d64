/* The pattern OPERANDS: inputs on which an operator of map is most likely to be wrong. They start
 * with every pair of some special values. Both inputs have the same shape, and are dense arrays for
 * the caller to free. */
#pragma once

#include "client/load/random.h"
#include "tests/conformance/spec.h"

void *operands_first(const struct spec *spec, struct random *random);
void *operands_second(const struct spec *spec, const void *a, struct random *random);

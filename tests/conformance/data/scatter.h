/* Generates the inputs of scatter. */
#pragma once

#include "client/load/random.h"
#include "tests/conformance/spec.h"

/* Makes each input, dense and in C order, for the caller to free. `inputs` is indexed by
 * `enum input`. The spec's pattern shapes the indices as well as the numbers. */
void scatter_inputs(const struct spec *spec, struct random *random, void **inputs);

/* Generates the inputs of sort, topk and histogram. */
#pragma once

#include "client/load/random.h"
#include "tests/conformance/spec.h"

/* Fills each line of a dense input, which is not empty, in the spec's pattern. */
void keys_fill(const struct spec *spec, struct random *random, void *elements);

/* Generates the inputs of a job with segments. Each is dense, and the caller's to free. */
#pragma once

#include "client/load/random.h"
#include "tests/conformance/spec.h"

/* Makes the offsets, with the spec's flaw. */
void *segments_offsets(const struct spec *spec);
/* Makes x, in which each segment gets its values as a vector of its own would. */
void *segments_input(const struct spec *spec, struct random *random);

/* Generates inputs in which an error cannot hide. Each is dense, in C order, and the caller's to
 * free. */
#pragma once

#include "client/load/random.h"
#include "tests/conformance/spec.h"

/* Makes x for a fold, a copy or an op that takes keys, without regard to segments. */
void *data_input(const struct spec *spec, struct random *random);
/* These two make a softmax's mask and a sort's values. */
void *data_mask(const struct spec *spec, struct random *random);
void *data_values(const struct spec *spec, struct random *random);

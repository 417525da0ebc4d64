/* Generates the inputs of gather and of the operations after it. Each is dense, in C order,
 * and the caller's to free. */
#pragma once

#include "client/load/random.h"
#include "tests/conformance/spec.h"

void *selection_input(const struct spec *spec, struct random *random);
void *selection_second(const struct spec *spec, const void *x, struct random *random);
/* Makes gather's or scatter's indices, with the spec's flaw. */
void *selection_indices(const struct spec *spec, struct random *random);
void *selection_third(const struct spec *spec, struct random *random);

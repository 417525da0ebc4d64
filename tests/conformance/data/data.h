/* Inputs in which an error cannot hide. Each is dense, in C order, and the caller's to free. */
#ifndef CONFORMANCE_DATA_DATA_H
#define CONFORMANCE_DATA_DATA_H

#include "client/load/random.h"
#include "tests/conformance/spec.h"

void *data_input(const struct spec *spec, struct random *random);
void *data_mask(const struct spec *spec, struct random *random);
void *data_values(const struct spec *spec, struct random *random);

#endif

/* Jobs with segments. Each segment gets its values, and is checked, as a vector of its own. */
#ifndef CONFORMANCE_DATA_SEGMENTS_H
#define CONFORMANCE_DATA_SEGMENTS_H

#include "client/load/random.h"
#include "tests/conformance/spec.h"

/* The offsets, with the spec's flaw, and the elements. Both are the caller's to free. */
void *segments_offsets(const struct spec *spec);
void *segments_input(const struct spec *spec, struct random *random);

#endif

/* Jobs with segments. Each segment gets its values, and is checked, as a vector of its own. */
#ifndef CONFORMANCE_SEGMENTS_H
#define CONFORMANCE_SEGMENTS_H

#include "client/load/random.h"
#include "run.h"
#include "spec.h"

/* The offsets, with the spec's flaw, and the elements. Both are the caller's to free. */
void *segments_offsets(const struct spec *spec);
void *segments_input(const struct spec *spec, struct random *random);

/* `second` is the mask or the values. `results` goes by `enum output`. */
bool segments_check(struct run *run, const struct spec *spec, const void *x, const void *second,
                    const void *const *results);

#endif

/* The inputs of compact, runs, the maps, gather and searchsorted, and a check of all their output.
 * As with keys, each element follows from its index alone. */
#ifndef BENCH_SELECTION_H
#define BENCH_SELECTION_H

#include <vkmill.h>

#include "cases.h"
#include "proto/error.h"

bool selection_fill(const struct bench_case *c, vkm_buffer *input, struct error *error);
/* The output must have been poisoned, since the room after a shorter result shows its length. */
bool selection_check(const struct bench_case *c, vkm_buffer *output, struct error *error);

#endif

/* Checks all of the output of a case that takes keys. */
#ifndef BENCH_CHECK_KEYS_H
#define BENCH_CHECK_KEYS_H

#include <vkmill.h>

#include "segments.h"

/* `segments` is NULL if the case has none. */
bool check_keys(const struct bench_case *c, const struct segments *segments, vkm_buffer *output,
                struct error *error);

#endif

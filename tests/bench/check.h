/* Compares windows of a fold's or a copy's output, the first, the last and the end of the longest
 * segment among them, with the CPU's answer. */
#ifndef BENCH_CHECK_H
#define BENCH_CHECK_H

#include <vkmill.h>

#include "segments.h"

/* `segments` is NULL if the case has none. */
bool check_output(const struct bench_case *c, const struct segments *segments, vkm_buffer *output,
                  struct error *error);

#endif

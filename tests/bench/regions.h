/* Moves the elements of a case's tensors, as their bits, to and from a buffer. */
#ifndef BENCH_REGIONS_H
#define BENCH_REGIONS_H

#include <vkmill.h>

#include "cases.h"
#include "proto/error.h"

/* Called from several threads. */
typedef uint64_t element_maker(const void *context, uint64_t index);

bool region_fill(vkm_buffer *buffer, struct region region, element_maker *make, const void *context,
                 struct error *error);
bool region_read(vkm_buffer *buffer, struct region region, uint64_t start, uint64_t count,
                 unsigned char *to, struct error *error);

#endif

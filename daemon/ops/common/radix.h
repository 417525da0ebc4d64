/* Plans a stable radix sort of dense rows, the least significant digit first. */
#pragma once

#include "daemon/ops/common/keys.h"

/* A pass takes about as long as this many copies of its data. */
#define PASS_COST 2

uint32_t passes_of(const struct ordering *ordering);
/* Returns the tile of a radix pass over long rows. */
struct tile_shape sweep_shape(const struct tuning *tuning, struct pairs in, struct pairs out);

/* Adds a sort. The result's rows have ordering->kept elements, and may replace the input. */
void build_sort(struct builder *builder, const struct ordering *ordering, struct pairs in,
                struct pairs out);

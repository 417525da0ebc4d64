/* A stable radix sort of dense rows, the least significant digit first. */
#ifndef OPS_RADIX_H
#define OPS_RADIX_H

#include "daemon/ops/common/keys.h"

/* A pass takes about as long as this many copies of its data. */
#define PASS_COST 2

uint32_t passes_of(const struct ordering *ordering);
/* The tile of a pass over long rows. */
struct tile_shape sweep_shape(const struct tuning *tuning, struct pairs in, struct pairs out);

/* The result's rows have ordering->kept elements. Either of its arrays may be an input's. */
void build_sort(struct builder *builder, const struct ordering *ordering, struct pairs in,
                struct pairs out);

#endif

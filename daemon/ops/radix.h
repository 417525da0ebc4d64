/* A stable radix sort of dense rows, the least significant digit first. */
#ifndef OPS_RADIX_H
#define OPS_RADIX_H

#include "daemon/ops/keys.h"

/* The result's rows have ordering->kept elements. Either of its arrays may be an input's. */
void build_sort(struct builder *builder, const struct ordering *ordering, struct records in,
                struct records out);

#endif

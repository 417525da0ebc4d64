/* A stable sort of each segment: tiny ones in a subgroup, short ones in a workgroup, and long ones
 * by radix passes. */
#ifndef OPS_SEGMENT_SORT_H
#define OPS_SEGMENT_SORT_H

#include "daemon/ops/common/keys.h"
#include "daemon/ops/common/segments.h"

/* Segments that a team of lanes sorts at once. No subgroup has fewer lanes. */
#define TINY_ITEMS 4

/* As build_sort() of one row. Where the payload is values, `indices` may ask for those as well.
 * That array must not overlap the keys. */
void build_segment_sort(struct builder *builder, const struct step *step,
                        const struct ordering *ordering, struct records in, struct records out,
                        struct array indices);

#endif

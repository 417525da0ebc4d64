/* A stable sort of each segment: tiny ones in a subgroup, short ones in a workgroup, and long ones
 * by radix passes. */
#ifndef OPS_SEGMENT_SORT_H
#define OPS_SEGMENT_SORT_H

#include "daemon/ops/common/keys.h"
#include "daemon/ops/common/segments.h"

/* As build_sort() of one row. Where the payload is values, `indices` may ask for those as well.
 * That array must not overlap the keys. */
void build_segment_sort(struct builder *builder, const struct step *step,
                        const struct ordering *ordering, struct pairs in, struct pairs out,
                        struct array indices);
void list_segment_sort(const struct kernel_list *list);

#endif

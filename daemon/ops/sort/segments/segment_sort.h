/* Plans a stable sort of each segment: tiny ones in a subgroup, short ones in a workgroup, and long
 * ones by radix passes. A plan cannot know the lengths, so it has the kernels for every kind. */
#pragma once

#include "daemon/ops/common/keys.h"
#include "daemon/ops/common/segments.h"

/* Adds a sort like build_sort() of one row, but of each segment. If the payload is values,
 * `indices` may ask for the indices as well. That array must not overlap the keys. */
void build_segment_sort(struct builder *builder, const struct step *step,
                        const struct ordering *ordering, struct pairs in, struct pairs out,
                        struct array indices);
void list_segment_sort(const struct kernel_list *list);

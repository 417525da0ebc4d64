#include "tests/model/order.h"

#include <stdlib.h>

static int compare_ranks(const void *first, const void *second) {
    const struct rank *a = first, *b = second;
    return rank_is_before(*b, *a) - rank_is_before(*a, *b);
}

struct rank *sorted_ranks(const struct op *op, const struct source *x, uint64_t first,
                          uint64_t stride, uint64_t length) {
    struct rank *ranks = allocate(length, sizeof *ranks);
    for (uint64_t i = 0; i < length; i++)
        ranks[i] = rank_of(op, source_bits(x, first + i * stride), i);
    qsort(ranks, length, sizeof *ranks, compare_ranks);
    return ranks;
}

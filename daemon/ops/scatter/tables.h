/* Plans the kernels that gather a scatter's updates in tables, and that then apply the tables to x.
 * tables.glsl explains the method. */
#pragma once

#include "daemon/ops/common/broadcast.h"

/* A scatter's updates, as plain data. An update is one index with its value. */
struct updates {
    enum scatter_op op;
    /* These two broadcast to `shape`. If the values have no array, each of them is `scalar`. */
    struct source indices, values;
    uint64_t scalar;
    struct layout shape;
    struct dims dims;     /* of that shape, along the axis */
    uint64_t axis_length; /* of x */
};

/* The tables in scratch, with what they hold. */
struct tables {
    struct array maxima, sums, carries;
    struct array targets; /* each slot's place in x, or NO_ARRAY if every element has a slot */
    uint32_t slots;
    vkm_dtype result; /* VKM_NO_DTYPE if the tables only count */
    bool counting;
};

/* Gathers the updates, of which there must be at least one, and checks their indices. Nothing
 * outside scratch is written. */
struct tables build_tables(struct builder *builder, const struct updates *updates, vkm_dtype result,
                           bool counting);

/* Writes the result and the count of each element that has a slot. All three arrays are dense, and
 * `x` has the result's type and may be `out`. An array that the tables do not serve is NO_ARRAY. */
void build_settling(struct builder *builder, const struct updates *updates,
                    const struct tables *tables, struct array x, struct array out,
                    struct array counts);

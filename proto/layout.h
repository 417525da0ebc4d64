/* A tensor's type and shape, and where each element lies. */
#pragma once

#include <stdint.h>

#include "proto/error.h"

struct layout {
    vkm_dtype dtype;
    uint32_t ndim;
    uint64_t shape[VKM_MAX_DIMS];
    int64_t pack_axis;
    uint64_t pack_lanes;            /* 0 when no axis is packed */
    uint64_t strides[VKM_MAX_DIMS]; /* in elements */
    bool has_strides;

    /* `varying` has a bit for each axis whose length depends on data that has not been seen yet.
     * `shape` then has the most that the length can be. */
    uint32_t varying;

    /* layout_resolve() sets these three. It also fills in default strides and makes pack_axis
     * positive. */
    uint64_t elements; /* the product of the shape */
    uint64_t span;     /* bytes from the first element to the end of the last, or of its padding */
    bool dense;        /* C order with no gaps and no packing */
};

/* layout_resolve() checks the layout against the limits, without overflow, and completes it. */
bool layout_resolve(struct layout *layout, struct error *error);

/* The other functions need resolved layouts. */

/* True if this axis is the packed one. */
static inline bool layout_packs(const struct layout *layout, uint32_t axis) {
    return layout->pack_lanes && layout->pack_axis == axis;
}

/* layout_check_writable() refuses an output in which two elements might share an address. */
bool layout_check_writable(const struct layout *layout, struct error *error);
/* True if the two layouts put the same elements in the same bytes. */
bool layout_same_places(const struct layout *a, const struct layout *b);
bool layout_same_shape(const struct layout *a, const struct layout *b);
/* layout_dense_like() returns the dense layout of the same shape, with the given type. */
struct layout layout_dense_like(const struct layout *layout, vkm_dtype dtype);

/* layout_shape_text() writes a shape as "[2, 3]", for messages. */
struct shape_text {
    char text[VKM_MAX_DIMS * 22 + 3];
};
struct shape_text layout_shape_text(const struct layout *layout);

/* Chooses how a kernel's threads divide a tensor. This is the host's side of
 * shaders/tiles/tile.glsl. */
#pragma once

#include "daemon/ops/common/tuning.h"
#include "proto/dtype.h"
#include "proto/layout.h"
#include "shaders/constants.h"
#include "shaders/modules.h"

/* A tensor's shape as [outer, extent, inner], where `extent` is the axis that is worked along. */
struct dims {
    uint64_t outer, extent, inner;
};

static inline uint64_t dims_count(struct dims dims) {
    return dims.outer * dims.extent * dims.inner;
}

/* A division of a tensor into tiles. tile.glsl explains each field, by its name in capitals. */
struct geometry {
    struct dims dims;
    enum accumulator accumulator;
    uint32_t threads, across, team, chunks, chunk, lines;
    bool slabs, adjacent;
    bool reverse;
};

/* What a kernel does with its tiles, which bears on their best shape. */
enum tiling {
    TILING_FOLD,      /* A line stays in one tile if it can. */
    TILING_LOOK_BACK, /* Likewise, but a longer line gets the tiles that suit look-back. */
    TILING_ROUNDS,    /* The kernel only reads, and a workgroup may take several tiles. */
    TILING_SECOND,    /* The lines do not fit a tile, and an earlier pass has folded them. */
    TILING_TWO_LOADS, /* A thread holds the elements of two tensors at once. */
    TILING_COPY       /* The data is one row, with nothing to fold. */
};

/* A thread's own set-up costs more than a tile of narrow elements, so it takes this many tiles. */
#define NARROW_ROUNDS 8

static inline uint64_t divide_up(uint64_t a, uint64_t b) {
    return (a + b - 1) / b;
}

#define DTYPE_SCALED ((vkm_dtype)TYPE_SCALED)

static inline unsigned element_size(vkm_dtype dtype) {
    return dtype == DTYPE_SCALED ? SCALED_BYTES : dtype_size(dtype);
}

static inline bool is_narrow(vkm_dtype dtype) {
    return element_size(dtype) < 4;
}

static inline uint64_t all_bits(vkm_dtype dtype) {
    return UINT64_MAX >> (64 - 8 * dtype_size(dtype));
}

static inline vkm_dtype wider_dtype(vkm_dtype a, vkm_dtype b) {
    return element_size(b) > element_size(a) ? b : a;
}

struct dims dims_along(const struct layout *layout, uint32_t axis);

/* Chooses a geometry. It depends only on the arguments, which keeps results the same bit for bit.
 * `widest` is the largest type that any kernel moves in tiles of this geometry. */
struct geometry geometry_for(const struct tuning *tuning, struct dims dims, vkm_dtype widest,
                             enum accumulator accumulator, enum tiling tiling);

/* Returns the most elements that a thread holds in any geometry. */
uint32_t geometry_max_items(const struct tuning *tuning, enum accumulator accumulator);

/* Returns the number of one line's elements in a tile. */
uint64_t geometry_tile_length(const struct geometry *geometry);
/* Returns the number of tiles along a line, which is at least 1 even for an empty line. */
uint64_t geometry_tiles(const struct geometry *geometry);
/* These three return the values of dispatch_args.inner_padded, .lines and .blocks. */
uint64_t geometry_padded_inner(const struct geometry *geometry);
uint64_t geometry_lines(const struct geometry *geometry);
uint64_t geometry_blocks(const struct geometry *geometry);
/* Returns the workgroups along a line, if each may fold up to `max_rounds` tiles of `dtype`. */
uint64_t geometry_runs(const struct tuning *tuning, const struct geometry *geometry,
                       vkm_dtype dtype, uint64_t max_rounds);
/* Returns the shape of an array with one result for each tile. */
struct dims geometry_partials(const struct geometry *geometry);

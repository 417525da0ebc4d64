/* How a kernel's threads divide a tensor: the host's side of shaders/lib/tile.glsl. */
#ifndef OPS_GEOMETRY_H
#define OPS_GEOMETRY_H

#include "daemon/ops/common/tuning.h"
#include "proto/dtype.h"
#include "proto/layout.h"
#include "shaders/constants.h"
#include "shaders/modules.h"

/* A dense tensor as [outer, extent, inner], to be folded along the middle. */
struct dims {
    uint64_t outer, extent, inner;
};

static inline uint64_t dims_count(struct dims dims) {
    return dims.outer * dims.extent * dims.inner;
}

struct geometry {
    struct dims dims;
    enum accumulator accumulator;
    uint32_t threads, across, team, chunks, chunk, lines;
    bool slabs, adjacent; /* as in tile.glsl */
    bool reverse;
};

enum tiling {
    TILING_FOLD,      /* a line stays whole if it can */
    TILING_LOOK_BACK, /* the same, with the tiles that suit look-back if it cannot */
    TILING_ROUNDS,    /* a workgroup that only reads may take several tiles of its lines */
    TILING_SECOND,    /* of lines that do not fit a tile, and that an earlier pass has folded */
    TILING_TWO_LOADS, /* a thread holds two tensors' elements at once */
    TILING_COPY       /* one row, with nothing to fold */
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

/* Depends on nothing but its arguments, which is what keeps results the same bit for bit.
 * `widest` is the largest type that any kernel moves in tiles of this geometry. */
struct geometry geometry_for(const struct tuning *tuning, struct dims dims, vkm_dtype widest,
                             enum accumulator accumulator, enum tiling tiling);

/* The most elements that a thread holds in any geometry. */
uint32_t geometry_max_items(const struct tuning *tuning, enum accumulator accumulator);

/* Elements of one line in a tile. */
uint64_t geometry_tile_length(const struct geometry *geometry);
/* Tiles along one line: at least 1, even of an empty line. */
uint64_t geometry_tiles(const struct geometry *geometry);
/* Lines are numbered as if `inner` were this. */
uint64_t geometry_padded_inner(const struct geometry *geometry);
/* The lines that are numbered, and the workgroups that one tile of each takes. */
uint64_t geometry_lines(const struct geometry *geometry);
uint64_t geometry_blocks(const struct geometry *geometry);
/* Workgroups along one line, where each may fold up to `max_rounds` tiles of `dtype`. */
uint64_t geometry_runs(const struct tuning *tuning, const struct geometry *geometry,
                       vkm_dtype dtype, uint64_t max_rounds);
/* The view of one result for each tile. */
struct dims geometry_partials(const struct geometry *geometry);

#endif

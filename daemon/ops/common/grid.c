/* What follows from a geometry: its tiles, lines and workgroups. */
#include <sys/param.h>

#include "daemon/ops/common/geometry.h"

struct view view_along(const struct layout *layout, uint32_t axis) {
    struct view view = {1, 1, 1};
    for (uint32_t i = 0; i < layout->ndim; i++)
        *(i < axis ? &view.outer : i == axis ? &view.extent : &view.inner) *= layout->shape[i];
    return view;
}

struct view view_flat(const struct layout *layout) {
    return (struct view){1, layout->elements, 1};
}

uint64_t geometry_tile_length(const struct geometry *geometry) {
    return (uint64_t)geometry->team * geometry->chunks * geometry->chunk;
}

uint64_t geometry_tiles(const struct geometry *geometry) {
    return MAX(divide_up(geometry->view.extent, geometry_tile_length(geometry)), 1);
}

uint64_t geometry_padded_inner(const struct geometry *geometry) {
    uint64_t inner = geometry->view.inner;
    uint64_t block = (uint64_t)geometry->threads / geometry->team * geometry->lines;
    if (inner > 1 && geometry->lines > 1 && !geometry->slabs)
        return divide_up(inner, block) * block;
    /* Few columns keep to their own teams' outer; many run on into the next one. */
    return geometry->team > 1 ? MAX(inner, geometry->across) : inner;
}

uint64_t geometry_lines(const struct geometry *geometry) {
    return divide_up(geometry->view.outer, geometry->slabs ? geometry->lines : 1) *
           geometry_padded_inner(geometry);
}

uint64_t geometry_blocks(const struct geometry *geometry) {
    uint64_t teams = geometry->threads / geometry->team;
    return divide_up(geometry_lines(geometry), teams * (geometry->slabs ? 1 : geometry->lines));
}

/* A read of narrow elements is small, so it takes more threads to keep the memory busy. */
uint64_t geometry_runs(const struct tuning *tuning, const struct geometry *geometry,
                       vkm_dtype dtype, uint64_t most_rounds) {
    uint64_t tiles = geometry_tiles(geometry);
    uint64_t threads = geometry_blocks(geometry) * geometry->threads;
    uint64_t wanted =
        (uint64_t)tuning->fold_threads * (is_narrow(dtype) ? tuning->narrow_factor : 1);
    uint64_t rounds = divide_up(tiles * threads, wanted);
    if (tiles <= NARROW_ROUNDS && threads >= tuning->fold_threads)
        rounds = tiles;
    return divide_up(tiles, MIN(rounds, most_rounds));
}

struct view geometry_partials(const struct geometry *geometry) {
    return (struct view){geometry->view.outer, geometry_tiles(geometry), geometry->view.inner};
}

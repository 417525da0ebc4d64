#include "daemon/ops/geometry.h"

#include <sys/param.h>

/* The widest access that a thread can make, and the most elements that transfer.glsl puts in one.
 */
#define VECTOR_BYTES 16
#define MAX_CHUNK 8

static uint64_t power_of_two_from(uint64_t n) {
    uint64_t power = 1;
    while (power < n)
        power *= 2;
    return power;
}

struct view view_along(const struct layout *layout, uint32_t axis) {
    struct view view = {1, 1, 1};
    for (uint32_t i = 0; i < layout->ndim; i++)
        *(i < axis ? &view.outer : i == axis ? &view.extent : &view.inner) *= layout->shape[i];
    return view;
}

struct view view_flat(const struct layout *layout) {
    return (struct view){1, layout->elements, 1};
}

/* Keeps three significant bits: little of a tile stays empty, and kernels stay few. */
static uint32_t round_up_roughly(uint64_t n) {
    uint64_t unit = MAX(power_of_two_from(n) / 8, 1);
    return (uint32_t)MAX(divide_up(n, unit) * unit, 1);
}

/* Rows that follow each other are aligned only to a chunk that divides their length. That decides
 * for short rows; long ones keep wide chunks, which take fewer steps between lanes. */
static uint32_t row_chunk(const struct tuning *tuning, struct view view, vkm_dtype widest,
                          uint32_t items) {
    bool must_divide = view.outer > 1 && view.extent < tuning->ragged_extent;
    uint32_t chunk = MAX_CHUNK;
    while (chunk > 1 && (chunk * dtype_size(widest) > VECTOR_BYTES || chunk > items ||
                         chunk > view.extent || (must_divide && (view.extent & (chunk - 1)))))
        chunk /= 2;
    return chunk;
}

/* Lines too long for one workgroup. Look-back costs a wait for each tile, so it takes the largest
 * tiles once there are enough of them to fill the device. */
static uint32_t long_line_threads(const struct tuning *tuning, struct view view, uint32_t items,
                                  enum tiling tiling) {
    uint64_t enough = (uint64_t)tuning->look_back_tiles * tuning->max_threads * items;
    bool large = tiling == TILING_LOOK_BACK && view.outer * view.extent >= enough;
    return large ? tuning->max_threads : tuning->threads;
}

struct geometry geometry_for(const struct tuning *tuning, struct view view, vkm_dtype widest,
                             enum accumulator accumulator, enum tiling tiling) {
    bool rows = view.inner == 1;
    uint32_t words = accumulator == ACC_U64 || accumulator == ACC_F64 ? 2 : 1;
    uint32_t most_items = (tiling == TILING_COPY ? tuning->copy_items : tuning->items) / words;
    if (tiling == TILING_TWO_LOADS)
        most_items = most_items / 2;
    uint32_t items = MIN((rows ? tuning->row_items : tuning->column_items) / words, most_items);

    struct geometry geometry = {
        .view = view,
        .accumulator = accumulator,
        .across = (uint32_t)MIN(power_of_two_from(view.inner), tuning->across),
        .chunk = rows ? row_chunk(tuning, view, widest, items) : 1,
    };
    uint64_t capacity = power_of_two_from(view.extent);
    if (tiling == TILING_COPY ||
        capacity > (uint64_t)tuning->max_threads / geometry.across * most_items) {
        geometry.team = long_line_threads(tuning, view, most_items, tiling) / geometry.across;
        geometry.chunks = most_items / geometry.chunk;
    } else {
        /* Enough threads to coalesce, then more items for each before a larger workgroup. */
        uint32_t least = rows ? tuning->row_team : MAX(tuning->subgroup_size / geometry.across, 1);
        uint64_t team = MAX(capacity / items, MIN(least, capacity / geometry.chunk));
        team = MIN(team, tuning->threads / geometry.across);
        geometry.team = (uint32_t)MAX(team, capacity / most_items);
        geometry.chunks =
            round_up_roughly(divide_up(view.extent, (uint64_t)geometry.team * geometry.chunk));
    }
    geometry.lines = 1;
    while (geometry.lines < tuning->lines &&
           2 * geometry.lines * geometry.chunks * geometry.chunk <= items)
        geometry.lines *= 2;
    geometry.threads = MAX(geometry.team * geometry.across, tuning->threads);
    return geometry;
}

uint64_t geometry_tiles(const struct geometry *geometry) {
    uint64_t tile = (uint64_t)geometry->team * geometry->chunks * geometry->chunk;
    return MAX(divide_up(geometry->view.extent, tile), 1);
}

struct view geometry_partials(const struct geometry *geometry) {
    return (struct view){geometry->view.outer, geometry_tiles(geometry), geometry->view.inner};
}

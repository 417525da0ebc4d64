#include "tests/conformance/cases/keys/tile_sizes.h"

/* Each list starts with the CPU's size, and ends with a zero. Keep them in step with the daemon's
 * tuning. */
static const struct {
    uint64_t short_lines[4], long_lines[8], selection[4];
} table = {
    .short_lines = {256, 2048, 4096},
    .long_lines = {512, 2048, 3072, 4096, 5632, 5760, 11264},
    .selection = {512, 4096, 8192},
};

static void add_size(struct tile_sizes *tiles, uint64_t size) {
    for (size_t i = 0; i < tiles->count; i++)
        if (tiles->sizes[i] == size)
            return;
    tiles->sizes[tiles->count++] = size;
}

static struct tile_sizes with_sizes(struct tile_sizes tiles, const uint64_t *sizes) {
    for (; *sizes; sizes++)
        add_size(&tiles, *sizes);
    return tiles;
}

bool is_gpu_tile(uint64_t tile) {
    return tile > table.long_lines[0];
}

struct tile_sizes short_sort_tile_sizes(void) {
    return with_sizes((struct tile_sizes){0}, table.short_lines);
}

struct tile_sizes sort_tile_sizes(void) {
    return with_sizes(short_sort_tile_sizes(), table.long_lines);
}

struct tile_sizes topk_tile_sizes(void) {
    return with_sizes((struct tile_sizes){0}, table.selection);
}

#include "tiles.h"

/* Each list starts with the CPU's size, and ends with a zero. Keep them in step with the daemon's
 * tuning. */
static const struct {
    uint64_t short_lines[4], long_lines[8], selection[4];
} table = {
    .short_lines = {256, 2048, 4096},
    .long_lines = {512, 2048, 3072, 4096, 5632, 5760, 11264},
    .selection = {512, 4096, 8192},
};

static void add_size(struct tiles *tiles, uint64_t size) {
    for (size_t i = 0; i < tiles->count; i++)
        if (tiles->sizes[i] == size)
            return;
    tiles->sizes[tiles->count++] = size;
}

static struct tiles with_sizes(struct tiles tiles, const uint64_t *sizes) {
    for (; *sizes; sizes++)
        add_size(&tiles, *sizes);
    return tiles;
}

bool only_on_gpus(uint64_t tile) {
    return tile > table.long_lines[0];
}

struct tiles short_tiles(void) {
    return with_sizes((struct tiles){0}, table.short_lines);
}

struct tiles sort_tiles(void) {
    return with_sizes(short_tiles(), table.long_lines);
}

struct tiles select_tiles(void) {
    return with_sizes((struct tiles){0}, table.selection);
}

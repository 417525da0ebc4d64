#include "tiles.h"

/* Each list starts with the CPU's size, and ends with a zero. Keep them in step with the daemon's
 * tuning. */
static const struct {
    uint64_t short_lines[4], long_lines[8], selection[4];
    uint64_t threads[4], least_items, most_items; /* a long line's tile is a product of these */
} table = {
    .short_lines = {256, 2048, 4096},
    .long_lines = {512, 2048, 3072, 4096, 6144, 8192},
    .selection = {512, 4096, 8192},
    .threads = {256, 384, 512},
    .least_items = 8,
    .most_items = 24,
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

struct tiles sort_tiles(bool full) {
    struct tiles tiles = with_sizes(short_tiles(), table.long_lines);
    for (const uint64_t *threads = table.threads; full && *threads; threads++)
        for (uint64_t items = table.least_items; items <= table.most_items; items++)
            add_size(&tiles, *threads * items);
    return tiles;
}

struct tiles select_tiles(void) {
    return with_sizes((struct tiles){0}, table.selection);
}

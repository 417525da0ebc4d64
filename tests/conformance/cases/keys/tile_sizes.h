/* The lengths at which sort, topk and histogram change their path or take another tile. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_TILE_SIZES = 16 };

struct tile_sizes {
    size_t count;
    uint64_t sizes[MAX_TILE_SIZES];
};

/* True if the tile is larger than any that a CPU device uses. */
bool is_gpu_tile(uint64_t tile);
/* Returns the most keys that a workgroup of short lines sorts, on each class of device. */
struct tile_sizes short_sort_tile_sizes(void);
/* Returns the sizes of short_sort_tile_sizes(), and the tiles of longer lines. */
struct tile_sizes sort_tile_sizes(void);
/* Returns the tiles in which topk selects. */
struct tile_sizes topk_tile_sizes(void);

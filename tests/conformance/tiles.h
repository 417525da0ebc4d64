/* The lengths at which sort, topk and histogram change their path or take another tile. */
#ifndef CONFORMANCE_TILES_H
#define CONFORMANCE_TILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_TILES = 16 };

struct tiles {
    size_t count;
    uint64_t sizes[MAX_TILES];
};

bool only_on_gpus(uint64_t tile);
/* The most keys that a workgroup of short lines sorts, on each class of device. */
struct tiles short_tiles(void);
/* Those, and the tiles of longer lines. */
struct tiles sort_tiles(void);
/* The tiles in which topk selects. */
struct tiles select_tiles(void);

#endif

/* Planning for kernels that sort, select or count rows of keys. */
#pragma once

#include "daemon/ops/common/builder.h"
#include "daemon/ops/sort/args.h"
#include "proto/step.h"

/* Dense keys and their payload. In a result, either may be NO_ARRAY. If only the result has a
 * payload, that payload is each key's position in its row. */
struct pairs {
    struct array keys, payload;
};

/* The rows of keys to order, and the order. */
struct ordering {
    vkm_dtype dtype; /* the keys' type */
    bool descending;
    struct bit_range bits;
    uint64_t rows, length;
    uint64_t kept; /* the keys to write of each row, from the first in order */
};

/* Returns the unsigned integer type of the same size. */
vkm_dtype bits_dtype(vkm_dtype dtype);

/* Adds a kernel of shaders/radix/keys.glsl, with a workgroup for every `rounds` tiles of a row. */
struct dispatch *build_on_keys(struct builder *builder, const struct shader *modules,
                               const struct ordering *ordering, struct tile_shape shape,
                               uint32_t rounds, struct pairs in, struct pairs out);

/* Returns the tiles for each workgroup to count, so that few workgroups add to the same totals. */
uint32_t counting_rounds(const struct tuning *tuning, uint64_t elements);

/* Sets the constants of sort/count.glsl. */
void dispatch_counting(struct dispatch *dispatch, const struct tuning *tuning, uint32_t counting,
                       uint32_t places);

/* Counts the digit at ordering->bits.low, or with COUNT_ROWS every digit from there up. The keys
 * are copied to `snapshot` if there is one. */
struct dispatch *build_digit_counts(struct builder *builder, const struct ordering *ordering,
                                    uint32_t counting, struct tile_shape shape, struct array keys,
                                    struct array snapshot, struct array counts);

/* Returns where to read `keys` once they are counted, such that a client cannot have changed them.
 * If they are the step's input, that may be `scratch`, which the counting kernel fills. */
struct array snapshot_of(struct builder *builder, struct array keys, struct array scratch);

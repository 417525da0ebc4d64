/* What sorting and selecting share: rows of keys, their order, and what moves with them. */
#ifndef OPS_KEYS_H
#define OPS_KEYS_H

#include "daemon/ops/common/builder.h"
#include "daemon/ops/sort/args.h"
#include "proto/step.h"

/* Dense keys and their payload. Either may be none in a result. A payload that is none in an input,
 * but not in the result, is each key's position in its row. */
struct pairs {
    struct array keys, payload;
};

struct ordering {
    vkm_dtype dtype; /* of the keys */
    bool descending;
    struct bit_range bits;
    uint64_t rows, length;
    uint64_t kept; /* of each row, from the first in order */
};

/* The unsigned integer type of the same size. */
vkm_dtype bits_dtype(vkm_dtype dtype);

/* A kernel of shaders/lib/keys.glsl, with a workgroup for every `rounds` tiles of a row. */
struct dispatch *build_on_keys(struct builder *builder, const struct shader *modules,
                               const struct ordering *ordering, struct tile_shape shape,
                               uint32_t rounds, struct pairs in, struct pairs out);

/* Tiles for each workgroup to count, so that few of them add to the same totals. */
uint32_t counting_rounds(const struct tuning *tuning, uint64_t elements);

/* Sets the constants of daemon/ops/sort/count.glsl. */
void dispatch_counting(struct dispatch *dispatch, const struct tuning *tuning, uint32_t counting,
                       uint32_t places);

/* Counts the digit at ordering->bits.low, or with COUNT_ROWS every digit from there up. The keys
 * are copied to `snapshot` if there is one. */
struct dispatch *build_digit_counts(struct builder *builder, const struct ordering *ordering,
                                    uint32_t counting, struct tile_shape shape, struct array keys,
                                    struct array snapshot, struct array counts);

/* Where to read `keys` after they have been counted, so that they cannot have changed. If they are
 * the step's input, that may be `spare`, which the counting fills. */
struct array snapshot_of(struct builder *builder, struct array keys, struct array scratch);

#endif

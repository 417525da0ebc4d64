/* What scans and reductions share: the types that a fold runs in, and its passes over tiles. */
#ifndef OPS_FOLD_H
#define OPS_FOLD_H

#include "daemon/ops/common/builder.h"

/* The table of docs/user/operations.md. */
vkm_dtype working_dtype(vkm_dtype in, vkm_dtype out);
/* A float type's bits for the nearest value. */
uint64_t float_bits(double value, vkm_dtype dtype);

struct fold_types {
    enum fold fold; /* as the kernel knows it: a mean is a sum */
    enum accumulator accumulator;
    vkm_dtype loaded;  /* what the kernel reads; anything else is converted first */
    vkm_dtype initial; /* an initial value */
    vkm_dtype carried; /* partial results */
    vkm_dtype stored;  /* what the kernel writes; anything else is converted afterwards */
};

struct fold_types fold_types_for(const struct tuning *tuning, enum fold fold, vkm_dtype in,
                                 vkm_dtype out);

/* Of an integer min or max. The kernel's own would wrap in a result type that cannot hold it. */
uint64_t identity_bits(const struct fold_types *types, vkm_dtype out);

/* What a tile of `in` accumulates in. A sum of this many narrow integers fits 32
 * bits, whatever its result's type. */
#define NARROW_SUM_ELEMENTS 65536
enum accumulator fold_accumulator(const struct fold_types *types, vkm_dtype in);

/* An exclusive sum of a vector of unsigned counts, in place. */
void build_exclusive_sum(struct builder *builder, struct array counts, uint64_t length);

/* Folds each tile of `in` into `out`. */
struct dispatch *build_tile_folds(struct builder *builder, const struct fold_types *types,
                                  const struct geometry *geometry, struct array in,
                                  struct array out);

/* An inclusive scan of whole lines. Flags set on the returned dispatch make it exclusive, or give
 * it an initial value. `out` may be `in`. */
struct dispatch *build_scan(struct builder *builder, const struct fold_types *types,
                            struct dims dims, bool reverse, struct array in, struct array out);
/* From counts [outer, groups, digits] to the scatter offsets of each `outer`. `out` may be `in`. */
void build_offsets(struct builder *builder, const struct fold_types *types, struct dims dims,
                   struct array in, struct array out);

#endif

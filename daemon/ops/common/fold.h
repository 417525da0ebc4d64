/* Planning for scans and reductions, which are both folds: their types, and their passes. */
#pragma once

#include "daemon/ops/common/builder.h"

/* Returns the type that arithmetic runs in, by the table in docs/user/operations.md. */
vkm_dtype working_dtype(vkm_dtype in, vkm_dtype out);

struct fold_types {
    enum fold fold; /* the kernel's fold, for which a mean is a sum */
    enum accumulator accumulator;
    vkm_dtype loaded;  /* what the kernel reads; any other type is converted first */
    vkm_dtype initial; /* the type of an initial value */
    vkm_dtype carried; /* the type of partial results */
    vkm_dtype stored;  /* what the kernel writes; any other type is converted afterwards */
};

struct fold_types fold_types_for(const struct tuning *tuning, enum fold fold, vkm_dtype in,
                                 vkm_dtype out);

/* Returns the identity of an integer min or max. The kernel's own could wrap in type `out`. */
uint64_t identity_bits(const struct fold_types *types, vkm_dtype out);

/* fold_accumulator() returns what a tile of type `in` accumulates in. A sum of up to
 * NARROW_SUM_ELEMENTS narrow integers fits 32 bits, whatever its result's type. */
#define NARROW_SUM_ELEMENTS 65536
enum accumulator fold_accumulator(const struct fold_types *types, vkm_dtype in);

/* Replaces a vector of unsigned counts by its exclusive sum. */
void build_exclusive_sum(struct builder *builder, struct array counts, uint64_t length);

/* Folds each tile of `in` into `out`. */
struct dispatch *build_tile_folds(struct builder *builder, const struct fold_types *types,
                                  const struct geometry *geometry, struct array in,
                                  struct array out);

/* Adds an inclusive scan of whole lines, and returns its last dispatch. Flags on that make the scan
 * exclusive, or give it an initial value. `out` may be `in`. */
struct dispatch *build_scan(struct builder *builder, const struct fold_types *types,
                            struct dims dims, bool reverse, struct array in, struct array out);
/* Turns counts [outer, groups, digits] into each `outer`'s scatter offsets. `out` may be `in`. */
void build_offsets(struct builder *builder, const struct fold_types *types, struct dims dims,
                   struct array in, struct array out);

/* Plans segmented scans, reductions and softmaxes, as the passes of
 * shaders/segments/carries.glsl. */
#pragma once

#include "daemon/ops/common/fold.h"
#include "daemon/ops/common/logits.h"
#include "daemon/ops/common/segments.h"

/* Returns the type that a segmented fold reads, which takes the place of types->loaded. */
vkm_dtype segment_input_dtype(const struct fold_types *types);
/* Adds a scan of at least one segment, and returns its last dispatch. `out` may be `in`. */
struct dispatch *build_segment_scan(struct builder *builder, const struct segments *segments,
                                    const struct fold_types *types, struct array in,
                                    struct array out);
/* Adds a reduction of at least one segment. `empty` is the bits of an empty one's min or max. */
void build_segment_reduce(struct builder *builder, const struct segments *segments,
                          const struct fold_types *types, bool mean, uint64_t empty,
                          struct array in, struct array out);

/* These two also check the offsets. The first returns its last dispatch, or NULL if x is empty. */
struct dispatch *build_segment_softmax(struct builder *builder, const struct step *step,
                                       const struct logits *logits, struct array out);
void build_segment_logsumexp(struct builder *builder, const struct step *step,
                             const struct logits *logits, struct array out);

/* Returns the tile of the pass that `mode` names, such as SEGMENT_TAILS. */
struct tile_shape segment_fold_shape(const struct tuning *tuning, enum accumulator accumulator,
                                     uint32_t mode);

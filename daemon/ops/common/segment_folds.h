/* Scans, reductions and softmaxes of segments: the passes of shaders/segments/carries.glsl. */
#ifndef OPS_SEGMENT_FOLDS_H
#define OPS_SEGMENT_FOLDS_H

#include "daemon/ops/common/fold.h"
#include "daemon/ops/common/logits.h"
#include "daemon/ops/common/segments.h"

/* In place of types->loaded. */
vkm_dtype segment_input_dtype(const struct fold_types *types);
/* Of at least one segment. It returns the last dispatch. `out` may be `in`. */
struct dispatch *build_segment_scan(struct builder *builder, const struct segments *segments,
                                    const struct fold_types *types, struct array in,
                                    struct array out);
/* Of at least one segment. `empty` has the bits of an empty segment's min or max. */
void build_segment_reduce(struct builder *builder, const struct segments *segments,
                          const struct fold_types *types, bool mean, uint64_t empty,
                          struct array in, struct array out);

/* These check the offsets too. The first returns the last dispatch, or NULL for no logits. */
struct dispatch *build_segment_softmax(struct builder *builder, const struct step *step,
                                       const struct logits *logits, struct array out);
void build_segment_logsumexp(struct builder *builder, const struct step *step,
                             const struct logits *logits, struct array out);

/* The tile of the pass that `mode` names, which is one of SEGMENT_TAILS and its kin. */
struct tile_shape segment_fold_shape(const struct tuning *tuning, enum accumulator accumulator,
                                     uint32_t mode);

#endif

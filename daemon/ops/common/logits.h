/* What softmax and logsumexp share: each line's peak, and its sum of exponentials from that peak.
 */
#ifndef OPS_LOGITS_H
#define OPS_LOGITS_H

#include "daemon/ops/common/builder.h"

struct logits {
    struct array x;
    struct view view;
    double temperature;
    struct array mask;        /* or none */
    uint64_t mask_strides[3]; /* of [outer, extent, inner] */
    vkm_dtype result_dtype;
};

struct summary {
    struct array peaks, sums;
};

enum accumulator logits_accumulator(const struct tuning *tuning, const struct logits *logits);
struct geometry logits_geometry(const struct tuning *tuning, const struct logits *logits,
                                enum tiling tiling);

/* Tells a kernel of daemon/ops/softmax/weights.glsl of the mask and the temperature. */
void dispatch_on_logits(struct dispatch *dispatch, const struct tuning *tuning,
                        const struct logits *logits);
/* A kernel that loads the logits through daemon/ops/softmax/logits.glsl. */
struct dispatch *build_on_logits(struct builder *builder, const struct shader *modules,
                                 const struct logits *logits, const struct geometry *geometry,
                                 struct array out);

/* One peak and one sum for each line, in new scratch. */
struct summary build_summary(struct builder *builder, const struct logits *logits);
void build_logsumexp(struct builder *builder, const struct logits *logits, struct array out);

#endif

/* Planning for softmax and logsumexp, which need each line's maximum and sum of exponentials. */
#pragma once

#include "daemon/ops/common/builder.h"
#include "daemon/ops/softmax/args.h"

struct logits {
    struct array x;
    struct dims dims;
    double temperature;
    struct array mask;        /* NO_ARRAY if there is none */
    uint64_t mask_strides[3]; /* along [outer, extent, inner] */
    vkm_dtype result_dtype;
};

struct summary {
    struct array maxima, sums;
};

enum accumulator logits_accumulator(const struct tuning *tuning, const struct logits *logits);
struct geometry logits_geometry(const struct tuning *tuning, const struct logits *logits,
                                enum tiling tiling);

/* Sets the mask and the temperature of a kernel that includes softmax/weights.glsl. */
void dispatch_on_logits(struct dispatch *dispatch, const struct tuning *tuning,
                        const struct logits *logits);
/* Adds a tiled kernel that loads the logits through softmax/logits.glsl. */
struct dispatch *build_on_logits(struct builder *builder, const struct shader *modules,
                                 const struct logits *logits, const struct geometry *geometry,
                                 struct array out);

/* Reduces each line to its maximum and its sum, which it returns in new scratch. If `logsumexp` is
 * an array, it writes each line's logsumexp there instead. */
struct summary build_summary(struct builder *builder, const struct logits *logits,
                             struct array logsumexp);

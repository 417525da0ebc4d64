/* Stream compaction, which compact and runs share. */
#ifndef OPS_COMPACT_MARKS_H
#define OPS_COMPACT_MARKS_H

#include "daemon/ops/common/builder.h"
#include "daemon/ops/compact/args.h"
#include "proto/step.h"

/* As in daemon/ops/compact/marks.glsl. */
struct marks {
    uint64_t places;
    struct array words, counts;
};

struct marks build_marks(struct builder *builder, const struct step *step, unsigned input,
                         uint32_t mode);
void build_picks(struct builder *builder, const struct step *step, const struct marks *marks,
                 struct array in);

#endif

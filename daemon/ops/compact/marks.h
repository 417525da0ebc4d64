/* Plans a stream compaction, for compact and runs: mark, scan the counts, then pick. */
#pragma once

#include "daemon/ops/common/builder.h"
#include "daemon/ops/compact/args.h"
#include "proto/step.h"

/* The scratch that holds the marks, and the number of positions that were tested. */
struct marks {
    uint64_t places;
    struct array words, counts;
};

/* Marks one of the step's inputs by `mode`, and scans the counts. */
struct marks build_marks(struct builder *builder, const struct step *step, unsigned input,
                         uint32_t mode);
/* Writes the marked elements of `in` to the step's output, or their positions if it is NO_ARRAY. */
void build_picks(struct builder *builder, const struct step *step, const struct marks *marks,
                 struct array in);

/* What all work on segments starts with: checking the offsets, and sharing the work out evenly. */
#ifndef OPS_SEGMENTS_H
#define OPS_SEGMENTS_H

#include "daemon/ops/builder.h"
#include "proto/step.h"

/* As in shaders/segments/table.glsl. */
struct segments {
    struct array table;
    uint64_t count, length; /* of the segments, and of all their elements */
    uint64_t stretches;
    bool reverse;
};

/* NULL if the step has none. */
const struct operand *step_segments(const struct step *step);
/* Of the resolved inputs. It passes a step without segments. */
bool check_segments(const struct step *step, struct error *error);

/* Cuts them into stretches of that many elements and ends. If the offsets are wrong, nothing after
 * this in the plan runs. */
struct segments build_segments(struct builder *builder, const struct step *step, uint64_t stretch,
                               bool reverse);
/* Tells a kernel of the table. */
void dispatch_on_segments(struct dispatch *dispatch, const struct segments *segments);

#endif

/* What all work on segments starts with: checking the offsets, and sharing the work out evenly. */
#ifndef OPS_SEGMENTS_H
#define OPS_SEGMENTS_H

#include "daemon/ops/common/builder.h"
#include "proto/step.h"
#include "shaders/segments/args.h"

/* As in shaders/segments/marks.glsl for a fold, and table.glsl for a sort. */
struct segments {
    struct array table;
    struct array offsets;   /* a copy, as u32, if a fold has asked for one */
    uint64_t count, length; /* of the segments, and of all their elements */
    uint64_t slices;
    bool reverse;
};

/* NULL if the step has none. */
const struct operand *step_segments(const struct step *step);
/* Of the resolved inputs. It passes a step without segments. */
bool check_segments(const struct step *step, struct error *error);

/* Counts the step's segments, their elements, and their slices of `slice` items each. */
struct segments segments_of(const struct step *step, uint64_t slice);
/* Checks the offsets on the device, and copies them as u32 to `copy` if that is an array. If they
 * are wrong, no later dispatch of the plan runs. */
struct dispatch *build_offset_check(struct builder *builder, const struct step *step,
                                    struct array copy);
/* If the offsets are wrong, nothing in the plan after these runs. */
struct segments build_marked_segments(struct builder *builder, const struct step *step,
                                      bool reverse, bool with_offsets);
/* Tells a kernel of the table. */
void dispatch_on_segments(struct dispatch *dispatch, const struct segments *segments);

#endif

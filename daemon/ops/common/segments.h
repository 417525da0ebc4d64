/* The start of all work on segments: checks the offsets, and cuts the work into even slices. */
#pragma once

#include "daemon/ops/common/builder.h"
#include "proto/step.h"
#include "shaders/segments/args.h"

/* A step's segments. shaders/segments/marks.glsl explains the table of a fold, and
 * sort/segments/table.glsl that of a sort. */
struct segments {
    struct array table;
    struct array offsets;   /* a u32 copy of the offsets, if a fold has asked for one */
    uint64_t count, length; /* the number of segments, and of all their elements */
    uint64_t slices;
    bool reverse;
};

/* Returns the step's offsets, or NULL if it has none. */
const struct operand *step_segments(const struct step *step);
/* Checks the resolved layouts of x and the offsets. A step without segments passes. */
bool check_segments(const struct step *step, struct error *error);

/* Counts the step's segments, their elements, and their slices of `slice` items each. */
struct segments segments_of(const struct step *step, uint64_t slice);
/* Checks the offsets on the device, and copies them as u32 to `copy` if that is an array. If they
 * are wrong, no later dispatch of the plan runs. */
struct dispatch *build_offset_check(struct builder *builder, const struct step *step,
                                    struct array copy);
/* Checks the offsets in that way, and builds the table of a fold. */
struct segments build_marked_segments(struct builder *builder, const struct step *step,
                                      bool reverse, bool with_offsets);
/* Binds the table and its sizes to a dispatch. */
void dispatch_on_segments(struct dispatch *dispatch, const struct segments *segments);

/* Inputs that are not dense, as shaders/lib/view.glsl reads them. */
#ifndef OPS_VIEWS_H
#define OPS_VIEWS_H

#include "proto/layout.h"
#include "shaders/args.h"

/* Whether a tiled kernel can read a tensor of this layout where it lies. */
bool view_is_readable(const struct layout *layout);
/* Sets the record's axes, the fastest first and as few as can be, and returns their number. */
uint32_t view_describe(const struct layout *layout, struct dispatch_args *record);
/* Of a record with those axes, an extent and an inner: sets view_step, and gives STEPS_EVEN or its
 * kin. */
uint32_t view_find_steps(struct dispatch_args *record);
/* Whether the view's rows of that length lie side by side, at least `count` of them, so that each
 * has its elements far apart. */
bool view_has_transposed_rows(const struct layout *layout, uint64_t length, uint64_t count);

#endif

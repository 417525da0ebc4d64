/* Inputs that are not dense, as shaders/lib/view.glsl reads them. */
#ifndef OPS_VIEWS_H
#define OPS_VIEWS_H

#include "proto/layout.h"
#include "shaders/args.h"

/* Adds an axis after the `count` that `args` has, and returns the new count. Each axis costs every
 * element a division, so one that continues the previous axis is merged with it, if `may_merge`. */
uint32_t append_axis(struct dispatch_args *args, uint32_t count, bool may_merge, uint64_t length,
                     uint64_t in_stride, uint64_t out_stride);

/* Whether a tiled kernel can read a tensor of this layout where it lies. */
bool view_is_readable(const struct layout *layout);
/* Sets the record's axes, the fastest first and as few as can be, and returns their number. */
uint32_t view_describe(const struct layout *layout, struct dispatch_args *args);
/* Of a record with those axes, an extent and an inner: sets view_step, and gives STEPS_EVEN or its
 * kin. */
uint32_t view_find_steps(struct dispatch_args *args);
/* Whether the view's rows of that length lie side by side, at least `count` of them, so that each
 * has its elements far apart. */
bool view_has_transposed_rows(const struct layout *layout, uint64_t length, uint64_t count);

#endif

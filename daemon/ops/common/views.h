/* Describes a view, which is a strided input, to shaders/tiles/view.glsl. */
#pragma once

#include "proto/layout.h"
#include "shaders/args.h"

/* Adds an axis after the `count` that `args` has, and returns the new count. Each axis costs every
 * element a division, so one that continues the previous axis is merged with it, if `may_merge`. */
uint32_t append_axis(struct dispatch_args *args, uint32_t count, bool may_merge, uint64_t length,
                     uint64_t in_stride, uint64_t out_stride);

/* True if a tiled kernel can read a tensor of this layout without a copy. */
bool view_is_readable(const struct layout *layout);
/* Sets the axes of `args`, the fastest first and as few as can be, and returns their number. */
uint32_t view_describe(const struct layout *layout, struct dispatch_args *args);
/* Sets args->view_step from those axes, `extent` and `inner`, and returns ID_VIEW_STEPS's value. */
uint32_t view_find_steps(struct dispatch_args *args);
/* True if the layout is at least `count` rows of that length side by side, as in a transpose. */
bool view_has_transposed_rows(const struct layout *layout, uint64_t length, uint64_t count);

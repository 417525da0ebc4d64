/* Inputs that are not dense, as shaders/lib/view.glsl reads them. */
#ifndef OPS_VIEWS_H
#define OPS_VIEWS_H

#include "proto/layout.h"
#include "shaders/job.h"

/* Whether a tiled kernel can read a tensor of this layout where it lies. */
bool view_is_readable(const struct layout *layout);
/* Sets the record's axes, the fastest first and as few as can be, and returns their number. */
uint32_t view_describe(const struct layout *layout, struct job_record *record);
/* Of a record with those axes, an extent and an inner: sets view_step, if its lines have one
 * stride. */
bool view_find_step(struct job_record *record);

#endif

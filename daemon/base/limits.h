/* The process's resource limits, which a daemon inherits from whichever program starts it. */
#pragma once

#include "proto/error.h"

/* Raises the limit on descriptors to its hard one. Each client takes a descriptor. */
void limits_allow_all_descriptors(void);
/* Raises every limit as far as this user may. */
void limits_lift(void);

/* limits_in_force() gives the limits on CPU time and memory, as in "ulimit -t 5", or else "". */
struct limits_text {
    char text[128];
};
struct limits_text limits_in_force(void);

/* Each of these names a limit in the error's message, if that limit may be the cause. */
void limits_blame_memory(struct error *error);
void limits_blame_descriptors(struct error *error);

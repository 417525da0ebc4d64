/* The commands that copy bytes: `write` into a buffer, `read` out of one, and `transfer` between
 * two. Each is a job, so that it is ordered with the client's other jobs. */
#pragma once

#include "daemon/server/task.h"

extern const struct handler copy_handler;

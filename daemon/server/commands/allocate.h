/* The commands `alloc` and `reserve`, which make zeroed resident buffers, and `free`.
 *
 * `reserve` claims all the device memory of one job whose large arrays pass through the device.
 * Such a job takes several requests, to upload, to run and to download. If its arrays and its
 * scratch were claimed apart, several jobs could fill the memory with none able to run. So one
 * request at a time claims them together, as temporary buffers, and other claims wait for those to
 * be freed. That cannot deadlock, because a connection that holds temporary buffers never waits for
 * any.
 *
 * What would not fit on the device even if it were idle goes in spill memory. A `reserve` gets that
 * first, so that it holds no device memory while it waits for another job's spill memory. */
#pragma once

#include "daemon/server/task.h"

extern const struct handler allocate_handler, free_handler;

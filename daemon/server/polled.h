/* This module sends a small job to the polling kernel in place of the batcher. A client has at most
 * one such job at a time, and no other job meanwhile, so its jobs take effect in order by either
 * way. */
#pragma once

#include "daemon/server/job.h"

/* polled_enqueue() is the enqueue() of a `run`. */
void polled_enqueue(struct task *base);
/* polled_on_return() is the server's polling_listener. */
void polled_on_return(void *server, void *owner, bool is_served, uint64_t now);

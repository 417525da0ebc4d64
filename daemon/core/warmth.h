/* Keeping the device's clock up between jobs, for as long as more are likely. */
#ifndef CORE_WARMTH_H
#define CORE_WARMTH_H

#include <uv.h>

#include "daemon/gpu/clock.h"

struct warmth {
    struct gpu *gpu;
    uint64_t span_ms;
    uint64_t jobs, used_ms; /* the count of jobs as it last changed, and when */
    uint64_t retry_ms;      /* After a failed hold, only a job from this time on causes a retry. */
    bool is_held, has_failed, is_changing;
    struct clock_holder holder;
    uv_timer_t timer;
    uv_work_t work;
};

/* The clock stays up for `span_ms` from now and from each job; with 0, it is left alone. */
void warmth_init(struct warmth *warmth, uv_loop_t *loop, struct gpu *gpu, uint64_t span_ms);
/* Call it on each turn of the loop. `jobs` is a count that any job changes. The hold ends
 * while it `must_yield`, as when device memory is scarce. Returns whether that can still matter. */
bool warmth_update(struct warmth *warmth, uint64_t jobs, bool must_yield);
/* Call it once the loop has ended. */
void warmth_finish(struct warmth *warmth);

#endif

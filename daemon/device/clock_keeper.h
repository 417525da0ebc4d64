/* The clock keeper holds the device's clock up between jobs, for as long as more jobs are likely.
 */
#pragma once

#include <uv.h>

#include "daemon/gpu/clock.h"

/* The device owns the keeper. A thread takes and releases the hold, while `is_changing` is set. */
struct clock_keeper {
    struct gpu *gpu;
    uint64_t span_ms;
    uint64_t jobs, used_ms; /* the latest count of jobs, and when that count last changed */
    uint64_t retry_ms;      /* After a failed hold, only a job from this time on causes a retry. */
    bool is_held, has_failed, is_changing;
    struct clock_holder holder;
    uv_timer_t timer;
    uv_work_t work;
};

/* The clock stays up for `span_ms` from now and from each job. With 0, it is left alone. */
void clock_keeper_init(struct clock_keeper *keeper, uv_loop_t *loop, struct gpu *gpu,
                       uint64_t span_ms);
/* The loop calls clock_keeper_update() on each turn. `jobs` is any count that each job changes. The
 * hold is released while `must_yield` is set, as when device memory is scarce. The result is true
 * while `must_yield` can still make a difference. */
bool clock_keeper_update(struct clock_keeper *keeper, uint64_t jobs, bool must_yield);
/* clock_keeper_finish() releases the hold, once the loop has ended. */
void clock_keeper_finish(struct clock_keeper *keeper);

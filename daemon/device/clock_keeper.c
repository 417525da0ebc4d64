#include "daemon/device/clock_keeper.h"

/* Holding the clock can fail temporarily, as on a full card. The daemon then waits for
 * span_ms / RETRY_DIVISOR, and tries again at the next job. */
#define RETRY_DIVISOR 10

void clock_keeper_init(struct clock_keeper *keeper, uv_loop_t *loop, struct gpu *gpu,
                       uint64_t span_ms) {
    *keeper = (struct clock_keeper){.gpu = gpu, .span_ms = span_ms, .used_ms = uv_now(loop)};
    uv_timer_init(loop, &keeper->timer);
    keeper->work.data = keeper;
}

static void change(uv_work_t *work) {
    struct clock_keeper *keeper = work->data;
    if (keeper->is_held)
        gpu_clock_release(&keeper->holder);
    else
        keeper->has_failed = !gpu_clock_hold(keeper->gpu, &keeper->holder);
}

static void on_changed(uv_work_t *work, int status) {
    (void)status;
    struct clock_keeper *keeper = work->data;
    keeper->is_held = !keeper->is_held && !keeper->has_failed;
    if (keeper->has_failed)
        keeper->retry_ms = uv_now(work->loop) + keeper->span_ms / RETRY_DIVISOR;
    keeper->is_changing = false;
}

/* The timer only wakes the loop, which then calls clock_keeper_update(). */
static void on_due(uv_timer_t *timer) {
    (void)timer;
}

bool clock_keeper_update(struct clock_keeper *keeper, uint64_t jobs, bool must_yield) {
    uint64_t now = uv_now(keeper->timer.loop);
    if (jobs != keeper->jobs)
        keeper->used_ms = now;
    keeper->jobs = jobs;
    uint64_t idle_ms = now - keeper->used_ms;
    if (keeper->is_changing || keeper->used_ms < keeper->retry_ms)
        return keeper->is_changing;
    bool is_wanted = idle_ms < keeper->span_ms && !must_yield;
    if (is_wanted && !uv_is_active((uv_handle_t *)&keeper->timer))
        uv_timer_start(&keeper->timer, on_due, keeper->span_ms - idle_ms, 0);
    keeper->is_changing = is_wanted != keeper->is_held;
    if (keeper->is_changing)
        uv_queue_work(keeper->timer.loop, &keeper->work, change, on_changed);
    return idle_ms < keeper->span_ms;
}

void clock_keeper_finish(struct clock_keeper *keeper) {
    if (keeper->is_held)
        gpu_clock_release(&keeper->holder);
}

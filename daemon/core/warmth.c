#include "daemon/core/warmth.h"

/* Holding the clock can fail temporarily, as on a full card. The daemon then waits for
 * span_ms / RETRY_DIVISOR, and tries again at the next job. */
#define RETRY_DIVISOR 10

void warmth_init(struct warmth *warmth, uv_loop_t *loop, struct gpu *gpu, uint64_t span_ms) {
    *warmth = (struct warmth){.gpu = gpu, .span_ms = span_ms, .used_ms = uv_now(loop)};
    uv_timer_init(loop, &warmth->timer);
    warmth->work.data = warmth;
}

static void change(uv_work_t *work) {
    struct warmth *warmth = work->data;
    if (warmth->is_held)
        gpu_clock_release(&warmth->holder);
    else
        warmth->has_failed = !gpu_clock_hold(warmth->gpu, &warmth->holder);
}

static void on_changed(uv_work_t *work, int status) {
    (void)status;
    struct warmth *warmth = work->data;
    warmth->is_held = !warmth->is_held && !warmth->has_failed;
    if (warmth->has_failed)
        warmth->retry_ms = uv_now(work->loop) + warmth->span_ms / RETRY_DIVISOR;
    warmth->is_changing = false;
}

/* Waking the loop is enough: its turn does the rest. */
static void on_due(uv_timer_t *timer) {
    (void)timer;
}

bool warmth_update(struct warmth *warmth, uint64_t jobs, bool must_yield) {
    uint64_t now = uv_now(warmth->timer.loop);
    if (jobs != warmth->jobs)
        warmth->used_ms = now;
    warmth->jobs = jobs;
    uint64_t idle_ms = now - warmth->used_ms;
    if (warmth->is_changing || warmth->used_ms < warmth->retry_ms)
        return warmth->is_changing;
    bool is_wanted = idle_ms < warmth->span_ms && !must_yield;
    if (is_wanted && !uv_is_active((uv_handle_t *)&warmth->timer))
        uv_timer_start(&warmth->timer, on_due, warmth->span_ms - idle_ms, 0);
    warmth->is_changing = is_wanted != warmth->is_held;
    if (warmth->is_changing)
        uv_queue_work(warmth->timer.loop, &warmth->work, change, on_changed);
    return idle_ms < warmth->span_ms;
}

void warmth_finish(struct warmth *warmth) {
    if (warmth->is_held)
        gpu_clock_release(&warmth->holder);
}

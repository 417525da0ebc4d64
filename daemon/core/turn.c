/* The loop's turn: moving everything on, spinning while more is likely, and going to sleep. */
#include "daemon/core/task.h"

/* A spin leaves this often for libuv to see to sockets, timers, signals and its threads. */
#define SLICE_NS 100000

void server_add_poller(struct server *core, struct poller *poller) {
    SLIST_INSERT_HEAD(&core->pollers, poller, link);
}

uint32_t server_client_spin_ns(const struct server *core, bool has_ample_cores) {
    const struct pace *pace = core->scheduler.pace;
    return has_ample_cores ? pace->ample_client_spin_ns : pace->client_spin_ns;
}

bool core_advance_clients(struct server *core) {
    bool moved = false;
    for (struct client *client = TAILQ_FIRST(&core->active), *next; client; client = next) {
        next = TAILQ_NEXT(client, active_link);
        moved |= client_advance(client);
    }
    return moved;
}

/* Replies go out before requests come in, and a batch has all that has come. */
static bool move(struct server *core, uint64_t now) {
    core->now = now;
    bool moved = scheduler_poll(&core->scheduler);
    for (struct poller *poller = SLIST_FIRST(&core->pollers); poller;
         poller = SLIST_NEXT(poller, link))
        moved |= poller->poll(poller, now);
    moved |= core_advance_clients(core);
    moved |= core_start_attaching(core);
    moved |= core_expire_deadlines(core);
    moved |= scheduler_feed(&core->scheduler);
    moved |= recovery_advance(core);
    return moved;
}

/* Returns whether it is still worth going on. One request's end can free what another waits for, so
 * it always is after something has moved. */
static bool spin(struct server *core) {
    const struct pace *pace = core->scheduler.pace;
    for (uint64_t now = uv_hrtime(), end = now + SLICE_NS; now < end;) {
        bool moved = move(core, now);
        uint64_t patience =
            scheduler_is_busy(&core->scheduler) ? pace->busy_spin_ns : pace->idle_spin_ns;
        now = uv_hrtime();
        if (moved)
            core->moved_at = now;
        else if (now - core->moved_at > patience)
            return false;
    }
    return true;
}

static bool doze(struct server *core) {
    for (struct poller *poller = SLIST_FIRST(&core->pollers); poller;
         poller = SLIST_NEXT(poller, link)) {
        if (poller->prepare_to_sleep && !poller->prepare_to_sleep(poller))
            return false;
    }
    core_await_deadline(core);
    return scheduler_doze(&core->scheduler);
}

/* libuv does not sleep while an idle handle is active. */
static void stay_awake(uv_idle_t *awake) {
    (void)awake;
}

static void on_turn(uv_prepare_t *turn) {
    struct server *core = turn->data;
    meters_age(&core->meters, uv_now(core->loop));
    bool goes_on = spin(core);
    if (core_has_device(core))
        pipelines_trim(core->pipelines, gpu_queue_signalled(core->scheduler.queue));
    struct memory *memory = &core->memory[GPU_MEMORY_DEVICE];
    bool must_yield = memory->is_scarce || !core_has_device(core);
    bool is_warm = warmth_update(&core->warmth, core->scheduler.submitted, must_yield);
    memory_watch(memory, is_warm && core_has_device(core));
    if (!core->ready && (!core->settings.warms_up || !pipelines_pending(core->pipelines))) {
        core->ready = true;
        core->settings.on_ready(core->settings.context);
    }
    recovery_watch(core);
    if (goes_on || !doze(core))
        uv_idle_start(&core->awake, stay_awake);
    else
        uv_idle_stop(&core->awake);
    if (!core->drained && core_is_drained(core)) {
        core->drained = true;
        core->settings.on_drained(core->settings.context);
    }
}

void core_start_turns(struct server *core) {
    uv_idle_init(core->loop, &core->awake);
    uv_timer_init(core->loop, &core->next_deadline);
    uv_prepare_init(core->loop, &core->turn);
    core->turn.data = core;
    uv_prepare_start(&core->turn, on_turn);
}

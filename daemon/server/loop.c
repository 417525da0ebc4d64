#include "daemon/server/loop.h"

#include <sys/param.h>

#include "daemon/base/heap.h"
#include "daemon/server/commands/cancel.h"
#include "daemon/server/commands/share.h"
#include "daemon/server/inbox.h"
#include "proto/clock.h"
#include "proto/containers.h"

/* A spin pauses this often, so that libuv can see to sockets, timers, signals and its threads. */
#define SLICE_NS 100000
/* A timer for a deadline that is further off than this fires early, and is set again. */
#define LONGEST_TIMER_MS 3600000
/* Giving back the heap's free pages can take milliseconds, so that waits for this long a pause. */
#define HEAP_TRIM_IDLE_MS 1000

void server_add_poller(struct server *server, struct poller *poller) {
    LIST_INSERT_HEAD(&server->main_loop.pollers, poller, link);
}

uint32_t server_client_spin_ns(const struct server *server, bool has_ample_cores) {
    const struct pacing *pacing = server->device.scheduler.pacing;
    return has_ample_cores ? pacing->ample_client_spin_ns : pacing->client_spin_ns;
}

/* The heap is trimmed after a client has gone, or glibc would keep the most that it ever held. */
static void trim_heap_if_idle(uv_timer_t *timer) {
    const struct server *server = timer->data;
    if (server->counters.tasks ||
        uv_hrtime() - server->main_loop.moved_at < HEAP_TRIM_IDLE_MS * NS_PER_MS)
        return;
    heap_trim();
    uv_timer_stop(timer);
}

bool loop_advance_clients(struct server *server) {
    bool moved = false;
    TAILQ_EACH_SAFE(client, &server->clients.active, active_link) {
        moved |= inbox_advance(client);
        client_set_active(client,
                          client->closed ? client->task_count != 0 : !TAILQ_EMPTY(&client->inbox));
        if (client->closed && !client->active) {
            client_destroy(client);
            uv_timer_start(&server->main_loop.heap_trim, trim_heap_if_idle, HEAP_TRIM_IDLE_MS,
                           HEAP_TRIM_IDLE_MS);
        }
    }
    return moved;
}

/* Replies go out before requests come in, and the next batch gets all the jobs that have come. */
static bool advance_everything(struct server *server) {
    bool moved = scheduler_poll(&server->device.scheduler);
    moved |= device_advance_polling(&server->device, server->now);
    LIST_EACH(poller, &server->main_loop.pollers, link)
        moved |= poller->poll(poller, server->now); /* Each calls client_receive(). */
    moved |= loop_advance_clients(server);
    moved |= share_start_attaching(server);
    moved |= cancel_expired(server);
    moved |= scheduler_feed(&server->device.scheduler);
    moved |= device_recover(&server->device);
    return moved;
}

/* spin() returns true if it is still worth going on after its slice. It always is after something
 * has moved, because one request's end can free what another waits for. */
static bool spin(struct server *server) {
    const struct scheduler *scheduler = &server->device.scheduler;
    for (uint64_t now = uv_hrtime(), end = now + SLICE_NS; now < end;) {
        server->now = now;
        bool moved = advance_everything(server);
        uint64_t limit_ns = scheduler_is_busy(scheduler) ? scheduler->pacing->busy_spin_ns
                                                         : scheduler->pacing->idle_spin_ns;
        now = uv_hrtime();
        if (moved)
            server->main_loop.moved_at = now;
        else if (now - server->main_loop.moved_at > limit_ns && !device_is_polling(&server->device))
            return false;
    }
    return true;
}

/* The timer only wakes the loop, whose turn does the rest. */
static void on_deadline(uv_timer_t *timer) {
    (void)timer;
}

static void wake_for_next_deadline(struct server *server) {
    const struct priority_entry *first = priority_queue_first(&server->deadlines);
    uv_timer_t *timer = &server->main_loop.next_deadline;
    if (!first) {
        uv_timer_stop(timer);
        return;
    }
    uv_update_time(server->loop);
    rank_t now = uv_hrtime(), ms = (MAX(first->rank, now) - now) / NS_PER_MS + 1;
    uv_timer_start(timer, on_deadline, (uint64_t)MIN(ms, LONGEST_TIMER_MS), 0);
}

static bool prepare_to_sleep(struct server *server) {
    LIST_EACH(poller, &server->main_loop.pollers, link) {
        if (poller->prepare_to_sleep && !poller->prepare_to_sleep(poller))
            return false;
    }
    wake_for_next_deadline(server);
    return scheduler_prepare_to_sleep(&server->device.scheduler);
}

/* libuv does not sleep while an idle handle is active. */
static void stay_awake(uv_idle_t *awake) {
    (void)awake;
}

static void on_turn(uv_prepare_t *turn) {
    struct server *server = turn->data;
    struct main_loop *loop = &server->main_loop;
    counters_age(&server->counters, uv_now(server->loop));
    bool goes_on = spin(server);
    device_maintain(&server->device);
    if (!loop->is_ready &&
        (!server->device.settings.warms_up || !pipelines_pending(server->device.pipelines))) {
        loop->is_ready = true;
        server->settings.on_ready(server->settings.context);
    }
    if (goes_on || !prepare_to_sleep(server))
        uv_idle_start(&loop->awake, stay_awake);
    else
        uv_idle_stop(&loop->awake);
    stop_check_drained(server);
}

void loop_start(struct server *server) {
    struct main_loop *loop = &server->main_loop;
    server->now = uv_hrtime();
    uv_idle_init(server->loop, &loop->awake);
    uv_timer_init(server->loop, &loop->next_deadline);
    uv_timer_init(server->loop, &loop->heap_trim);
    uv_prepare_init(server->loop, &loop->turn);
    loop->turn.data = loop->heap_trim.data = server;
    uv_prepare_start(&loop->turn, on_turn);
}

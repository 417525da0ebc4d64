/* Stopping: the daemon takes no new work, but lets clients collect the results of what it took. */
#include "daemon/core/task.h"

/* A client that moves this much into its memory at once may have further pieces to move. It has
 * this long to ask for the next. */
#define PIECE_BYTES (UINT64_C(1) << 20)
#define NEXT_PIECE_MS 3000
/* All clients together have this long, from the end of the last job. */
#define COLLECTING_MS 30000
#define TICK_MS 100

const struct error core_stopping = {VKM_STOPPING, "the daemon is shutting down"};

static void refuse_held(struct server *core) {
    for (struct client *client = TAILQ_FIRST(&core->clients); client;
         client = TAILQ_NEXT(client, link))
        client_refuse_held(client);
}

static bool awaits_collection(const struct server *core) {
    uint64_t now = uv_now(core->loop);
    const struct client *client = TAILQ_FIRST(&core->clients);
    while (client && (client->closed || now >= client->next_piece_due_ms))
        client = TAILQ_NEXT(client, link);
    return core->collecting_ms < COLLECTING_MS &&
           (client || !LIST_EMPTY(&core->registry.temporaries));
}

/* The tick also wakes the loop, whose turn then asks core_is_drained(). */
static void on_tick(uv_timer_t *timer) {
    struct server *core = timer->data;
    core->collecting_ms += core->run_count ? 0 : TICK_MS;
    if (!awaits_collection(core))
        refuse_held(core);
}

void server_stop(struct server *core) {
    if (!core->stopping)
        uv_timer_start(&core->collecting, on_tick, TICK_MS, TICK_MS);
    core->stopping = true;
    refuse_held(core);
}

bool server_is_stopping(const struct server *core) {
    return core->stopping;
}

bool core_is_drained(const struct server *core) {
    return core->stopping && !core->task_count && !core->scheduler.lost && !awaits_collection(core);
}

bool stop_admits(const struct server *core, const struct request *request) {
    return (request->continues || request->command == COMMAND_FREE) && !core->drained &&
           core->collecting_ms < COLLECTING_MS;
}

/* A temporary buffer needs no such note: the daemon waits until it is freed. */
void stop_note_task(const struct task *task) {
    if (task->request.size < PIECE_BYTES || task->new_buffers)
        return;
    bool reaches_client = task->request.command == COMMAND_READ, is_temporary = false;
    for (const struct use *use = task->uses; use < task->uses + task->job.use_count; use++) {
        reaches_client |= use->writes && use->buffer->mapping;
        is_temporary |= use->buffer->temporary;
    }
    if (reaches_client && !is_temporary)
        task->client->next_piece_due_ms = uv_now(task->client->core->loop) + NEXT_PIECE_MS;
}

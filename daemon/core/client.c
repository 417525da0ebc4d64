/* A client's requests: which are accepted, and in what order they go on. */
#include "daemon/core/task.h"

#include <inttypes.h>
#include <stdlib.h>

struct client *client_open(struct core *core, bool owner) {
    struct client *client = calloc(1, sizeof *client);
    if (!client)
        return NULL;
    client->core = core;
    client->owner = owner;
    TAILQ_INIT(&client->held);
    TAILQ_INIT(&client->inbox);
    TAILQ_INIT(&client->tasks);
    job_queue_init(&client->ready);
    TAILQ_INSERT_TAIL(&core->clients, client, link);
    core_count_client(core, true);
    return client;
}

static void activate(struct client *client) {
    if (!client->active)
        TAILQ_INSERT_TAIL(&client->core->active, client, active_link);
    client->active = true;
}

static const struct error stopping = {VKM_STOPPING, "the daemon is shutting down"};

void client_refuse_held(struct client *client) {
    for (struct task *task = TAILQ_FIRST(&client->held), *next; task; task = next) {
        next = TAILQ_NEXT(task, waiting_link);
        task_fail(task, &stopping);
    }
    TAILQ_INIT(&client->held);
}

void client_close(struct client *client) {
    client->closed = true;
    client_refuse_held(client);
    for (struct job *job;
         (job = batcher_withdraw(&client->core->scheduler.batcher, &client->ready));)
        task_answer(task_of(job));
    buffers_remove_all(&client->buffers);
    core_count_client(client->core, false);
    activate(client);
}

static struct task *find_task(const struct client *client, uint64_t id) {
    struct task *task = TAILQ_LAST(&client->tasks, task_list);
    while (task && task->request.id != id)
        task = TAILQ_PREV(task, task_list, link);
    return task;
}

static bool must_hold(const struct client *client, uint64_t after) {
    if (after && !id_window_has(&client->ids, after))
        return true;
    const struct task *held = TAILQ_FIRST(&client->held);
    while (held && held->request.id != after)
        held = TAILQ_NEXT(held, waiting_link);
    return held != NULL;
}

static void admit(struct client *client, struct task *task) {
    TAILQ_INSERT_TAIL(&client->inbox, task, waiting_link);
    activate(client);
}

/* Admits the requests that were held for this id, then those that were held for them. */
static void admit_followers(struct client *client, uint64_t id) {
    struct task *leader = TAILQ_LAST(&client->inbox, task_list);
    for (;;) {
        for (struct task *task = TAILQ_FIRST(&client->held), *next; task; task = next) {
            next = TAILQ_NEXT(task, waiting_link);
            if (task->request.after == id) {
                TAILQ_REMOVE(&client->held, task, waiting_link);
                admit(client, task);
            }
        }
        leader = leader ? TAILQ_NEXT(leader, waiting_link) : TAILQ_FIRST(&client->inbox);
        if (!leader)
            return;
        id = leader->request.id;
    }
}

static void receive_repeat(struct client *client, struct exchange *exchange, uint64_t id) {
    struct task *first = find_task(client, id);
    if (!first) {
        exchange_refuse_duplicate(exchange, id);
        admit_followers(client, id);
    } else if (client->repeat_count == PROTO_MAX_IN_FLIGHT ||
               client->repeat_bytes + exchange->size > CLIENT_MAX_BYTES) {
        /* `busy` would overtake the real answer, and a socket that resends would take it. */
        exchange->door->drop(exchange);
    } else {
        STAILQ_INSERT_TAIL(&first->repeats, exchange, link);
        client->repeat_count++;
        client->repeat_bytes += exchange->size;
    }
}

static bool has_room(const struct task *task, struct error *error) {
    const struct client *client = task->client;
    if (client->core->stopping) {
        *error = stopping;
        return false;
    }
    if (client->task_count == PROTO_MAX_IN_FLIGHT)
        return FAIL(error, VKM_BUSY, "the connection is at its limit, in_flight, of %d requests",
                    PROTO_MAX_IN_FLIGHT);
    if (client->task_bytes + task->exchange->unread_bytes + task->bytes > CLIENT_MAX_BYTES)
        return FAIL(error, VKM_BUSY,
                    "the connection's requests and replies would pass the limit, in_flight_bytes, "
                    "of %" PRIu64,
                    CLIENT_MAX_BYTES);
    return true;
}

/* A request that fails its checks still takes its place, so that those after it keep theirs. */
static bool accept_task(struct task *draft, struct error *error) {
    struct client *client = draft->client;
    uint64_t reply_bytes = 0;
    draft->failed = draft->failed || !task_check(draft, &reply_bytes);
    draft->bytes = draft->exchange->size + reply_bytes;
    if (!has_room(draft, error))
        return false;
    struct task *task = malloc(sizeof *task);
    if (!task)
        return FAIL(error, VKM_NO_MEMORY, "no host memory for the request");
    *task = *draft;
    task->work.data = task;
    STAILQ_INIT(&task->repeats);
    TAILQ_INSERT_TAIL(&client->tasks, task, link);
    client->task_count++;
    client->task_bytes += task->bytes;
    client->core->task_count++;
    if (!task->failed && task->request.command == COMMAND_RUN)
        task->failed = !task_plan(task);

    if (must_hold(client, task->request.after)) {
        TAILQ_INSERT_TAIL(&client->held, task, waiting_link);
    } else {
        admit(client, task);
        admit_followers(client, task->request.id);
    }
    return true;
}

void client_receive(struct client *client, struct exchange *exchange) {
    struct task draft = {.client = client, .exchange = exchange};
    draft.failed = !request_decode(exchange->bytes, exchange->size, &draft.request, &draft.error);
    uint64_t id = draft.request.id;
    struct error refusal;
    if (id == 0) {
        exchange_refuse(exchange, id, &draft.error);
    } else if (!id_window_add(&client->ids, id)) {
        receive_repeat(client, exchange, id);
    } else if (accept_task(&draft, &refusal)) {
        return;
    } else {
        exchange_refuse(exchange, id, &refusal);
        admit_followers(client, id);
    }
    request_free(&draft.request);
}

/* Does what needs no device. Returns false for a command that does need it. */
static bool perform(struct task *task) {
    struct client *client = task->client;
    switch (task->request.command) {
    case COMMAND_FREE:
        task->failed = !buffers_remove(&client->buffers, task->request.buffer, &task->error);
        return true;
    case COMMAND_STOP:
        task->failed = !client->owner;
        if (client->owner)
            core_stop(client->core);
        else
            error_set(&task->error, VKM_DENIED, "only the daemon's owner may stop it");
        return true;
    case COMMAND_DESCRIBE:
    case COMMAND_HELLO:
    case COMMAND_STATUS:
        return true;
    default:
        return false;
    }
}

/* Returns whether the first task left the inbox. */
static bool advance_first(struct client *client, struct task *task) {
    if (task->copying || task->claims[GPU_MEMORY_HOST].growing ||
        task->claims[GPU_MEMORY_DEVICE].growing)
        return false;
    bool is_job = !task->failed && !perform(task) && !client->closed;
    if (is_job) {
        enum progress progress = task_prepare(task);
        if (progress == PROGRESS_WAITING)
            return false;
        task->failed = progress == PROGRESS_FAILED;
    }
    TAILQ_REMOVE(&client->inbox, task, waiting_link);
    if (is_job && !task->failed)
        batcher_add(&client->core->scheduler.batcher, &client->ready, &task->job);
    else
        task_answer(task);
    return true;
}

bool client_advance(struct client *client) {
    struct core *core = client->core;
    bool moved = false;
    while (!TAILQ_EMPTY(&client->inbox) && advance_first(client, TAILQ_FIRST(&client->inbox)))
        moved = true;
    if (client->closed ? client->task_count != 0 : !TAILQ_EMPTY(&client->inbox))
        return moved;
    TAILQ_REMOVE(&core->active, client, active_link);
    client->active = false;
    if (client->closed) {
        TAILQ_REMOVE(&core->clients, client, link);
        free(client);
    }
    return moved;
}

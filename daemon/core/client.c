/* A client's beginning and end, and taking its requests out of the inbox. */
#include "daemon/core/task.h"

#include <stdlib.h>
#include <unistd.h>

static struct user *find_user(const struct server *core, uid_t uid) {
    struct user *user = LIST_FIRST(&core->users);
    while (user && user->uid != uid)
        user = LIST_NEXT(user, link);
    return user;
}

static struct user *add_user(struct server *core, uid_t uid) {
    struct user *user = calloc(1, sizeof *user);
    if (user) {
        user->uid = uid;
        TAILQ_INIT(&user->device_line);
        TAILQ_INIT(&user->staging_line);
        LIST_INSERT_HEAD(&core->users, user, link);
    }
    return user;
}

struct client *client_open(struct server *core, uid_t uid, struct error *error) {
    struct user *user = find_user(core, uid);
    if (!quota_admits_client(core, user, error)) {
        core->meters.errors[error->status]++;
        return NULL;
    }
    struct client *client = calloc(1, sizeof *client);
    if (!client || !(user || (user = add_user(core, uid)))) {
        free(client);
        error_set(error, VKM_NO_MEMORY, "no host memory for a client");
        return NULL;
    }
    user->clients++;
    user->connected++;
    client->core = core;
    client->user = user;
    client->buffers.account = &user->buffers;
    client->buffers.registry = &core->registry;
    TAILQ_INIT(&client->held);
    TAILQ_INIT(&client->inbox);
    TAILQ_INIT(&client->shares);
    TAILQ_INIT(&client->tasks);
    job_queue_init(&client->ready, &user->share);
    TAILQ_INSERT_TAIL(&core->clients, client, link);
    core->client_count++;
    core_watch_idleness(core);
    return client;
}

static void release_if_absent(struct user *user) {
    if (user->clients)
        return;
    memo_clear(&user->memo);
    if (user->catalog.count)
        return;
    LIST_REMOVE(user, link);
    free(user);
}

void core_forget_names(struct server *core) {
    for (struct user *user = LIST_FIRST(&core->users), *next; user; user = next) {
        next = LIST_NEXT(user, link);
        catalog_clear(&user->catalog);
        release_if_absent(user);
    }
}

static void destroy(struct client *client) {
    client->user->clients--;
    release_if_absent(client->user);
    TAILQ_REMOVE(&client->core->clients, client, link);
    core_tidy_soon(client->core);
    free(client);
}

void client_activate(struct client *client) {
    if (!client->active)
        TAILQ_INSERT_TAIL(&client->core->active, client, active_link);
    client->active = true;
}

void client_resume(struct client *client, struct task *task) {
    client->awaited = NULL;
    TAILQ_INSERT_HEAD(&client->inbox, task, waiting_link);
    client_activate(client);
}

void client_close(struct client *client) {
    client->closed = true;
    client_refuse_held(client);
    client_drop_shares(client);
    for (struct job *job; (job = TAILQ_LAST(&client->ready.jobs, job_list));) {
        batcher_withdraw(&client->core->scheduler.batcher, &client->ready, job);
        task_answer(task_of(job));
    }
    buffers_remove_all(&client->buffers);
    client_release_bytes(client, client->transport_bytes);
    client->user->connected--;
    client->core->client_count--;
    core_watch_idleness(client->core);
    client_activate(client);
}

static void queue_job(struct task *task) {
    if (task->state != TASK_BEGUN)
        task->state = TASK_READY;
    if (task_has_more_phases(task))
        task->client->awaited = task;
    batcher_add(&task->client->core->scheduler.batcher, &task->client->ready, &task->job);
}

static bool only_asks(const struct task *task) {
    enum command command = task->request.command;
    return command == COMMAND_DESCRIBE || command == COMMAND_LIST || command == COMMAND_HELLO ||
           command == COMMAND_STATUS;
}

/* A job that came before the device was lost may depend on one that was lost with it. */
static enum progress prepare_if_able(struct task *task) {
    struct server *core = task->client->core;
    if (task->resets != core->recovery.resets || server_is_abandoned(core)) {
        task->error = core->scheduler.loss;
        return PROGRESS_FAILED;
    }
    enum progress progress = core_has_device(core) ? task_prepare(task) : PROGRESS_WAITING;
    if (progress == PROGRESS_FAILED && task->error.status == VKM_DEVICE_LOST)
        scheduler_lose(&core->scheduler, &task->error);
    return progress;
}

/* Does what is quick. If there is more to do once the task has left the inbox, it sets *next. */
static enum progress perform(struct task *task, void (**next)(struct task *)) {
    struct client *client = task->client;
    if (only_asks(task) || (client->closed && task->request.command != COMMAND_STOP))
        return PROGRESS_DONE;
    switch (task->request.command) {
    case COMMAND_FREE:
        /* A new buffer ends with a job that fails, which its client may not know of yet. */
        return done_if(buffers_remove(&client->buffers, task->request.buffer, &task->error) ||
                       task->request.buffer - 1 < PROTO_MAX_CHOSEN_HANDLE);
    case COMMAND_PUBLISH:
        return task_publish(task);
    case COMMAND_OPEN:
        return done_if(task_open(task));
    case COMMAND_REMOVE:
        return done_if(
            catalog_remove(&client->user->catalog, task->request.naming->name, &task->error));
    case COMMAND_SHARE:
        *next = task_queue_attach;
        return PROGRESS_DONE;
    case COMMAND_STOP:
        if (client->user->uid != geteuid())
            return PROGRESS_FAIL(&task->error, VKM_DENIED, "only the daemon's owner may stop it");
        server_stop(client->core);
        return PROGRESS_DONE;
    default:
        *next = queue_job;
        return prepare_if_able(task);
    }
}

static bool is_with_a_thread(const struct task *task) {
    return task->in_thread || task->claims[GPU_MEMORY_HOST].growing ||
           task->claims[GPU_MEMORY_DEVICE].growing ||
           (task->sequel && task->sequel->extra.growing) || reserve_is_with_a_thread(task);
}

/* Returns whether the first task left the inbox. */
static bool advance_first(struct client *client, struct task *task) {
    if (is_with_a_thread(task) || (client->awaited && !task->withdrawal && !only_asks(task)))
        return false;
    void (*next)(struct task *) = task_answer;
    if (!task->failed && !task->withdrawal) {
        enum progress progress = perform(task, &next);
        if (progress == PROGRESS_WAITING)
            return false;
        task->failed = progress == PROGRESS_FAILED;
    }
    TAILQ_REMOVE(&client->inbox, task, waiting_link);
    if (task->failed)
        task_deliver(task);
    else
        next(task);
    return true;
}

bool client_advance(struct client *client) {
    bool moved = client_take_cancels(client);
    while (!TAILQ_EMPTY(&client->inbox) && advance_first(client, TAILQ_FIRST(&client->inbox)))
        moved = true;
    if (client->closed ? client->task_count != 0 : !TAILQ_EMPTY(&client->inbox))
        return moved;
    TAILQ_REMOVE(&client->core->active, client, active_link);
    client->active = false;
    if (client->closed)
        destroy(client);
    return moved;
}

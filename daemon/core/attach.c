/* Taking a `share` request from its client's inbox to a buffer that jobs can name. */
#include "daemon/core/task.h"

static void attach_mapping(uv_work_t *work) {
    struct task *task = work->data;
    mapping_attach(task->mapping, &task->error);
}

/* One at a time leaves threads for other clients. */
static void take_next_share(struct client *client) {
    struct task *task = TAILQ_FIRST(&client->shares);
    client->attaching = task != NULL;
    if (!task)
        return;
    TAILQ_REMOVE(&client->shares, task, waiting_link);
    TAILQ_INSERT_TAIL(&client->core->to_attach, task, waiting_link);
}

static void end_attaching(struct task *task) {
    take_next_share(task->client);
    task_answer(task);
}

static void on_mapping_attached(uv_work_t *work, int status) {
    (void)status;
    struct task *task = work->data;
    struct client *client = task->client;
    client->core->attaching--;
    task->request.buffer = ++client->core->last_handle;
    task->failed = client->closed || !task->mapping->block ||
                   !buffers_add_shared(&client->buffers, task->request.buffer, task->request.size,
                                       task->mapping, &task->error);
    if (!task->failed)
        task->mapping = NULL;
    end_attaching(task);
}

void task_queue_attach(struct task *task) {
    task->state = TASK_BEGUN;
    TAILQ_INSERT_TAIL(&task->client->shares, task, waiting_link);
    if (!task->client->attaching)
        take_next_share(task->client);
}

void client_drop_shares(struct client *client) {
    for (struct task *task; (task = TAILQ_FIRST(&client->shares));) {
        TAILQ_REMOVE(&client->shares, task, waiting_link);
        task_answer(task);
    }
    struct task *task = TAILQ_FIRST(&client->core->to_attach);
    while (task && task->client != client)
        task = TAILQ_NEXT(task, waiting_link);
    if (task) {
        TAILQ_REMOVE(&client->core->to_attach, task, waiting_link);
        end_attaching(task);
    }
}

static enum progress find_room(struct task *task) {
    if (!quota_admits_shared(task->client, task->mapping->file_size, &task->error))
        return PROGRESS_FAILED;
    enum progress progress = core_has_device(task->client->core)
                                 ? mapping_charge(task->mapping, &task->error)
                                 : PROGRESS_WAITING;
    if (progress != PROGRESS_WAITING || !task->client->core->stopping)
        return progress;
    task->error = core_stopping;
    return PROGRESS_FAILED;
}

/* None passes the first, or small buffers could starve a large one. */
bool core_start_attaching(struct server *core) {
    bool moved = false;
    for (struct task *task; (task = TAILQ_FIRST(&core->to_attach)); moved = true) {
        enum progress progress = find_room(task);
        if (progress == PROGRESS_WAITING)
            break;
        TAILQ_REMOVE(&core->to_attach, task, waiting_link);
        task->failed = progress == PROGRESS_FAILED;
        core->attaching += !task->failed;
        if (task->failed)
            end_attaching(task);
        else
            uv_queue_work(core->loop, &task->work, attach_mapping, on_mapping_attached);
    }
    return moved;
}

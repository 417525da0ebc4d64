#include "daemon/server/commands/share.h"

#include "daemon/server/quota.h"

struct share_task {
    struct task base;
    struct mapping *mapping; /* The task owns the mapping until a buffer does. */
    uint64_t handle;
};

static struct share_task *share_of(const struct task *task) {
    return (struct share_task *)task;
}

/* The memfd is mapped as the request arrives, since the transport then closes the descriptor. */
static void map_descriptor(struct task *task) {
    struct client *client = task->client;
    const int *descriptor = task->exchange->descriptor;
    if (task->failed)
        return;
    if (!descriptor)
        error_set(&task->error, VKM_UNSUPPORTED,
                  "share needs the lane: nng cannot carry a descriptor");
    else if (quota_admits_mapping(client, &task->error))
        share_of(task)->mapping =
            mapping_create(&client->server->device.shared, &client->user->shared, *descriptor,
                           task->request.size, &task->error);
    task->failed = !share_of(task)->mapping;
}

/* A client attaches one buffer at a time, which leaves threads for other clients. */
static void take_next_share(struct client *client) {
    struct task *task = TAILQ_FIRST(&client->shares);
    client->attaching = task != NULL;
    if (!task)
        return;
    TAILQ_REMOVE(&client->shares, task, waiting_link);
    TAILQ_INSERT_TAIL(&client->server->to_attach, task, waiting_link);
}

static void queue_share(struct task *task) {
    task->state = TASK_BEGUN;
    TAILQ_INSERT_TAIL(&task->client->shares, task, waiting_link);
    if (!task->client->attaching)
        take_next_share(task->client);
}

static void end_attaching(struct task *task) {
    take_next_share(task->client);
    task_answer(task);
}

static void attach(uv_work_t *work) {
    struct share_task *share = work->data;
    mapping_attach(share->mapping, &share->base.error);
}

static void on_attached(uv_work_t *work, int status) {
    (void)status;
    struct task *task = work->data;
    struct share_task *share = share_of(task);
    struct client *client = task->client;
    client->server->device.shared.attaching--;
    share->handle = buffers_new_handle(&client->buffers);
    task->failed = client->closed || !share->mapping->block ||
                   !buffers_add_shared(&client->buffers, share->handle, task->request.size,
                                       share->mapping, &task->error);
    if (!task->failed)
        share->mapping = NULL;
    end_attaching(task);
}

static enum progress charge(const struct server *server, struct task *task) {
    struct mapping *mapping = share_of(task)->mapping;
    if (!quota_admits_shared(task->client, mapping->file_size, &task->error))
        return PROGRESS_FAILED;
    enum progress progress =
        device_is_ready(&server->device) ? mapping_charge(mapping, &task->error) : PROGRESS_WAITING;
    if (progress != PROGRESS_WAITING || !server->stop.is_stopping)
        return progress;
    task->error = stop_error;
    return PROGRESS_FAILED;
}

/* Requests attach in order of arrival, so that small buffers cannot starve a large one. */
bool share_start_attaching(struct server *server) {
    bool moved = false;
    for (struct task *task; (task = TAILQ_FIRST(&server->to_attach)); moved = true) {
        enum progress progress = charge(server, task);
        if (progress == PROGRESS_WAITING)
            break;
        TAILQ_REMOVE(&server->to_attach, task, waiting_link);
        task->failed = progress == PROGRESS_FAILED;
        server->device.shared.attaching += !task->failed;
        if (task->failed)
            end_attaching(task);
        else
            uv_queue_work(server->loop, &task->work, attach, on_attached);
    }
    return moved;
}

void share_drop_waiting(struct client *client) {
    for (struct task *task; (task = TAILQ_FIRST(&client->shares));) {
        TAILQ_REMOVE(&client->shares, task, waiting_link);
        task_answer(task);
    }
    struct task *task = TAILQ_FIRST(&client->server->to_attach);
    while (task && task->client != client)
        task = TAILQ_NEXT(task, waiting_link);
    if (task) {
        TAILQ_REMOVE(&client->server->to_attach, task, waiting_link);
        end_attaching(task);
    }
}

static void release_share(struct task *task) {
    mapping_destroy(share_of(task)->mapping);
}

static void pack_handle(msgpack_packer *packer, const struct task *task) {
    reply_pack_ok(packer, task->request.id, 1);
    pack_key_uint(packer, "buffer", share_of(task)->handle);
}

const struct handler share_handler = {.size = sizeof(struct share_task),
                                      .init = map_descriptor,
                                      .enqueue = queue_share,
                                      .before_reply = release_share,
                                      .pack_reply = pack_handle};

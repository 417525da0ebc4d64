#include "daemon/server/commands/cancel.h"

#include "daemon/server/commands/results.h"
#include "proto/containers.h"

struct cancel_task {
    struct task base;
    bool cancelled;
};

/* withdraw() returns false if it is too late for the task. A held task keeps its place, for the
 * sake of its followers, and a thread may be using the first task of an inbox. Both are answered
 * when they next could move. */
static bool withdraw(struct task *task, vkm_status reason) {
    struct client *client = task->client;
    priority_queue_remove(&client->server->deadlines, &task->deadline);
    if (task->state == TASK_BEGUN || task->withdrawal || task->failed ||
        (task->state == TASK_READY && results_are_in_use(job_task_of(task))))
        return false;
    task->withdrawal = reason;
    if (task->state == TASK_READY) {
        job_withdraw(job_task_of(task));
    } else if (task->state == TASK_IN_INBOX && task != TAILQ_FIRST(&client->inbox)) {
        TAILQ_REMOVE(&client->inbox, task, waiting_link);
        task_answer(task);
    }
    return true;
}

bool cancel_expired(struct server *server) {
    bool passed = false;
    for (struct priority_entry *first;
         (first = priority_queue_first(&server->deadlines)) && first->rank <= uv_hrtime();
         passed = true)
        withdraw(CONTAINER_OF(first, struct task, deadline), VKM_EXPIRED);
    return passed;
}

static enum progress perform_cancel(struct task *task) {
    struct task *job = task_find(task->client, task->request.job);
    ((struct cancel_task *)task)->cancelled =
        job && job->request.command == COMMAND_RUN && withdraw(job, VKM_CANCELLED);
    return PROGRESS_DONE;
}

static void pack_cancelled(msgpack_packer *packer, const struct task *task) {
    reply_pack_ok(packer, task->request.id, 1);
    pack_key_bool(packer, "cancelled", ((const struct cancel_task *)task)->cancelled);
}

const struct handler cancel_handler = {.size = sizeof(struct cancel_task),
                                       .overtakes = true,
                                       .outlives_client = true,
                                       .perform = perform_cancel,
                                       .pack_reply = pack_cancelled};

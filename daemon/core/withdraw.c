/* Ending a job before it begins: at its deadline, or because its client asks. */
#include "daemon/core/task.h"

#include <sys/param.h>

#define NS_PER_US 1000
#define NS_PER_MS 1000000
/* A timer for a deadline that is further off fires early, and is set again. */
#define LONGEST_TIMER_MS 3600000

/* One that is held keeps its place, for the sake of its followers. The first of an inbox may be in
 * a thread's hands. Both are answered when they next could move. */
static bool withdraw(struct task *task, vkm_status reason) {
    struct client *client = task->client;
    ranking_remove(&client->core->deadlines, &task->deadline);
    if (task->state == TASK_BEGUN || task->withdrawal || task->failed ||
        (task->state == TASK_READY && results_are_in_use(task)))
        return false;
    task->withdrawal = reason;
    if (task->state == TASK_READY) {
        batcher_withdraw(&client->core->scheduler.batcher, &client->ready, &task->job);
        task_answer(task);
    } else if (task->state == TASK_IN_INBOX && task != TAILQ_FIRST(&client->inbox)) {
        TAILQ_REMOVE(&client->inbox, task, waiting_link);
        task_answer(task);
    }
    return true;
}

void task_watch_deadline(struct task *task) {
    if (task->request.has_deadline)
        ranking_place(&task->client->core->deadlines, &task->deadline,
                      task->arrived_at + (rank_t)task->request.deadline_us * NS_PER_US);
}

bool core_expire_deadlines(struct server *core) {
    bool passed = false;
    for (struct ranked *first;
         (first = ranking_first(&core->deadlines)) && first->rank <= uv_hrtime(); passed = true)
        withdraw(OWNER(first, struct task, deadline), VKM_EXPIRED);
    return passed;
}

/* Waking the loop is enough: its turn does the rest. */
static void on_deadline(uv_timer_t *timer) {
    (void)timer;
}

void core_await_deadline(struct server *core) {
    const struct ranked *first = ranking_first(&core->deadlines);
    if (!first) {
        uv_timer_stop(&core->next_deadline);
        return;
    }
    uv_update_time(core->loop);
    rank_t now = uv_hrtime(), ms = (MAX(first->rank, now) - now) / NS_PER_MS + 1;
    uv_timer_start(&core->next_deadline, on_deadline, (uint64_t)MIN(ms, LONGEST_TIMER_MS), 0);
}

static struct task *first_cancel(const struct client *client) {
    struct task *task = TAILQ_FIRST(&client->inbox);
    while (task && task->request.command != COMMAND_CANCEL)
        task = TAILQ_NEXT(task, waiting_link);
    return task;
}

bool client_take_cancels(struct client *client) {
    bool any = false;
    for (struct task *cancel; client->cancel_count && (cancel = first_cancel(client)); any = true) {
        TAILQ_REMOVE(&client->inbox, cancel, waiting_link);
        struct task *job = cancel->failed ? NULL : client_find_task(client, cancel->request.job);
        cancel->cancelled =
            job && job->request.command == COMMAND_RUN && withdraw(job, VKM_CANCELLED);
        task_answer(cancel);
    }
    return any;
}

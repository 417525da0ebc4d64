#include "daemon/server/commands/cancel.h"

#include "daemon/server/commands/results.h"
#include "proto/containers.h"

struct cancel_task {
    struct task base;
    bool cancelled;
};

/* overwrites() is true if the dispatch may write to a buffer that its job has not made itself. */
static bool overwrites(const struct job_task *task, uint32_t step, const struct dispatch *dispatch,
                       bool only_shared) {
    for (int slot = 0; slot < ARG_ADDRESSES; slot++) {
        int base = dispatch->bases[slot], i = base - BASE_INPUT;
        if (base < BASE_OUTPUT || base >= BASE_KEPT)
            continue;
        const struct buffer *buffer = task->locations[step * STEP_OPERANDS + i].buffer;
        if (buffer && !step_operand(&task->base.request.steps[step], i)->is_new &&
            (buffer->mapping || !only_shared))
            return true;
    }
    return false;
}

/* has_overwritten() is true if that holds for a dispatch of a `run` that has been submitted.
 * Between phases, it may count the next phase too. */
static bool has_overwritten(const struct job_task *task, bool only_shared) {
    const struct program *program = task->base.program;
    uint32_t begun = task->job.is_waiting ? cursor_begun(task->job.cursor) : UINT32_MAX;
    for (uint32_t step = 0; step < program->phase.end; step++) {
        const struct plan *plan = &program->steps[step].plan;
        for (uint32_t i = 0; i < plan->count; i++) {
            if (step >= program->phase.first && begun-- == 0)
                return false;
            if (overwrites(task, step, &plan->dispatches[i], only_shared))
                return true;
        }
    }
    return false;
}

static bool is_between_phases(const struct task *task) {
    return task == TAILQ_FIRST(&task->client->inbox);
}

/* A `run` that has begun can stop if it has more to submit, and has changed nothing so far. */
static bool can_stop(const struct job_task *task) {
    const struct task *base = &task->base;
    return (task->job.is_waiting || base == base->client->awaited || is_between_phases(base)) &&
           !has_overwritten(task, false);
}

/* withdraw() returns false if it is too late for the task, which is a `run`. A held task keeps its
 * place, for the sake of its followers, and a thread may be using the first task of an inbox. Both
 * are answered when they next could move. */
static bool withdraw(struct task *task, vkm_status reason) {
    struct client *client = task->client;
    struct job_task *job_task = job_task_of(task);
    priority_queue_remove(&client->server->deadlines, &task->deadline);
    bool is_queued = task->state == TASK_READY || task->state == TASK_BEGUN;
    if (task->withdrawal || task->failed || (task->state == TASK_BEGUN && !can_stop(job_task)) ||
        (is_queued && results_are_in_use(job_task)))
        return false;
    task->withdrawal = reason;
    if (is_queued) {
        results_withhold(job_task);
        job_withdraw(job_task);
    } else if (task->state == TASK_IN_INBOX && task != TAILQ_FIRST(&client->inbox)) {
        TAILQ_REMOVE(&client->inbox, task, waiting_link);
        task_answer(task);
    }
    return true;
}

/* A client's resident buffers end with it, but other processes may have mapped its shared ones. */
static bool must_finish(const struct job_task *task) {
    if (cursor_begun(task->job.cursor) == 0)
        return false;
    if (task->base.request.command == COMMAND_RUN)
        return has_overwritten(task, true);
    bool writes_shared = false;
    for (uint32_t i = 0; i < task->job.access_count; i++)
        writes_shared |= task->job.accesses[i].writes && task->job.accesses[i].buffer->mapping;
    return writes_shared;
}

void cancel_all(struct client *client) {
    for (struct job *job; (job = TAILQ_LAST(&client->ready.jobs, job_list));) {
        struct job_task *task = CONTAINER_OF(job, struct job_task, job);
        if (must_finish(task)) /* Only the first job can have begun. */
            break;
        task->base.withdrawal = VKM_CANCELLED;
        job_withdraw(task);
    }
    batcher_forget(&client->server->device.scheduler.batcher, &client->ready);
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

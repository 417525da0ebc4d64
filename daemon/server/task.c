#include "daemon/server/task.h"

#include <string.h>
#include <sys/param.h>

#include "proto/clock.h"
#include "proto/prepared.h"

/* count() adds the task to the totals of its client, its user and the server. With a `sign` of -1,
 * it subtracts the task. */
static inline void count(const struct task *task, int sign) {
    struct client *client = task->client;
    client->task_count += sign;
    client->overtaking_count += task->handler->overtakes ? sign : 0;
    client->task_bytes += sign * task->client_bytes;
    client->user->message_bytes += sign * task->user_bytes;
    client->user->jobs += request_is_job(&task->request) ? sign : 0;
    client->server->counters.tasks += sign;
    client->server->run_count += task->request.command == COMMAND_RUN ? sign : 0;
}

struct task *task_create(struct client *client, struct exchange *exchange,
                         const struct request *request, struct program *program,
                         const struct handler *handler, const struct error *fault) {
    struct server *server = client->server;
    size_t struct_size = MAX(handler->size, sizeof(struct task));
    size_t size = struct_size + (handler->array_bytes ? handler->array_bytes(program) : 0);
    struct task *task = free_list_take(&server->free_tasks, size);
    if (!task)
        return NULL;
    memset(task, 0, offsetof(struct task, error));
    memset(task + 1, 0, struct_size - sizeof *task);
    task->handler = handler;
    task->client = client;
    task->exchange = exchange;
    task->program = program;
    task->request = *request;
    task->request.steps = program->request.steps;
    task->request.step_count = program->request.step_count;
    task->size = size;
    task->client_bytes = exchange->size + program->reply_bytes;
    task->user_bytes = task->client_bytes + size + program->footprint;
    task->arrived_at =
        task->request.stats || task->request.has_deadline ? uv_hrtime() : server->now;
    task->work.data = task;
    task->failed = fault != NULL;
    if (fault)
        task->error = *fault;
    STAILQ_INIT(&task->repeats);
    TAILQ_INSERT_TAIL(&client->tasks, task, link);
    count(task, 1);
    if (task->request.has_deadline)
        priority_queue_place(&server->deadlines, &task->deadline,
                             task->arrived_at + (rank_t)task->request.deadline_us * NS_PER_US);
    if (handler->init)
        handler->init(task);
    return task;
}

struct task *task_find(const struct client *client, uint64_t id) {
    struct task *task = TAILQ_LAST(&client->tasks, task_list);
    while (task && task->request.id != id)
        task = TAILQ_PREV(task, task_list, link);
    return task;
}

/* Repeats are refused after the task's own reply, so that a REQ socket takes that reply and
 * discards the refusals. */
static void refuse_repeats(struct task *task) {
    struct client *client = task->client;
    while (!STAILQ_EMPTY(&task->repeats)) {
        struct exchange *repeat = STAILQ_FIRST(&task->repeats);
        STAILQ_REMOVE_HEAD(&task->repeats, link);
        client->repeat_count--;
        client->repeat_bytes -= repeat->size;
        client->user->message_bytes -= repeat->size;
        client_refuse_duplicate(client, repeat, task->request.id);
    }
}

static void send_and_free(struct task *task) {
    if (task->reply)
        task->exchange->transport->send(task->exchange);
    else
        task->exchange->transport->drop(task->exchange);
    refuse_repeats(task);
    if (task->handler->after_reply)
        task->handler->after_reply(task);
    TAILQ_REMOVE(&task->client->tasks, task, link);
    count(task, -1);
    program_release(task->program);
    free_list_give(&task->client->server->free_tasks, task, task->size);
}

/* True if the task is a prepared run whose client knows all that a success could tell it. */
static bool has_plain_success(const struct task *task) {
    return task->request.is_prepared && !task->failed && !task->request.stats &&
           !task->program->varies && !task->program->has_inline_operands;
}

/* pack_reply() writes into task->reply and returns the size. While that is NULL, it only measures.
 */
static size_t pack_reply(const struct task *task) {
    struct reply_writer writer;
    msgpack_packer *packer = reply_writer_start(&writer, task->reply);
    if (task->failed)
        reply_pack_error(packer, task->request.id, &task->error);
    else if (task->handler->pack_reply)
        task->handler->pack_reply(packer, task);
    else
        reply_pack_ok(packer, task->request.id, 0);
    return writer.size;
}

static void write_reply(uv_work_t *work) {
    pack_reply(work->data);
}

static void on_reply_written(uv_work_t *work, int status) {
    (void)status;
    send_and_free(work->data);
}

void task_answer(struct task *task) {
    struct server *server = task->client->server;
    task->state = TASK_BEGUN;
    priority_queue_remove(&server->deadlines, &task->deadline);
    if (task->withdrawal) {
        task->failed = true;
        error_set(&task->error, task->withdrawal, "the job %s",
                  task->withdrawal == VKM_EXPIRED ? "passed its deadline" : "was cancelled");
    }
    if (task->handler->before_reply)
        task->handler->before_reply(task);
    if (!task->client->closed && has_plain_success(task)) {
        const struct prepared_success success = {PREPARED_MARK, task->request.id};
        task->reply = task->exchange->transport->reserve(task->exchange, sizeof success);
        if (task->reply)
            memcpy(task->reply, &success, sizeof success);
        send_and_free(task);
        return;
    }
    size_t size = 0;
    if (!task->client->closed) {
        if (task->failed)
            server->counters.errors[task->error.status]++;
        size = pack_reply(task);
        task->reply = task->exchange->transport->reserve(task->exchange, size);
    }
    /* Only a job's reply can be left to a thread, because it reads nothing outside its task. */
    if (task->reply && size >= TASK_LARGE_COPY && request_is_job(&task->request)) {
        uv_queue_work(server->loop, &task->work, write_reply, on_reply_written);
        return;
    }
    if (task->reply)
        pack_reply(task);
    send_and_free(task);
}

void task_fail(struct task *task, const struct error *error) {
    task->failed = true;
    task->error = *error;
    task_answer(task);
}

/* The beginning of a task, and its end: its reply, and giving back what it held. */
#include "daemon/core/task.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static void copy_places(struct task *task) {
    const struct request *request = &task->request;
    struct binding *binding = task->bindings;
    binding[BINDING_TARGET] = (struct binding){request->buffer, request->offset, NULL};
    binding[BINDING_SOURCE] = (struct binding){request->from, request->from_offset, NULL};
    for (uint32_t step = 0; step < request->step_count; step++) {
        for (int i = 0; i < STEP_OPERANDS; i++) {
            const struct operand *operand = step_operand(&request->steps[step], i);
            *binding++ = (struct binding){operand->buffer, operand->offset, NULL};
        }
    }
}

size_t task_size(size_t operands, size_t commands) {
    return sizeof(struct task) + operands * (sizeof(struct binding) + sizeof(struct use)) +
           commands * sizeof(struct gpu_command);
}

struct task *task_create(struct client *client, struct exchange *exchange, struct recipe *recipe) {
    size_t steps = recipe->request.step_count;
    size_t reserved = recipe->request.size_count;
    size_t operands = steps ? steps * STEP_OPERANDS : MAX(reserved, PLAIN_BINDINGS);
    size_t commands = steps ? recipe->phase.dispatches : MAX(reserved, 1);
    size_t size = task_size(operands, commands);
    struct task *task = spares_take(&client->core->spare_tasks, size);
    if (!task)
        return NULL;
    memset(task, 0, offsetof(struct task, error));
    task->size = size;
    task->client = client;
    task->exchange = exchange;
    task->recipe = recipe;
    task->request = recipe->request;
    task->bytes = exchange->size + recipe->reply_bytes;
    task->bindings = (struct binding *)(task + 1);
    task->job.uses = task->uses = (struct use *)(task->bindings + operands);
    task->job.work.commands = task->commands = (struct gpu_command *)(task->uses + operands);
    task->work.data = task;
    STAILQ_INIT(&task->repeats);
    copy_places(task);
    bool is_timed = task->request.stats || task->request.has_deadline;
    task->arrived_at = is_timed ? uv_hrtime() : client->core->now;
    task->resets = client->core->recovery.resets;

    TAILQ_INSERT_TAIL(&client->tasks, task, link);
    client->task_count++;
    client->cancel_count += task->request.command == COMMAND_CANCEL;
    client->task_bytes += task->bytes;
    task->user_bytes = task->bytes + size + recipe->footprint;
    client->user->message_bytes += task->user_bytes;
    client->user->jobs += request_is_job(&task->request);
    client->core->task_count++;
    client->core->run_count += task->request.command == COMMAND_RUN;
    return task;
}

static void on_worked(uv_work_t *work, int status) {
    (void)status;
    struct task *task = work->data;
    task->in_thread = false;
}

void task_work(struct task *task, uint64_t bytes, uv_work_cb work) {
    task->in_thread = bytes >= TASK_LARGE_COPY;
    if (task->in_thread)
        uv_queue_work(task->client->core->loop, &task->work, work, on_worked);
    else
        work(&task->work);
}

static void refuse(struct exchange *exchange, uint64_t id, const struct error *error) {
    struct reply_writer writer;
    reply_pack_error(reply_writer_start(&writer, NULL), id, error);
    void *reply = exchange->transport->reserve(exchange, writer.size);
    if (!reply) {
        exchange->transport->drop(exchange);
        return;
    }
    reply_pack_error(reply_writer_start(&writer, reply), id, error);
    exchange->transport->send(exchange);
}

void client_refuse(struct client *client, struct exchange *exchange, uint64_t id,
                   const struct error *error) {
    client->core->meters.errors[error->status]++;
    refuse(exchange, id, error);
}

void exchange_refuse(struct exchange *exchange, const struct error *error) {
    struct request request = {0};
    struct error unused;
    request_decode(exchange->bytes, exchange->size, &request, &unused);
    refuse(exchange, request.id, error);
    request_free(&request);
}

static void release_device(struct task *task) {
    stop_note_task(task);
    task_release_pipelines(task);
    if (task->recipe->has_results)
        results_end(task);
    for (; task->job.use_count; task->job.use_count--)
        buffer_end_use(&task->uses[task->job.use_count - 1]);
    mapping_destroy(task->mapping);
    if (task->sequel)
        task_drop_sequel(task);
    if (task->reservation)
        reserve_end(task);
    if (task->client->awaited == task)
        task->client->awaited = NULL;
    quota_refund(task, task->scratch_bytes);
    quota_leave_line(task);
    ranking_remove(&task->client->core->deadlines, &task->deadline);
    memory_unclaim(&task->client->core->memory[GPU_MEMORY_DEVICE],
                   &task->claims[GPU_MEMORY_DEVICE]);
}

/* After the task's own reply, so that a REQ socket takes that one and discards these. */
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

void client_refuse_duplicate(struct client *client, struct exchange *exchange, uint64_t id) {
    struct error error;
    error_set(&error, VKM_DUPLICATE,
              "id %" PRIu64 " was used before on this connection, or is too far below its highest",
              id);
    client_refuse(client, exchange, id, &error);
}

static void end_task(struct task *task) {
    struct client *client = task->client;
    if (task->reply)
        task->exchange->transport->send(task->exchange);
    else
        task->exchange->transport->drop(task->exchange);
    refuse_repeats(task);

    memory_unclaim(&client->core->memory[GPU_MEMORY_HOST], &task->claims[GPU_MEMORY_HOST]);
    TAILQ_REMOVE(&client->tasks, task, link);
    client->task_count--;
    client->cancel_count -= task->request.command == COMMAND_CANCEL;
    client->task_bytes -= task->bytes;
    client->user->message_bytes -= task->user_bytes;
    client->user->jobs -= request_is_job(&task->request);
    client->user->staging_bytes -= task->staging_bytes;
    client->core->task_count--;
    client->core->run_count -= task->request.command == COMMAND_RUN;
    recipe_release(task->recipe);
    spares_give(&client->core->spare_tasks, task, task->size);
}

/* Into task->reply; while that is NULL, it only measures. */
static size_t pack_reply(const struct task *task) {
    const struct request *request = &task->request;
    struct reply_writer writer;
    msgpack_packer *packer = reply_writer_start(&writer, task->reply);
    if (task->failed) {
        reply_pack_error(packer, request->id, &task->error);
        return writer.size;
    }
    size_t size;
    const char *known = memo_reply(task->recipe, &size);
    if (known) {
        if (task->reply)
            reply_set_id(memcpy(task->reply, known, size), request->id);
        return size;
    }
    switch (request->command) {
    case COMMAND_RUN:
    case COMMAND_DESCRIBE:
        reply_pack_steps(packer, request, &task->stats);
        break;
    case COMMAND_ALLOC:
    case COMMAND_SHARE:
        reply_pack_ok(packer, request->id, 1);
        pack_key_uint(packer, "buffer", request->buffer);
        break;
    case COMMAND_RESERVE:
        report_reserved(packer, task);
        break;
    case COMMAND_READ:
        reply_pack_data(packer, request, task_staging(task));
        break;
    case COMMAND_HELLO:
        report_hello(packer, request->id, task->client->core);
        break;
    case COMMAND_STATUS:
        report_status(packer, request->id, task->client);
        break;
    case COMMAND_OPEN:
        report_opened(packer, task);
        break;
    case COMMAND_LIST:
        report_names(packer, task);
        break;
    case COMMAND_CANCEL:
        reply_pack_ok(packer, request->id, 1);
        pack_key_bool(packer, "cancelled", task->cancelled);
        break;
    case COMMAND_WRITE:
    case COMMAND_TRANSFER:
    case COMMAND_FREE:
    case COMMAND_PUBLISH:
    case COMMAND_REMOVE:
    case COMMAND_STOP:
        reply_pack_ok(packer, request->id, 0);
        break;
    }
    return writer.size;
}

static void write_reply(uv_work_t *work) {
    pack_reply(work->data);
}

static void on_reply_written(uv_work_t *work, int status) {
    (void)status;
    end_task(work->data);
}

void task_answer(struct task *task) {
    task->state = TASK_BEGUN;
    release_device(task);
    struct error unused;
    for (uint32_t i = 0; task->failed && i < task->new_buffers;
         i++) /* No one learns the handles. */
        buffers_remove(&task->client->buffers, task->request.buffer + i, &unused);
    if (task->withdrawal) {
        task->failed = true;
        error_set(&task->error, task->withdrawal, "the job %s before it began",
                  task->withdrawal == VKM_EXPIRED ? "passed its deadline" : "was cancelled");
    }
    size_t size = 0;
    if (!task->client->closed) {
        if (task->failed)
            task->client->core->meters.errors[task->error.status]++;
        size = pack_reply(task);
        task->reply = task->exchange->transport->reserve(task->exchange, size);
    }
    /* Only a job's reply reads nothing outside its task. */
    if (task->reply && size >= TASK_LARGE_COPY && request_is_job(&task->request)) {
        uv_queue_work(task->client->core->loop, &task->work, write_reply, on_reply_written);
        return;
    }
    if (task->reply)
        pack_reply(task);
    end_task(task);
}

void task_fail(struct task *task, const struct error *error) {
    task->failed = true;
    task->error = *error;
    task_answer(task);
}

static void empty_twins(uv_work_t *work) {
    task_empty_twins(work->data);
}

static void on_twins_emptied(uv_work_t *work, int status) {
    (void)status;
    task_answer(work->data);
}

/* Each operand in a buffer has a use, in their order. */
static uint32_t uses_before(const struct task *task, uint32_t step) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < step * STEP_OPERANDS; i++)
        count += task->bindings[i].buffer != NULL;
    return count;
}

void task_deliver(struct task *task) {
    uint64_t bytes = task->done_uses ? task->twin_bytes : 0;
    if (bytes >= TASK_LARGE_COPY) {
        uv_queue_work(task->client->core->loop, &task->work, empty_twins, on_twins_emptied);
        return;
    }
    if (bytes)
        task_empty_twins(task);
    task_answer(task);
}

static void add_stats(struct task *task, uint64_t submitted_at, const struct reply_stats *phase) {
    struct reply_stats *stats = &task->stats;
    if (task->recipe->phase.first == 0)
        stats->queue_ns = submitted_at - task->arrived_at;
    stats->gpu_ns += phase->gpu_ns;
    stats->batch_jobs = MAX(stats->batch_jobs, phase->batch_jobs);
    stats->batch_clients = MAX(stats->batch_clients, phase->batch_clients);
}

void task_ran(struct task *task, uint32_t status_word, uint64_t submitted_at, uint64_t ended_at,
              const struct reply_stats *stats) {
    if (task->request.stats)
        add_stats(task, submitted_at, stats);
    uint32_t done = task_end_phase(task, status_word);
    task->done_uses =
        done == task->request.step_count ? task->job.use_count : uses_before(task, done);
    if (task->failed || !task_has_more_phases(task)) {
        tally_add(&task->client->core->meters.totals[METER_LATENCY_NS],
                  ended_at - task->arrived_at);
        task_deliver(task);
        return;
    }
    task_release_pipelines(task);
    task->stage = 0;
    client_resume(task->client, task);
}

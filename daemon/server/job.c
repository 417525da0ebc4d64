#include "daemon/server/job.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "proto/containers.h"

/* Every job costs at least this much, so that empty jobs too use up their client's turn. */
#define LEAST_COST (UINT64_C(16) << 10)
#define AMPLE_IN_FLIGHT_BYTES (UINT64_C(256) << 20)

size_t job_array_bytes(size_t operands, size_t commands) {
    return operands * (sizeof(struct location) + sizeof(struct access)) +
           commands * sizeof(struct gpu_command);
}

void job_init(struct job_task *task, size_t operands, const job_stage *stages) {
    task->stage = stages;
    task->operand_count = (uint32_t)operands;
    task->locations = (struct location *)((char *)task + task->base.handler->size);
    task->job.accesses = (struct access *)(task->locations + operands);
    task->job.work.commands = task->commands =
        (struct gpu_command *)(task->job.accesses + operands);
    task->job.priority = (int)task->base.request.priority;
    task->resets = task->base.client->server->device.resets;
}

enum progress job_prepare(struct task *base) {
    struct job_task *task = job_task_of(base);
    struct device *device = &base->client->server->device;
    /* A job that came before the device was lost may depend on one that was lost with it. */
    if (task->resets != device->resets || device->state == DEVICE_ABANDONED) {
        base->error = device->scheduler.loss;
        return PROGRESS_FAILED;
    }
    if (!device_is_ready(device))
        return PROGRESS_WAITING;
    for (; *task->stage; task->stage++) {
        enum progress progress = (*task->stage)(task);
        if (progress == PROGRESS_FAILED && base->error.status == VKM_DEVICE_LOST)
            scheduler_lose(&device->scheduler, &base->error);
        if (progress != PROGRESS_DONE)
            return progress;
    }
    return PROGRESS_DONE;
}

struct access *job_access(struct job_task *task, struct location *location, uint64_t size,
                          bool writes) {
    struct error *error = &task->base.error;
    struct buffer *buffer =
        buffers_find(&task->base.client->buffers, location->handle, location->offset, size, error);
    if (!buffer)
        return NULL;
    location->buffer = buffer;
    if (writes && buffer->published)
        return FAIL_NULL(error, VKM_DENIED, "buffer %" PRIu64 " was published, so it is read-only",
                         location->handle);
    struct access *access = &task->job.accesses[task->job.access_count++];
    *access = buffer_begin_access(buffer, location->offset, size, writes);
    if (mapping_has_bounce_buffer(buffer->mapping))
        task->bounce_bytes += size;
    return access;
}

enum progress job_claim(struct job_task *task, enum gpu_memory kind, struct claim *claim) {
    return allocator_claim(job_allocator(task, kind), claim, &task->base.in_thread,
                           &task->base.error);
}

/* take_reserved_scratch() takes the scratch that `reserve` left with one of the job's buffers, if
 * that is large enough. */
static bool take_reserved_scratch(struct job_task *task) {
    for (uint32_t i = 0; i < task->job.access_count; i++) {
        struct buffer *buffer = task->job.accesses[i].buffer;
        if (buffer->scratch.slab && buffer->scratch.slab->slot_size >= task->device_memory.size) {
            task->device_memory.region = buffer_take_scratch(buffer);
            return true;
        }
    }
    return false;
}

/* A client that queues large jobs faster than they run would have the driver allocate for each. Two
 * jobs in flight keep the device busy, and their memory then serves the next. */
static bool has_enough_in_flight(const struct job_task *task) {
    const struct client *client = task->base.client;
    uint64_t earlier = client->scratch_bytes - task->charge.device_bytes + client->result_bytes -
                       task->result_bytes;
    return earlier >= MAX(2 * task->device_memory.size, AMPLE_IN_FLIGHT_BYTES);
}

enum progress job_get_device_memory(struct job_task *task) {
    struct client *client = task->base.client;
    struct claim *claim = &task->device_memory;
    if (!claim->size && !claim->is_ordinary_buffer)
        return PROGRESS_DONE;
    /* A claim for more than all the memory is not charged, since the allocator will refuse it. */
    if (!task->charge.device_bytes && claim->size <= client->server->settings.quotas.memory) {
        uint64_t size = pool_slot_size(claim->size);
        enum progress progress = PROGRESS_DONE;
        if (take_reserved_scratch(task))
            quota_charge_reserved(client, &task->charge, size);
        else
            progress = quota_charge_device(client, &task->charge, size, !claim->is_ordinary_buffer,
                                           &task->base.error);
        if (progress != PROGRESS_DONE)
            return progress;
    }
    claim->blocks_temporaries = client->buffers.temporary_bytes != 0;
    claim->only_reuses = task->base.request.command == COMMAND_RUN && has_enough_in_flight(task);
    return job_claim(task, GPU_MEMORY_DEVICE, claim);
}

struct buffer *job_add_buffer(struct job_task *task, uint64_t handle, struct claim *claim) {
    struct client *client = task->base.client;
    quota_refund_device(client, &task->charge, task->charge.device_bytes);
    return buffers_add(&client->buffers, handle, claim, &task->base.error);
}

enum progress job_get_inline_memory(struct job_task *task) {
    if (!task->inline_memory.size)
        return PROGRESS_DONE;
    if (!task->charge.inline_bytes &&
        quota_charge_inline_memory(task->base.client, &task->charge,
                                   pool_slot_size(task->inline_memory.size)) != PROGRESS_DONE)
        return PROGRESS_WAITING;
    return job_claim(task, GPU_MEMORY_HOST, &task->inline_memory);
}

static bool is_bounced(const struct access *access) {
    return mapping_has_bounce_buffer(access->buffer->mapping);
}

static bool has_bounce_conflict(const struct job *job, const struct job *other) {
    for (uint32_t i = 0; i < job->access_count; i++) {
        for (uint32_t j = 0; is_bounced(&job->accesses[i]) && j < other->access_count; j++) {
            if (accesses_conflict(&job->accesses[i], &other->accesses[j]))
                return true;
        }
    }
    return false;
}

/* The host makes the copies to and from a bounce buffer, so no barrier can order them. An earlier
 * job on the same bytes has to end first. */
enum progress job_await_bounce_buffers(struct job_task *task) {
    for (const struct task *other = TAILQ_FIRST(&task->base.client->tasks);
         task->bounce_bytes && other; other = TAILQ_NEXT(other, link)) {
        if (other != &task->base && request_is_job(&other->request) &&
            job_task_of(other)->bounce_bytes &&
            has_bounce_conflict(&task->job, &job_task_of(other)->job))
            return PROGRESS_WAITING;
    }
    return PROGRESS_DONE;
}

static void bounce(const struct access *access, bool to_device) {
    const struct mapping *mapping = access->buffer->mapping;
    uint64_t offset = access->address - mapping->block->address;
    char *bounced = mapping->block->bytes + offset, *shared = mapping->bytes + offset;
    memcpy(to_device ? bounced : shared, to_device ? shared : bounced, access->size);
}

/* An output with gaps is copied in too, so that the gaps come back as they were. */
void job_fill_bounce_buffers(const struct job_task *task) {
    for (uint32_t i = 0; task->bounce_bytes && i < task->job.access_count; i++) {
        if (is_bounced(&task->job.accesses[i]) && !task->job.accesses[i].replaces)
            bounce(&task->job.accesses[i], true);
    }
}

static void on_copied(uv_work_t *work, int status) {
    (void)status;
    struct task *task = work->data;
    task->in_thread = false;
}

void job_start_copy(struct job_task *task, uint64_t bytes, uv_work_cb copy) {
    bytes += task->bounce_bytes;
    task->base.in_thread = bytes >= TASK_LARGE_COPY;
    if (task->base.in_thread)
        uv_queue_work(task->base.client->server->loop, &task->base.work, copy, on_copied);
    else if (bytes)
        copy(&task->base.work);
}

enum progress job_await_copy(struct job_task *task) {
    return task->base.in_thread ? PROGRESS_WAITING : PROGRESS_DONE;
}

void job_set_cost(struct job_task *task, uint64_t bytes, uint64_t host_bytes) {
    const struct pacing *pacing = task->base.client->server->device.scheduler.pacing;
    task->job.cost = LEAST_COST + bytes + host_bytes * pacing->host_cost;
}

static void empty_bounce_buffers(uv_work_t *work) {
    const struct job_task *task = work->data;
    for (uint32_t i = 0; i < task->done_accesses; i++) {
        if (is_bounced(&task->job.accesses[i]) && task->job.accesses[i].writes)
            bounce(&task->job.accesses[i], false);
    }
}

static void on_emptied(uv_work_t *work, int status) {
    (void)status;
    task_answer(work->data);
}

/* copy_back_and_answer() copies back what the steps that succeeded wrote to bounce buffers, and
 * answers. */
static void copy_back_and_answer(struct job_task *task) {
    uint64_t bytes = task->done_accesses ? task->bounce_bytes : 0;
    if (bytes >= TASK_LARGE_COPY) {
        uv_queue_work(task->base.client->server->loop, &task->base.work, empty_bounce_buffers,
                      on_emptied);
        return;
    }
    if (bytes)
        empty_bounce_buffers(&task->base.work);
    task_answer(&task->base);
}

void job_enqueue(struct task *base) {
    struct client *client = base->client;
    if (base->failed) {
        copy_back_and_answer(job_task_of(base));
        return;
    }
    if (base->state != TASK_BEGUN)
        base->state = TASK_READY;
    batcher_add(&client->server->device.scheduler.batcher, &client->ready, &job_task_of(base)->job);
}

void job_withdraw(struct job_task *task) {
    if (task->job.is_waiting &&
        batcher_withdraw(&task->base.client->server->device.scheduler.batcher, &task->job))
        task_answer(&task->base);
}

bool job_on_submit(void *server, const struct batch *batch, uint64_t now) {
    struct histogram *totals = ((struct server *)server)->counters.totals;
    bool wants_timing = false;
    for (uint32_t i = 0; i < batch->count; i++) {
        struct task *task = &CONTAINER_OF(batch->jobs[i], struct job_task, job)->base;
        if (task->state != TASK_BEGUN)
            histogram_add(&totals[MEASURE_QUEUE_NS], now - task->arrived_at);
        task->state = TASK_BEGUN;
        wants_timing |= task->request.stats;
    }
    histogram_add(&totals[MEASURE_BATCH_JOBS], batch_resumes(batch) ? 0 : batch->count);
    return wants_timing;
}

void job_end(struct server *server, struct job_task *task, uint64_t now) {
    histogram_add(&server->counters.totals[MEASURE_LATENCY_NS],
                  now - MIN(task->base.arrived_at, now));
    copy_back_and_answer(task);
}

void job_on_end(void *server, const struct batch *batch, const struct batch_outcome *outcome) {
    for (uint32_t i = 0; i < batch->count; i++) {
        struct job_task *task = CONTAINER_OF(batch->jobs[i], struct job_task, job);
        if (outcome->error) {
            task_fail(&task->base, outcome->error);
            continue;
        }
        if (task->base.withdrawal) {
            task_answer(&task->base);
            continue;
        }
        task->done_accesses = task->job.access_count;
        if (!task->on_ran || task->on_ran(task, outcome->statuses[i], batch, outcome))
            job_end(server, task, outcome->ended_at);
    }
}

void job_release(struct task *base) {
    struct job_task *task = job_task_of(base);
    while (task->job.access_count)
        buffer_end_access(&task->job.accesses[--task->job.access_count]);
    quota_refund_device(base->client, &task->charge, task->charge.device_bytes);
    allocator_unclaim(&task->device_memory);
}

void job_finish(struct task *base) {
    struct job_task *task = job_task_of(base);
    allocator_unclaim(&task->inline_memory);
    quota_refund_inline_memory(base->client, &task->charge);
}

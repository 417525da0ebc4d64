#include "daemon/server/commands/scratch.h"

/* A client's next job waits once its earlier ones have this much scratch in spill memory. */
#define AMPLE_SPILL_BYTES (UINT64_C(64) << 20)

static struct spill_memory *spill_memory_of(const struct job_task *task) {
    return &task->base.client->server->device.spill;
}

void scratch_end_search(struct job_task *task, struct scratch_search *search) {
    if (search->spill.claims)
        spill_end(spill_memory_of(task), &search->spill);
}

static bool may_spill(const struct job_task *task, enum progress on_device) {
    return on_device == PROGRESS_FAILED && task->base.error.status == VKM_NO_MEMORY &&
           spill_is_allowed(spill_memory_of(task));
}

static void start_spilling(struct job_task *task, struct scratch_search *search,
                           struct claim *claim) {
    struct client *client = task->base.client;
    bool cannot_wait = claim->holds_region || client->buffers.temporary_bytes;
    allocator_unclaim(claim);
    *claim = (struct claim){.size = claim->size, .spills = true};
    search->spill = (struct spill){.account = &client->user->buffers.spill,
                                   .claims = claim,
                                   .count = 1,
                                   .cannot_wait = cannot_wait};
}

static enum progress go_on_spilling(struct job_task *task, struct scratch_search *search) {
    enum progress progress = spill_claim(spill_memory_of(task), &search->spill,
                                         &task->base.in_thread, &task->base.error);
    if (progress == PROGRESS_DONE)
        scratch_end_search(task, search);
    return progress;
}

/* take_spilled_scratch() takes any spill memory that `reserve` left for the job's scratch. */
static bool take_spilled_scratch(struct job_task *task) {
    for (uint32_t i = 0; i < task->job.access_count; i++) {
        struct buffer *buffer = task->job.accesses[i].buffer;
        if (region_is_spilled(&buffer->scratch) &&
            buffer->scratch.slab->slot_size >= task->device_memory.size) {
            task->device_memory.region = buffer_take_scratch(buffer);
            return true;
        }
    }
    return false;
}

/* If the scratch would fit once the client had freed other jobs' temporary buffers, the client does
 * better to free those and ask again. It cannot free the ones that this job uses. */
static bool is_better_repeated(const struct job_task *task) {
    const struct client *client = task->base.client;
    for (uint32_t i = 0; i < task->job.access_count; i++) {
        if (task->job.accesses[i].buffer->temporary)
            return false;
    }
    return client->buffers.temporary_bytes &&
           claim_bytes(&task->device_memory) <= quota_device_capacity(client);
}

static bool has_spilled_enough(const struct client *client) {
    uint64_t bytes = 0;
    TAILQ_EACH(other, &client->tasks, link) {
        if (other->request.command == COMMAND_RUN &&
            region_is_spilled(&job_task_of(other)->device_memory.region))
            bytes += job_task_of(other)->device_memory.size;
    }
    return bytes >= AMPLE_SPILL_BYTES;
}

enum progress scratch_claim(struct job_task *task, struct scratch_search *search) {
    struct claim *claim = &task->device_memory;
    if (!claim->size)
        return PROGRESS_DONE;
    if (!claim->spills) {
        if (take_spilled_scratch(task))
            return PROGRESS_DONE;
        enum progress progress = job_get_device_memory(task);
        if (!may_spill(task, progress) || is_better_repeated(task))
            return progress;
        quota_refund_device(task->base.client, &task->charge, task->charge.device_bytes);
        start_spilling(task, search, claim);
    }
    if (search->spill.state == SPILL_NEW && has_spilled_enough(task->base.client))
        return PROGRESS_WAITING;
    return go_on_spilling(task, search);
}

void scratch_release_extra(struct job_task *task, struct scratch_search *search,
                           struct claim *extra) {
    allocator_unclaim(extra);
    quota_refund_device(task->base.client, &task->charge, search->charged);
    search->charged = 0;
}

static enum progress claim_extra_on_device(struct job_task *task, struct scratch_search *search,
                                           struct claim *extra) {
    if (!search->charged &&
        !quota_charge_extra(task->base.client, &task->charge, extra->size, &task->base.error))
        return PROGRESS_FAILED;
    search->charged = extra->size;
    return job_claim(task, GPU_MEMORY_DEVICE, extra);
}

enum progress scratch_claim_extra(struct job_task *task, struct scratch_search *search,
                                  struct claim *extra) {
    if (!extra->size)
        return PROGRESS_DONE;
    if (!extra->spills) {
        enum progress progress = claim_extra_on_device(task, search, extra);
        if (!may_spill(task, progress))
            return progress;
        scratch_release_extra(task, search, extra);
        start_spilling(task, search, extra);
    }
    return go_on_spilling(task, search);
}

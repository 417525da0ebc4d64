#include "daemon/server/commands/allocate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/server/job.h"

struct allocation_task {
    struct job_task job_task;
    uint64_t first_handle; /* The new buffers have consecutive handles. */
    uint32_t buffer_count;

    /* Only `reserve` uses these, until its buffers exist. */
    struct claim *claims; /* one for each buffer, and then one for any scratch */
    uint32_t claim_count, granted_count;
    uint64_t total;   /* the bytes of all the claims */
    uint64_t granted; /* the bytes that the granted claims add to the allocator's `temporary` */
};

static struct allocation_task *allocation_of(const struct job_task *task) {
    return (struct allocation_task *)task;
}

/* add_buffer() makes a buffer of a granted claim, and adds the command that zeroes it to the job.
 */
static struct buffer *add_buffer(struct job_task *task, struct claim *claim) {
    struct allocation_task *allocation = allocation_of(task);
    uint64_t handle = buffers_new_handle(&task->base.client->buffers);
    struct buffer *buffer = job_add_buffer(task, handle, claim);
    if (!buffer)
        return NULL;
    if (allocation->buffer_count++ == 0)
        allocation->first_handle = handle;
    task->job.accesses[task->job.access_count++] =
        buffer_begin_access(buffer, 0, buffer->size, true);
    if (buffer->size)
        task->commands[task->job.work.count++] =
            (struct gpu_command){.kind = GPU_ZERO,
                                 .to = buffer->region.place,
                                 .size = roundup(buffer->size, GPU_ALIGNMENT)};
    return buffer;
}

static enum progress set_cost(struct job_task *task) {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < task->job.work.count; i++)
        bytes += task->commands[i].size;
    job_set_cost(task, bytes, 0);
    return PROGRESS_DONE;
}

static size_t buffers_asked_for(const struct request *request) {
    return MAX(request->size_count, 1);
}

static size_t allocation_array_bytes(const struct program *program) {
    return job_array_bytes(buffers_asked_for(&program->request),
                           buffers_asked_for(&program->request));
}

/* end_reservation() gives back whatever the claims of a `reserve` still hold, and its turn. */
static void end_reservation(struct job_task *task) {
    struct allocation_task *allocation = allocation_of(task);
    struct allocator *allocator = job_allocator(task, GPU_MEMORY_DEVICE);
    struct server *server = task->base.client->server;
    allocator->temporary -= allocation->granted;
    for (uint32_t i = 0; i < allocation->claim_count; i++)
        allocator_unclaim(allocator, &allocation->claims[i]);
    free(allocation->claims);
    allocation->claims = NULL;
    if (server->reserving == &task->base)
        server->reserving = NULL;
}

static void release_allocation(struct task *base) {
    struct allocation_task *allocation = allocation_of(job_task_of(base));
    if (allocation->claims)
        end_reservation(&allocation->job_task);
    job_release(base);
    /* The client never learns the handles of a request that failed. */
    for (uint32_t i = 0; base->failed && i < allocation->buffer_count; i++)
        buffers_remove(&base->client->buffers, allocation->first_handle + i, UNREAD_ERROR);
}

static enum progress add_ordinary_buffer(struct job_task *task) {
    return done_if(add_buffer(task, &task->device_memory));
}

static enum progress list_claims(struct job_task *task) {
    const struct request *request = &task->base.request;
    struct allocation_task *allocation = allocation_of(task);
    uint32_t count = request->size_count + (request->size != 0);
    allocation->claims = calloc(count, sizeof *allocation->claims);
    if (!allocation->claims)
        return PROGRESS_FAIL(&task->base.error, VKM_NO_MEMORY,
                             "no host memory for the reservation");
    allocation->claim_count = count;
    uint64_t limit = job_allocator(task, GPU_MEMORY_DEVICE)->pool.limit;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t size = i < request->size_count ? request->sizes[i] : request->size;
        allocation->claims[i] = (struct claim){.size = size, .is_temporary_buffer = true};
        allocation->total += size > limit ? MIN(size, PROTO_MAX_SPAN_BYTES) : pool_slot_size(size);
    }
    if (allocation->total <= limit)
        return PROGRESS_DONE;
    return PROGRESS_FAIL(&task->base.error, VKM_NO_MEMORY,
                         "the device's memory has no room for %" PRIu64
                         " bytes of arrays and scratch: the daemon may use %" PRIu64,
                         allocation->total, limit);
}

static enum progress charge_claims(struct job_task *task) {
    return quota_charge_device(task->base.client, &task->charge, allocation_of(task)->total, false,
                               &task->base.error);
}

static enum progress take_turn(struct job_task *task) {
    struct client *client = task->base.client;
    /* The task that has the turn, or any other, may be waiting for this client's buffers. */
    if (client->buffers.temporary_bytes && (job_allocator(task, GPU_MEMORY_DEVICE)->starved ||
                                            !TAILQ_EMPTY(&client->user->device_waiters)))
        return PROGRESS_FAIL(&task->base.error, VKM_NO_MEMORY,
                             "other jobs are waiting for device memory, and this connection holds "
                             "reserved buffers; free those first");
    if (client->server->reserving)
        return PROGRESS_WAITING;
    client->server->reserving = &task->base;
    return PROGRESS_DONE;
}

static enum progress claim_all(struct job_task *task) {
    struct allocation_task *allocation = allocation_of(task);
    for (; allocation->granted_count < allocation->claim_count; allocation->granted_count++) {
        struct claim *claim = &allocation->claims[allocation->granted_count];
        claim->held_by_request = allocation->granted;
        claim->blocks_temporaries = task->base.client->buffers.temporary_bytes != 0;
        enum progress progress = job_claim(task, GPU_MEMORY_DEVICE, claim);
        if (progress != PROGRESS_DONE)
            return progress;
        allocation->granted += claim->region.slab->slot_size;
        job_allocator(task, GPU_MEMORY_DEVICE)->temporary += claim->region.slab->slot_size;
    }
    return PROGRESS_DONE;
}

/* The first buffer takes over the reserved scratch, so the later buffers get none. */
static enum progress add_temporary_buffers(struct job_task *task) {
    const struct request *request = &task->base.request;
    struct claim *claims = allocation_of(task)->claims;
    struct claim none = {0}, *scratch = request->size ? &claims[request->size_count] : &none;
    for (uint32_t i = 0; i < request->size_count; i++) {
        struct buffer *buffer = add_buffer(task, &claims[i]);
        if (!buffer)
            return PROGRESS_FAILED;
        buffer_make_temporary(buffer, &task->base.client->buffers, scratch);
    }
    end_reservation(task);
    return PROGRESS_DONE;
}

static void init_allocation(struct task *base) {
    static const job_stage alloc[] = {job_get_device_memory, add_ordinary_buffer, set_cost, NULL};
    static const job_stage reserve[] = {list_claims,           charge_claims, take_turn, claim_all,
                                        add_temporary_buffers, set_cost,      NULL};
    struct job_task *task = job_task_of(base);
    bool is_alloc = base->request.command == COMMAND_ALLOC;
    job_init(task, buffers_asked_for(&base->request), is_alloc ? alloc : reserve);
    if (is_alloc)
        task->device_memory =
            (struct claim){.size = base->request.size, .is_ordinary_buffer = true};
}

static void pack_handles(msgpack_packer *packer, const struct task *task) {
    const struct allocation_task *allocation = allocation_of(job_task_of(task));
    reply_pack_ok(packer, task->request.id, 1);
    if (task->request.command == COMMAND_ALLOC)
        pack_string(packer, "buffer");
    else
        pack_key_array(packer, "buffers", allocation->buffer_count);
    for (uint32_t i = 0; i < allocation->buffer_count; i++)
        msgpack_pack_uint64(packer, allocation->first_handle + i);
}

const struct handler allocate_handler = {.size = sizeof(struct allocation_task),
                                         .array_bytes = allocation_array_bytes,
                                         .init = init_allocation,
                                         .perform = job_prepare,
                                         .enqueue = job_enqueue,
                                         .before_reply = release_allocation,
                                         .pack_reply = pack_handles};

/* Freeing a handle that the client chose always succeeds. Such a buffer ends with a job that fails,
 * which the client may not know of yet. */
static enum progress perform_free(struct task *task) {
    return done_if(buffers_remove(&task->client->buffers, task->request.buffer, &task->error) ||
                   task->request.buffer - 1 < PROTO_MAX_CHOSEN_HANDLE);
}

const struct handler free_handler = {.perform = perform_free};

#include "daemon/server/commands/allocate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/server/job.h"

/* A `reserve` waits for these in order. One that is all spilled needs only the first. */
enum wait { FOR_SPILL_MEMORY, FOR_QUOTA, FOR_TURN, FOR_DEVICE_MEMORY, FOR_NOTHING };

struct allocation_task {
    struct job_task job_task;
    uint64_t first_handle; /* The new buffers have consecutive handles. */
    uint32_t buffer_count;

    /* Only `reserve` uses these, until its buffers exist. */
    struct claim *claims; /* one for any scratch, and then one for each buffer */
    uint32_t claim_count, granted_count;
    uint64_t total;   /* the bytes of the claims that do not spill */
    uint64_t granted; /* the bytes that the granted claims add to the allocator's `temporary` */
    struct spill spill;
    enum wait wait;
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
                                 .bytes = buffer->size,
                                 .host_bytes = buffer_is_on_host(buffer) ? buffer->size : 0,
                                 .to = buffer->region.place,
                                 .size = roundup(buffer->size, GPU_ALIGNMENT)};
    return buffer;
}

static enum progress set_cost(struct job_task *task) {
    uint64_t bytes = 0, host_bytes = 0;
    for (uint32_t i = 0; i < task->job.work.count; i++) {
        const struct gpu_command *command = &task->commands[i];
        bytes += command->size;
        host_bytes += command->host_bytes;
    }
    job_set_cost(task, bytes, host_bytes);
    return PROGRESS_DONE;
}

static size_t buffers_asked_for(const struct request *request) {
    return MAX(request->size_count, 1);
}

static size_t allocation_array_bytes(const struct program *program) {
    return job_array_bytes(buffers_asked_for(&program->request),
                           buffers_asked_for(&program->request));
}

/* give_back() gives back whatever the claims of a `reserve` still hold, and its turn. */
static void give_back(struct job_task *task) {
    struct allocation_task *allocation = allocation_of(task);
    struct allocator *allocator = job_allocator(task, GPU_MEMORY_DEVICE);
    struct server *server = task->base.client->server;
    allocator->temporary -= allocation->granted;
    allocation->granted = allocation->granted_count = 0;
    spill_end(&server->device.spill, &allocation->spill);
    for (uint32_t i = 0; i < allocation->claim_count; i++)
        allocator_unclaim(&allocation->claims[i]);
    if (server->reserving == &task->base)
        server->reserving = NULL;
}

static void end_reservation(struct job_task *task) {
    give_back(task);
    free(allocation_of(task)->claims);
    allocation_of(task)->claims = NULL;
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

/* divide() gives the device each claim that still fits in `capacity`, and spills the others. The
 * scratch comes first, since kernels use that most. */
static void divide(struct job_task *task, uint64_t capacity) {
    struct allocation_task *allocation = allocation_of(task);
    struct client *client = task->base.client;
    const struct device *device = &client->server->device;
    uint64_t largest = gpu_info(device->gpu)->largest_block;
    allocation->total = 0;
    for (uint32_t i = 0; i < allocation->claim_count; i++) {
        struct claim *claim = &allocation->claims[i];
        uint64_t size = claim_bytes(claim);
        bool spills = spill_is_allowed(&device->spill) &&
                      (size > largest || allocation->total + size > capacity);
        *claim = (struct claim){.size = claim->size, .is_temporary_buffer = true, .spills = spills};
        allocation->total += spills ? 0 : size;
    }
    allocation->spill =
        (struct spill){.account = &client->user->buffers.spill,
                       .claims = allocation->claims,
                       .count = allocation->claim_count,
                       .headroom = MIN(task->base.request.fetched_bytes, PROTO_MAX_SPAN_BYTES),
                       .cannot_wait = client->buffers.temporary_bytes != 0,
                       .gives_way = client->buffers.temporary_bytes != 0};
    allocation->wait = FOR_SPILL_MEMORY;
}

static enum progress list_claims(struct job_task *task) {
    const struct request *request = &task->base.request;
    struct allocation_task *allocation = allocation_of(task);
    uint64_t capacity = quota_device_capacity(task->base.client);
    if (request->new_bytes > capacity)
        return PROGRESS_FAIL(&task->base.error, VKM_NO_MEMORY,
                             "the device's memory has no room for %" PRIu64
                             " bytes of resident results: other buffers and the daemon's limits "
                             "leave %" PRIu64
                             "; free some buffers, raise the limits, or split the arrays",
                             request->new_bytes, capacity);
    uint32_t first = request->size != 0;
    allocation->claims = calloc(first + request->size_count, sizeof *allocation->claims);
    if (!allocation->claims)
        return PROGRESS_FAIL(&task->base.error, VKM_NO_MEMORY,
                             "no host memory for the reservation");
    allocation->claim_count = first + request->size_count;
    for (uint32_t i = 0; i < allocation->claim_count; i++)
        allocation->claims[i].size = i < first ? request->size : request->sizes[i - first];
    divide(task, capacity - request->new_bytes);
    uint64_t limit = job_allocator(task, GPU_MEMORY_DEVICE)->pool.limit;
    if (allocation->total <= limit)
        return PROGRESS_DONE;
    return PROGRESS_FAIL(&task->base.error, VKM_NO_MEMORY,
                         "the device's memory has no room for %" PRIu64
                         " bytes of arrays and scratch: the daemon may use %" PRIu64,
                         allocation->total, limit);
}

static enum progress claim_spilled(struct job_task *task) {
    return spill_claim(&task->base.client->server->device.spill, &allocation_of(task)->spill,
                       &task->base.in_thread, &task->base.error);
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
        if (claim->spills)
            continue;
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

/* The device may prove to have less than the limits allow: other programs hold some of its memory,
 * or buffers took it meanwhile. spill_more() then starts again with no more than the device gave.
 * A client that holds temporary buffers is refused instead, since freeing those may be enough. */
static bool spill_more(struct job_task *task) {
    struct allocation_task *allocation = allocation_of(task);
    struct client *client = task->base.client;
    if (allocation->wait == FOR_SPILL_MEMORY || task->base.error.status != VKM_NO_MEMORY ||
        client->buffers.temporary_bytes || !spill_is_allowed(&client->server->device.spill))
        return false;
    uint64_t capacity = MIN(allocation->granted, allocation->total - 1);
    give_back(task);
    quota_refund_device(client, &task->charge, task->charge.device_bytes);
    divide(task, capacity - MIN(task->base.request.new_bytes, capacity));
    return true;
}

static enum progress claim_everything(struct job_task *task) {
    static const job_stage waits[] = {[FOR_SPILL_MEMORY] = claim_spilled,
                                      [FOR_QUOTA] = charge_claims,
                                      [FOR_TURN] = take_turn,
                                      [FOR_DEVICE_MEMORY] = claim_all};
    struct allocation_task *allocation = allocation_of(task);
    while (allocation->wait != FOR_NOTHING) {
        enum progress progress = waits[allocation->wait](task);
        if (progress == PROGRESS_DONE)
            allocation->wait = allocation->total ? allocation->wait + 1 : FOR_NOTHING;
        else if (progress == PROGRESS_WAITING || !spill_more(task))
            return progress;
    }
    return PROGRESS_DONE;
}

/* The first buffer takes over the reserved scratch, so the later buffers get none. */
static enum progress add_temporary_buffers(struct job_task *task) {
    const struct request *request = &task->base.request;
    struct claim *claims = allocation_of(task)->claims;
    struct claim none = {0}, *scratch = request->size ? claims++ : &none;
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < request->size_count; i++)
        bytes += claims[i].size;
    for (uint32_t i = 0; i < request->size_count; i++) {
        struct buffer *buffer = add_buffer(task, &claims[i]);
        if (!buffer)
            return PROGRESS_FAILED;
        buffer_make_temporary(buffer, &task->base.client->buffers, scratch, bytes);
    }
    end_reservation(task);
    return PROGRESS_DONE;
}

static void init_allocation(struct task *base) {
    static const job_stage alloc[] = {job_get_device_memory, add_ordinary_buffer, set_cost, NULL};
    static const job_stage reserve[] = {list_claims, claim_everything, add_temporary_buffers,
                                        set_cost, NULL};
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

/* `reserve`: all the device memory that one job needs, for arrays that pass through it.
 *
 * Such a job takes several requests, to upload, to run and to download. If each of its arrays and
 * its scratch were claimed apart, several jobs could fill the memory with none able to run. So they
 * are claimed together, by one request at a time, and others wait for them to be freed. That cannot
 * deadlock, because a connection that holds temporary buffers never waits for any. */
#include "daemon/core/task.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* Nothing waits for a client that leaves its temporary buffers unused for this long, nor for one
 * buffer that is older than a few of the longest jobs. */
#define IDLE_MS 10000
#define AGE_IN_HANG_TIMEOUTS 4
#define TICK_MS 1000

struct reservation {
    uint32_t count, claimed; /* of the claims: one for each buffer, and then any for the scratch */
    uint64_t held;           /* in memory.temporary, by those that are claimed */
    struct claim claims[];
};

static struct memory *memory_of(const struct task *task) {
    return &task->client->core->memory[GPU_MEMORY_DEVICE];
}

static void on_tick(uv_timer_t *timer) {
    struct server *core = timer->data;
    struct buffer *first = LIST_FIRST(&core->registry.temporaries);
    uint64_t now = uv_now(timer->loop);
    for (struct buffer *buffer = first; buffer; buffer = LIST_NEXT(buffer, temporary_link)) {
        if (buffer->uses)
            buffer->reserver->temporaries_used_ms = now;
    }
    for (struct buffer *buffer = first, *next; buffer; buffer = next) {
        next = LIST_NEXT(buffer, temporary_link);
        uint64_t age_ms = (uint64_t)++buffer->age_seconds * TICK_MS;
        if (now - buffer->reserver->temporaries_used_ms >= IDLE_MS ||
            age_ms >= AGE_IN_HANG_TIMEOUTS * MAX(core->settings.hang_ms, IDLE_MS))
            buffer_make_lasting(buffer);
    }
    if (LIST_EMPTY(&core->registry.temporaries))
        uv_timer_stop(timer);
}

enum progress reserve_begin(struct task *task) {
    const struct request *request = &task->request;
    uint32_t count = request->size_count + (request->size != 0);
    struct reservation *reservation = task->reservation =
        calloc(1, sizeof *reservation + count * sizeof(struct claim));
    if (!reservation)
        return PROGRESS_FAIL(&task->error, VKM_NO_MEMORY, "no host memory for the reservation");
    reservation->count = count;
    uint64_t *total = &task->claims[GPU_MEMORY_DEVICE].size, limit = memory_of(task)->pool.limit;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t size = i < request->size_count ? request->sizes[i] : request->size;
        reservation->claims[i] = (struct claim){.size = size, .is_temporary = true};
        *total += size > limit ? MIN(size, PROTO_MAX_SPAN_BYTES) : pool_slot_size(size);
    }
    if (*total <= limit)
        return PROGRESS_DONE;
    return PROGRESS_FAIL(&task->error, VKM_NO_MEMORY,
                         "the device's memory has no room for %" PRIu64
                         " bytes of arrays and scratch: the daemon may use %" PRIu64,
                         *total, limit);
}

enum progress reserve_take_turn(struct task *task) {
    struct client *client = task->client;
    struct server *core = client->core;
    /* The task that has the turn, or any other, may be waiting for this client's buffers. */
    if (client->buffers.temporary_bytes &&
        (memory_of(task)->starved || !TAILQ_EMPTY(&client->user->device_line)))
        return PROGRESS_FAIL(&task->error, VKM_NO_MEMORY,
                             "other jobs are waiting for device memory, and this connection holds "
                             "reserved buffers; free those first");
    if (core->reserving)
        return PROGRESS_WAITING;
    core->reserving = task;
    return PROGRESS_DONE;
}

enum progress reserve_claim(struct task *task) {
    struct reservation *reservation = task->reservation;
    struct memory *memory = memory_of(task);
    for (; reservation->claimed < reservation->count; reservation->claimed++) {
        struct claim *claim = &reservation->claims[reservation->claimed];
        claim->beside = reservation->held;
        claim->blocks_temporaries = task->client->buffers.temporary_bytes != 0;
        enum progress progress = memory_claim(memory, claim, &task->error);
        if (progress != PROGRESS_DONE)
            return progress;
        reservation->held += claim->region.slab->slot_size;
        memory->temporary += claim->region.slab->slot_size;
    }
    return PROGRESS_DONE;
}

bool reserve_is_with_a_thread(const struct task *task) {
    const struct reservation *reservation = task->reservation;
    return reservation && reservation->claimed < reservation->count &&
           reservation->claims[reservation->claimed].growing;
}

void reserve_end(struct task *task) {
    struct reservation *reservation = task->reservation;
    struct server *core = task->client->core;
    memory_of(task)->temporary -= reservation->held;
    for (uint32_t i = 0; i < reservation->count; i++)
        memory_unclaim(memory_of(task), &reservation->claims[i]);
    free(reservation);
    task->reservation = NULL;
    if (core->reserving == task)
        core->reserving = NULL;
}

struct buffer *reserve_add_buffer(struct task *task, struct claim *claim) {
    struct server *core = task->client->core;
    uint64_t handle = ++core->last_handle;
    quota_refund(task, task->scratch_bytes); /* The buffer counts for itself. */
    struct buffer *buffer = buffers_add(&task->client->buffers, handle,
                                        &core->memory[GPU_MEMORY_DEVICE], claim, &task->error);
    if (!buffer)
        return NULL;
    if (task->new_buffers++ == 0)
        task->request.buffer = handle;
    task->uses[task->job.use_count++] = buffer_use(buffer, 0, buffer->size, true);
    return buffer;
}

enum progress reserve_add_buffers(struct task *task) {
    struct server *core = task->client->core;
    struct claim *claims = task->reservation->claims;
    struct claim none = {0},
                 *scratch = task->request.size ? &claims[task->request.size_count] : &none;
    for (uint32_t i = 0; i < task->request.size_count; i++) {
        struct buffer *buffer = reserve_add_buffer(task, &claims[i]);
        if (!buffer)
            return PROGRESS_FAILED;
        buffer_make_temporary(buffer, &task->client->buffers, scratch);
    }
    reserve_end(task);
    if (!uv_is_active((uv_handle_t *)&core->ageing))
        uv_timer_start(&core->ageing, on_tick, TICK_MS, TICK_MS);
    return PROGRESS_DONE;
}

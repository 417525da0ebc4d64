/* What the commands that give the device a job have in common: run, alloc, reserve, write, read and
 * transfer. Such a task is prepared in stages while it is first in its inbox. Its job then waits
 * for a batch, and the task is answered when the batch ends. */
#pragma once

#include "daemon/server/quota.h"
#include "daemon/server/task.h"

struct job_task;
/* A stage that waits is called again on a later turn. One that fails sets the task's error. */
typedef enum progress (*job_stage)(struct job_task *task);

/* The three arrays of a job's task lie after the command's struct. */
struct job_task {
    struct task base;
    struct job job;
    const job_stage *stage; /* the next stage, in a list that ends with NULL */
    /* If this is set, it is called when the job's batch ends. It returns false if the task has gone
     * back to its inbox for another phase. */
    bool (*on_ran)(struct job_task *task, uint32_t status_word, const struct batch *batch,
                   const struct batch_outcome *outcome);
    struct location *locations;
    struct gpu_command *commands;
    uint64_t resets;       /* how often the device had been reset when the request came */
    uint64_t bounce_bytes; /* the bytes of the job's accesses that go through a bounce buffer */
    uint64_t result_bytes; /* the bytes of the new buffers for the job's outputs */
    uint32_t operand_count;
    uint32_t done_accesses; /* how many accesses belong to steps that have succeeded */
    struct charge charge;
    struct claim device_memory; /* scratch, or the memory of a new buffer */
    struct claim inline_memory; /* host memory for the data in the request and the reply */
};

static inline struct job_task *job_task_of(const struct task *task) {
    return (struct job_task *)task;
}

static inline struct allocator *job_allocator(const struct job_task *task, enum gpu_memory kind) {
    return &task->base.client->server->device.allocators[kind];
}

/* job_inline_memory() returns the job's inline memory, or NULL if it has none. */
static inline char *job_inline_memory(const struct job_task *task) {
    const struct gpu_place *place = &task->inline_memory.region.place;
    return place->block ? place->block->bytes + place->offset : NULL;
}

/* A job has a location and at most one access for each operand. */
size_t job_array_bytes(size_t operands, size_t commands);
void job_init(struct job_task *task, size_t operands, const job_stage *stages);

/* These serve as a handler's perform(), enqueue(), before_reply() and after_reply(). */
enum progress job_prepare(struct task *base);
void job_enqueue(struct task *base);
void job_release(struct task *base);
void job_finish(struct task *base);

/* These are stages that commands share. The first two charge and claim `device_memory` and
 * `inline_memory`, whose sizes an earlier stage has set. A job gets its inline memory last, so
 * whoever holds some is sure to give it back. A client can thus always fill and empty the temporary
 * buffers that other jobs wait for. */
enum progress job_get_device_memory(struct job_task *task);
enum progress job_get_inline_memory(struct job_task *task);
enum progress job_await_bounce_buffers(struct job_task *task);
enum progress job_await_copy(struct job_task *task);

/* job_claim() passes one of the task's claims to the allocator of that kind. */
enum progress job_claim(struct job_task *task, enum gpu_memory kind, struct claim *claim);
/* job_add_buffer() turns a granted claim into a buffer of the client's, which the quotas then count
 * in place of the job's charge. */
struct buffer *job_add_buffer(struct job_task *task, uint64_t handle, struct claim *claim);
/* job_access() looks up the location's buffer, checks the range, and adds the job's access to it.
 */
struct access *job_access(struct job_task *task, struct location *location, uint64_t size,
                          bool writes);
/* job_start_copy() runs `copy`, on a thread if it moves enough bytes. `copy` fills the inline
 * memory with `bytes` of data, and calls job_fill_bounce_buffers(). */
void job_start_copy(struct job_task *task, uint64_t bytes, uv_work_cb copy);
void job_fill_bounce_buffers(const struct job_task *task);
/* job_set_cost() sets the cost of a job that moves `bytes`, with `host_bytes` in host memory. */
void job_set_cost(struct job_task *task, uint64_t bytes, uint64_t host_bytes);

/* job_withdraw() submits no more of a job whose task has its `withdrawal` set. The task is answered
 * at once, or when what has been submitted ends. */
void job_withdraw(struct job_task *task);

/* job_end() answers a job that has run, once its `done_accesses` is set. */
void job_end(struct server *server, struct job_task *task, uint64_t now);

/* These are the server's batch_listener. */
bool job_on_submit(void *server, const struct batch *batch, uint64_t now);
void job_on_end(void *server, const struct batch *batch, const struct batch_outcome *outcome);

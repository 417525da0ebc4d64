/* A task: one request, from its arrival to its reply. */
#ifndef CORE_TASK_H
#define CORE_TASK_H

#include "daemon/core/state.h"
#include "daemon/ops/plan.h"
#include "proto/reply.h"

/* A copy of this size takes about as long as handing it to a thread and back. */
#define TASK_LARGE_COPY (UINT64_C(256) << 10)

#define STEP_OPERANDS (OPERATION_MAX_INPUTS + OPERATION_MAX_OUTPUTS)

/* Where an operand's bytes are: in a buffer, or else in the task's staging memory. */
struct binding {
    struct buffer *buffer;
    uint64_t offset;
};

struct planned_step {
    struct plan plan;
    struct binding bindings[STEP_OPERANDS]; /* the inputs, then the outputs */
};

struct task {
    struct job job; /* first, for task_of() */
    TAILQ_ENTRY(task) link, waiting_link;
    struct client *client;
    struct exchange *exchange;
    STAILQ_HEAD(, exchange) repeats; /* the same id again, to be answered after this */
    struct request request;
    struct error error;
    bool failed;
    uint64_t bytes; /* charged to the client */

    /* Of a request for the device. */
    unsigned stage;
    struct planned_step *steps;
    struct binding target; /* of `alloc`, `read` and `write` */
    struct use *uses;
    struct gpu_command *commands;
    struct claim claims[GPU_MEMORY_KINDS]; /* scratch or a new buffer, and staging */
    struct reply_stats stats;
    void *reply;
    bool copying; /* a thread is using the task */
    uv_work_t work;
};

static inline struct task *task_of(struct job *job) {
    return (struct task *)job;
}

/* Operand i of STEP_OPERANDS. */
static inline struct operand *step_operand(struct step *step, int i) {
    return i < OPERATION_MAX_INPUTS ? &step->inputs[i] : &step->outputs[i - OPERATION_MAX_INPUTS];
}

static inline char *task_staging(const struct task *task) {
    const struct gpu_place *place = &task->claims[GPU_MEMORY_HOST].region.place;
    return place->block ? place->block->bytes + place->offset : NULL;
}

/* check.c: all that can be known of a request without its buffers. Gives the data in its reply. */
bool task_check(struct task *task, uint64_t *reply_bytes);
/* Plans a `run`, and starts to build its pipelines while it waits in the inbox. */
bool task_plan(struct task *task);
enum progress task_find_pipelines(struct task *task);
/* Says in the task's error which operand it is about, and returns false. */
bool task_blame_operand(struct task *task, uint32_t step, int operand);

/* prepare.c: turns the first task of an inbox into a job, with its buffers, pipelines and memory.
 */
enum progress task_prepare(struct task *task);

/* task.c: each ends a task that is in no queue, now or once its reply is written. */
void task_answer(struct task *task);
void task_fail(struct task *task, const struct error *error);
void task_ran(struct task *task, uint32_t status_word, const struct reply_stats *stats);
/* These answer a request that has no task. */
void exchange_refuse(struct exchange *exchange, uint64_t id, const struct error *error);
void exchange_refuse_duplicate(struct exchange *exchange, uint64_t id);

/* report.c */
void report_hello(msgpack_packer *packer, uint64_t id, const struct core *core);
void report_status(msgpack_packer *packer, uint64_t id, const struct core *core);

#endif

/* A task: one request, from its arrival to its reply. */
#ifndef CORE_TASK_H
#define CORE_TASK_H

#include "daemon/core/state.h"
#include "proto/reply.h"

/* A copy of this size takes about as long as handing it to a thread and back. */
#define TASK_LARGE_COPY (UINT64_C(256) << 10)

/* Where an operand's bytes are: in a buffer, or else in the task's staging memory, unless it is
 * only in its scratch. */
struct binding {
    uint64_t handle, offset;
    struct buffer *buffer; /* once the task is being prepared */
};

/* A request that is not a `run` has these two. */
enum { BINDING_TARGET, BINDING_SOURCE, PLAIN_BINDINGS };

/* What a chain needs from its second phase on. */
struct sequel {
    struct gpu_command *commands;
    struct claim extra; /* scratch for the phase's steps that outgrew their own */
    uint64_t charged;   /* for that */
    uint32_t neediest;  /* of those steps, which sets its size */
    bool refused;       /* the step after the phase */
    struct error refusal;
};

struct task {
    struct job job; /* first, for task_of() */
    TAILQ_ENTRY(task) link, waiting_link, line_link;
    struct task_list *line; /* of its user's, if it waits in one */
    enum { TASK_HELD, TASK_IN_INBOX, TASK_READY, TASK_BEGUN } state;
    bool failed;
    bool cancelled;        /* the answer to `cancel` */
    bool in_thread;        /* a thread is using the task */
    vkm_status withdrawal; /* VKM_CANCELLED or VKM_EXPIRED, if it is not to run */
    size_t size;           /* with its arrays */
    struct client *client;
    struct exchange *exchange;
    STAILQ_HEAD(, exchange) repeats; /* the same id again, to be answered after this */
    struct recipe *recipe;
    struct request request; /* the recipe's, as it was when this one came */
    uint64_t bytes;         /* charged to the client */
    uint64_t user_bytes;    /* those, and what the daemon has made of the request */
    uint64_t arrived_at;    /* exact only if it has stats or a deadline */
    uint64_t resets;        /* of the device, before it came */
    struct ranked deadline;
    const struct named *opened; /* the answer to `open`, which is packed at once */

    /* Of a request for the device. The arrays lie after the task. */
    unsigned stage;
    uint32_t done_uses;       /* those of the steps that have run and not failed */
    struct binding *bindings; /* STEP_OPERANDS for each step */
    struct use *uses;
    struct gpu_command *commands;
    uint32_t pipeline_count; /* of the commands, that have a pipeline in use */
    struct sequel *sequel;
    struct reservation *reservation; /* of `reserve`, until its buffers exist */
    uint32_t new_buffers;            /* that it has added, with handles from request.buffer on */
    uint64_t scratch_bytes, staging_bytes; /* charged against the quotas */
    uint64_t result_bytes;                 /* in the new buffers of its outputs */
    uint64_t twin_bytes;                   /* of its uses, in shared buffers that have a twin */
    struct mapping *mapping;               /* of `share`, until it is a buffer's */
    struct reply_stats stats;
    void *reply;
    struct claim claims[GPU_MEMORY_POOLS]; /* scratch or a new buffer, and staging */

    /* Not zeroed. */
    struct error error;
    uv_work_t work;
};

static inline struct task *task_of(struct job *job) {
    return (struct task *)job;
}

static inline char *task_staging(const struct task *task) {
    const struct gpu_place *place = &task->claims[GPU_MEMORY_HOST].region.place;
    return place->block ? place->block->bytes + place->offset : NULL;
}

/* The staging memory of a recipe that varies starts with a word for the length of each step. */
static inline uint64_t task_length_offset(uint32_t step) {
    return step * sizeof(uint64_t);
}

static inline bool task_has_more_phases(const struct task *task) {
    return task->recipe->phase.end < task->request.step_count;
}

size_t task_size(size_t operands, size_t commands);
/* Takes over a reference to the recipe, unless it fails for want of memory. */
struct task *task_create(struct client *client, struct exchange *exchange, struct recipe *recipe);
/* Runs `work` on a thread if it copies enough, and else at once; `in_thread` is set meanwhile. */
void task_work(struct task *task, uint64_t bytes, uv_work_cb work);

/* prepare.c: turns the first task of an inbox into a job, with its buffers, pipelines and memory.
 */
enum progress task_prepare(struct task *task);
/* Claims the device memory that the task has been charged for. */
enum progress task_claim_device(struct task *task);
/* commands.c: gives the commands of the task's phase their pipelines, and lets go of those. */
void task_take_pipelines(struct task *task);
void task_release_pipelines(struct task *task);
/* The last part of preparing. */
void task_write_commands(struct task *task);

/* phases.c: takes the lengths that a job found, or its fault, and returns how many of the request's
 * steps have now succeeded. */
uint32_t task_end_phase(struct task *task, uint32_t status_word);
/* Stages of preparing any phase but the first. */
enum progress task_plan_phase(struct task *task);
enum progress task_claim_extra(struct task *task);
void task_drop_sequel(struct task *task);

/* reserve.c: the stages of preparing a `reserve`, in order. */
enum progress reserve_begin(struct task *task);
enum progress reserve_take_turn(struct task *task);
enum progress reserve_claim(struct task *task);
enum progress reserve_add_buffers(struct task *task);
bool reserve_is_with_a_thread(const struct task *task);
/* Gives back whatever the task's reservation still holds. */
void reserve_end(struct task *task);
/* Adds a buffer to the client's table with the claim's region, for the task to zero. `alloc` makes
 * its one buffer so too. */
struct buffer *reserve_add_buffer(struct task *task, struct claim *claim);

/* results.c: the new buffers of a `run`. The first two are stages of preparing. */
enum progress results_await_earlier(struct task *task);
enum progress results_allocate(struct task *task);
void results_queue(struct task *task);
/* Whether later jobs count on a queued task's results. */
bool results_are_in_use(const struct task *task);
void results_end(struct task *task);

/* stop.c */
/* Whether a daemon that is stopping still takes this request. */
bool stop_admits(const struct server *core, const struct request *request);
/* Notes the end of a task whose client may have more of the same transfer to send. */
void stop_note_task(const struct task *task);

/* twins.c: a job's ranges of shared buffers that kernels cannot use in place. */
bool task_twins_are_free(const struct task *task);
void task_fill_twins(const struct task *task);
void task_empty_twins(const struct task *task);

/* attach.c: no request can name a shared buffer before its reply, so `share` waits for room and for
 * the driver outside its inbox. */
void task_queue_attach(struct task *task);
/* Ends those of a closed client that the driver has not yet been given. */
void client_drop_shares(struct client *client);
/* Returns whether any left the queue. */
bool core_start_attaching(struct server *core);

/* quota.c. `user` is NULL for one that has no client yet. */
bool quota_admits_client(const struct server *core, const struct user *user, struct error *error);
bool quota_admits_request(const struct client *client, const struct request *request,
                          uint64_t bytes, struct error *error);
/* Whether the user's messages hold so much that even their order is no reason to keep more. */
bool quota_is_flouted(const struct client *client);
bool quota_admits_mapping(const struct client *client, struct error *error);
bool quota_admits_shared(const struct client *client, uint64_t size, struct error *error);
/* Stages of preparing: each charges one of the task's claims. */
enum progress quota_charge_device(struct task *task);
enum progress quota_charge_staging(struct task *task);
/* More device memory for a task that holds some, and so may not wait. */
bool quota_charge_extra(struct task *task, uint64_t size);
void quota_refund(struct task *task, uint64_t bytes);
void quota_leave_line(struct task *task);

/* naming.c */
enum progress task_publish(struct task *task);
bool task_open(struct task *task);

/* withdraw.c: ending tasks before they begin. */
void task_watch_deadline(struct task *task);
/* Returns whether any has passed. */
bool core_expire_deadlines(struct server *core);
/* Has the next one wake the loop. */
void core_await_deadline(struct server *core);
/* Answers the requests to cancel that are in the inbox. Returns whether there were any. */
bool client_take_cancels(struct client *client);

/* task.c: each ends a task that is in no queue, now or once its reply is written. */
void task_answer(struct task *task);
void task_fail(struct task *task, const struct error *error);
/* Hands over what its steps wrote to twins, if any have run, and then answers. */
void task_deliver(struct task *task);
/* Or, if it has another phase, has that prepared. */
void task_ran(struct task *task, uint32_t status_word, uint64_t submitted_at, uint64_t ended_at,
              const struct reply_stats *stats);
/* These answer a request that has no task. */
void client_refuse(struct client *client, struct exchange *exchange, uint64_t id,
                   const struct error *error);
void client_refuse_duplicate(struct client *client, struct exchange *exchange, uint64_t id);

/* report.c */
/* Packs the head of a device's map; the caller packs `more` keys after it. */
void report_device(msgpack_packer *packer, const struct gpu_info *info, uint32_t index,
                   size_t more);
void report_hello(msgpack_packer *packer, uint64_t id, const struct server *core);
void report_opened(msgpack_packer *packer, const struct task *task);
void report_reserved(msgpack_packer *packer, const struct task *task);
void report_names(msgpack_packer *packer, const struct task *task);
/* status.c */
void report_status(msgpack_packer *packer, uint64_t id, const struct client *caller);

#endif

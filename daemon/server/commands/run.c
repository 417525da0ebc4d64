#include "daemon/server/commands/run.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/program/encode.h"
#include "daemon/program/phases.h"
#include "daemon/server/commands/results.h"
#include "daemon/server/commands/scratch.h"
#include "daemon/server/polled.h"
#include "proto/prepared.h"

/* A continuation holds what a job needs from its second phase on. */
struct continuation {
    struct gpu_command *commands;
    struct claim extra;    /* scratch for the phase's steps that outgrew their own */
    uint32_t largest_step; /* the step that sets the size of `extra` */
    struct error refusal;  /* see phase_plan_next() */
};

struct run_task {
    struct job_task job_task;
    struct continuation *continuation;
    struct scratch_search search;
    bool uses_pipelines;
    struct reply_stats stats;
};

static struct run_task *run_of(const struct job_task *task) {
    return (struct run_task *)task;
}

static struct device *device_of(const struct job_task *task) {
    return &task->base.client->server->device;
}

static void place_inline_operands(struct job_task *task) {
    for (uint32_t i = 0; i < task->operand_count; i++) {
        const struct operand *operand = request_operand(&task->base.request, i);
        if (operand_is_inline(operand)) {
            task->locations[i].offset = task->inline_memory.size;
            task->inline_memory.size +=
                howmany(operand->layout.span, GPU_ALIGNMENT) * GPU_ALIGNMENT;
        }
    }
}

/* bind_operands() finds each operand in a buffer or places it in the inline memory. */
static enum progress bind_operands(struct job_task *task) {
    const struct request *request = &task->base.request;
    const struct program *program = task->base.program;
    task->device_memory.size = program->scratch_size;
    if (program->varies)
        task->inline_memory.size = roundup(phase_length_offset(request->step_count), GPU_ALIGNMENT);
    if (program->has_inline_operands)
        place_inline_operands(task);
    for (const struct buffer_use *use = program->uses; use < program->uses + program->use_count;
         use++) {
        struct access *access =
            job_access(task, &task->locations[use->index], use->span, use->writes);
        if (!access)
            return done_if(request_blame_operand(request, use->index / STEP_OPERANDS,
                                                 use->index % STEP_OPERANDS, &task->base.error));
        access->replaces = use->replaces;
    }
    return PROGRESS_DONE;
}

static enum progress take_pipelines(struct job_task *task) {
    enum progress progress =
        program_prepare_kernels(task->base.program, device_of(task)->pipelines, &task->base.error);
    run_of(task)->uses_pipelines = progress == PROGRESS_DONE;
    if (progress == PROGRESS_DONE)
        encode_pipelines(task->base.program, task->commands);
    return progress;
}

static void release_pipelines(struct job_task *task) {
    if (run_of(task)->uses_pipelines)
        encode_release_pipelines(task->base.program, device_of(task)->scheduler.retired);
    run_of(task)->uses_pipelines = false;
}

static enum progress get_scratch(struct job_task *task) {
    enum progress progress = scratch_claim(task, &run_of(task)->search);
    /* This hint applies only if the allocator refused, and not a quota. */
    if (progress == PROGRESS_FAILED && task->base.program->varies &&
        (task->device_memory.allocator || task->device_memory.spills))
        error_prefix(&task->base.error, "scratch for the most that compact or runs could give");
    return progress;
}

static void fill_inline_memory(const struct job_task *task, char *inline_memory) {
    const struct request *request = &task->base.request;
    const struct location *location = task->locations;
    if (task->base.program->varies)
        memset(inline_memory, 0, phase_length_offset(request->step_count));
    for (uint32_t step = 0; step < request->step_count; step++) {
        for (int i = 0; i < STEP_OPERANDS; i++, location++) {
            struct operand *operand = step_operand(&request->steps[step], i);
            if (!operand_is_inline(operand) || !operand->layout.span)
                continue;
            char *bytes = inline_memory + location->offset;
            if (i < OPERATION_MAX_INPUTS) {
                memcpy(bytes, operand->data, operand->layout.span);
                continue;
            }
            /* Kernels leave an output's gaps alone, and there the memory holds another job's bytes.
             * Strides that leave no gap at the full capacity may leave some in a shorter result. */
            if (!operand->layout.dense || (operand->capacity_axes && operand->layout.has_strides))
                memset(bytes, 0, operand->layout.span);
            operand->data = bytes;
        }
    }
}

static void copy_in(uv_work_t *work) {
    char *inline_memory = job_inline_memory(work->data);
    if (inline_memory)
        fill_inline_memory(work->data, inline_memory);
    job_fill_bounce_buffers(work->data);
}

static enum progress start_copy(struct job_task *task) {
    job_start_copy(task, task->inline_memory.size, copy_in);
    return PROGRESS_DONE;
}

static enum progress encode(struct job_task *task) {
    const struct program *program = task->base.program;
    const struct continuation *continuation = run_of(task)->continuation;
    const struct program_memory memory = {
        .locations = task->locations,
        .inline_memory = region_address(&task->inline_memory.region),
        .scratch = region_address(&task->device_memory.region),
        .extra_scratch = continuation ? region_address(&continuation->extra.region) : 0};
    uint64_t host_bytes = encode_dispatches(program, &memory, task->commands, &task->job.work);
    /* A plan does not say which of its bytes are in scratch, so all count as in host memory. */
    if (region_is_spilled(&task->device_memory.region) ||
        (continuation && continuation->extra.spills)) {
        host_bytes = MAX(host_bytes, program->phase.cost);
        for (uint32_t i = 0; i < task->job.work.count; i++)
            task->commands[i].host_bytes = task->commands[i].bytes;
    }
    job_set_cost(task, program->phase.cost, host_bytes);
    if (program->creates_buffers && !continuation)
        results_queue(task);
    if (!phase_is_last(program))
        task->base.client->awaited = &task->base;
    return PROGRESS_DONE;
}

/* The stages of the results may be repeated, and bind_operands() never waits. */
static enum progress find_operands(struct job_task *task) {
    enum progress progress = results_await_earlier(task);
    if (progress == PROGRESS_DONE && task->base.program->creates_buffers)
        progress = results_allocate(task);
    return progress == PROGRESS_DONE ? bind_operands(task) : progress;
}

/* Most small jobs need no memory of their own, and so have no use for the stages after this one. */
static enum progress encode_if_ready(struct job_task *task) {
    static const job_stage last[] = {encode_if_ready, NULL};
    if (task->device_memory.size || task->inline_memory.size || task->bounce_bytes)
        return PROGRESS_DONE;
    task->stage = last;
    return encode(task);
}

static const job_stage first_phase[] = {
    find_operands,   take_pipelines,
    encode_if_ready, job_await_bounce_buffers,
    get_scratch,     job_get_inline_memory,
    start_copy,      job_await_copy,
    encode,          NULL,
};

/* size_extra_scratch() replaces the last phase's extra scratch with a claim for this phase's. */
static void size_extra_scratch(struct job_task *task, struct continuation *continuation) {
    const struct program *program = task->base.program;
    struct claim *extra = &continuation->extra;
    scratch_release_extra(task, &run_of(task)->search, extra);
    *extra = (struct claim){.holds_region = true};
    for (uint32_t step = program->phase.first; step < program->phase.end; step++) {
        const struct planned_step *planned = &program->steps[step];
        if (outgrew_its_scratch(planned) && planned->plan.scratch_size > extra->size) {
            extra->size = planned->plan.scratch_size;
            continuation->largest_step = step;
        }
    }
}

static enum progress plan_next_phase(struct job_task *task) {
    struct run_task *run = run_of(task);
    struct program *program = task->base.program;
    struct error *error = &task->base.error;
    if (!run->continuation && !(run->continuation = calloc(1, sizeof *run->continuation)))
        return PROGRESS_FAIL(error, VKM_NO_MEMORY, "no host memory for the plan");
    struct continuation *continuation = run->continuation;
    if (!phase_plan_next(program, &device_of(task)->settings.tuning, &continuation->refusal, error))
        return PROGRESS_FAILED;
    size_extra_scratch(task, continuation);
    free(continuation->commands);
    task->commands = continuation->commands =
        calloc(MAX(program->phase.dispatches, 1), sizeof *task->commands);
    return done_if(task->commands || FAIL(error, VKM_NO_MEMORY, "no host memory for the plan"));
}

static enum progress claim_extra_scratch(struct job_task *task) {
    struct continuation *continuation = run_of(task)->continuation;
    enum progress progress = scratch_claim_extra(task, &run_of(task)->search, &continuation->extra);
    if (progress == PROGRESS_FAILED)
        request_blame_step(&task->base.request, continuation->largest_step, &task->base.error);
    return progress;
}

static const job_stage later_phase[] = {plan_next_phase, take_pipelines, claim_extra_scratch,
                                        encode, NULL};

static void add_stats(struct job_task *task, const struct batch *batch,
                      const struct batch_outcome *outcome) {
    struct reply_stats *stats = &run_of(task)->stats;
    if (task->base.program->phase.first == 0)
        stats->queue_ns = outcome->submitted_at - task->base.arrived_at;
    stats->gpu_ns += outcome->gpu_ns;
    stats->batch_jobs = MAX(stats->batch_jobs, batch->count);
    stats->batch_clients = MAX(stats->batch_clients, batch->clients);
}

/* Each operand in a buffer has one access, in the operands' order. */
static uint32_t accesses_before(const struct job_task *task, uint32_t step) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < step * STEP_OPERANDS; i++)
        count += task->locations[i].buffer != NULL;
    return count;
}

static bool on_ran(struct job_task *task, uint32_t status_word, const struct batch *batch,
                   const struct batch_outcome *outcome) {
    struct task *base = &task->base;
    if (base->request.stats)
        add_stats(task, batch, outcome);
    uint32_t done = phase_end(base->program, status_word, job_inline_memory(task), &base->error);
    if (done == base->request.step_count)
        return true;
    task->done_accesses = accesses_before(task, done);
    base->failed = status_word || done < base->program->phase.end;
    if (base->failed)
        return true;
    release_pipelines(task);
    task->stage = later_phase;
    base->client->awaited = NULL;
    TAILQ_INSERT_HEAD(&base->client->inbox, base, waiting_link);
    client_set_active(base->client, true);
    return false;
}

/* The program's pipelines start to build while its task waits in the inbox. */
static bool plan_run(struct client *client, struct program *program, struct error *error) {
    struct device *device = &client->server->device;
    if (!program_plan(program, &device->settings.tuning, error) ||
        (device_is_ready(device) &&
         program_prepare_kernels(program, device->pipelines, error) == PROGRESS_FAILED))
        return false;
    if (program->request.is_prepared)
        program_table_keep_plan(&client->programs, program);
    return true;
}

static size_t run_array_bytes(const struct program *program) {
    return job_array_bytes((size_t)program->request.step_count * STEP_OPERANDS,
                           program->phase.dispatches);
}

/* A prepared run lists its handles and offsets itself, since its program may be another run's. */
static struct location location_of(const struct request *request, const struct buffer_use *use) {
    if (request->is_prepared) {
        const struct prepared_operand listed = prepared_operand_at(request->data, use->position);
        return (struct location){listed.buffer, listed.offset, NULL};
    }
    const struct operand *operand = request_operand(request, use->index);
    return (struct location){operand->buffer, operand->offset, NULL};
}

static void init_run(struct task *base) {
    struct job_task *task = job_task_of(base);
    const struct program *program = base->program;
    job_init(task, (size_t)base->request.step_count * STEP_OPERANDS, first_phase);
    task->on_ran = on_ran;
    memset(task->locations, 0, task->operand_count * sizeof *task->locations);
    for (uint32_t i = 0; i < program->use_count; i++)
        task->locations[program->uses[i].index] = location_of(&base->request, &program->uses[i]);
}

static void release_run(struct task *base) {
    struct job_task *task = job_task_of(base);
    struct continuation *continuation = run_of(task)->continuation;
    release_pipelines(task);
    if (base->program->creates_buffers)
        results_release(task);
    scratch_end_search(task, &run_of(task)->search);
    if (continuation) {
        allocator_unclaim(&continuation->extra);
        free(continuation->commands);
        free(continuation);
    }
    if (base->client->awaited == base)
        base->client->awaited = NULL;
    job_release(base);
}

static void pack_outputs(msgpack_packer *packer, const struct task *task) {
    reply_pack_steps(packer, &task->request, &run_of(job_task_of(task))->stats);
}

const struct handler run_handler = {.size = sizeof(struct run_task),
                                    .plan = plan_run,
                                    .array_bytes = run_array_bytes,
                                    .init = init_run,
                                    .perform = job_prepare,
                                    .enqueue = polled_enqueue,
                                    .before_reply = release_run,
                                    .pack_reply = pack_outputs,
                                    .after_reply = job_finish};

/* The reply to `describe` tells the client how much scratch to reserve. */
static bool plan_description(struct client *client, struct program *program, struct error *error) {
    if (!program_plan(program, &client->server->device.settings.tuning, error))
        return false;
    program->request.size = program->scratch_size;
    return true;
}

static void pack_description(msgpack_packer *packer, const struct task *task) {
    reply_pack_steps(packer, &task->request, &(struct reply_stats){0});
}

const struct handler describe_handler = {
    .only_asks = true, .plan = plan_description, .pack_reply = pack_description};

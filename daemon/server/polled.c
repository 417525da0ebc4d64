#include "daemon/server/polled.h"

#include <sys/param.h>

#include "daemon/program/encode.h"

/* One workgroup is quicker than a submission up to this size: 4,096 elements of 8 bytes, for two
 * inputs, a mask and an output. */
#define MAX_COST (UINT64_C(100) << 10)
#define MAX_GROUPS 4
#define MAX_STEPS 8
/* A batch costs the daemon less for each job. So once a client has more requests than this, as many
 * as DEEP_JOBS of its jobs go that way. */
#define MAX_SHALLOW_TASKS 3
#define DEEP_JOBS 64

/* only_dispatch() returns the program's one dispatch if a polling kernel can run it, or else NULL.
 */
static const struct dispatch *only_dispatch(const struct program *program) {
    if (program->phase.dispatches != 1 || program->may_fail || program->scratch_size ||
        program->phase.cost > MAX_COST || program->request.step_count > MAX_STEPS)
        return NULL;
    const struct planned_step *step = program->steps;
    while (!step->plan.count)
        step++;
    const struct dispatch *dispatch = step->plan.dispatches;
    return dispatch->kernel.shader->polled && dispatch->args.groups <= MAX_GROUPS &&
                   !dispatch->args.zeroed_bytes
               ? dispatch
               : NULL;
}

static bool has_expired(const struct task *task) {
    return task->request.has_deadline && task->deadline.rank <= uv_hrtime();
}

/* The stats of a job are those of its batch. */
static bool may_be_polled(struct task *task) {
    struct client *client = task->client;
    if (client->task_count > MAX_SHALLOW_TASKS)
        client->deep_jobs = DEEP_JOBS;
    if (client->deep_jobs) {
        client->deep_jobs--;
        return false;
    }
    return !task->failed && task == TAILQ_FIRST(&client->tasks) && !task->request.stats &&
           !has_expired(task);
}

/* mapped_bytes() returns where an operand that is not resident lies in the daemon's memory. */
static char *mapped_bytes(const struct job_task *task, const struct location *location) {
    if (!location->buffer)
        return job_inline_memory(task) + location->offset;
    const struct gpu_place *place = &location->buffer->region.place;
    return place->block->bytes + place->offset + location->offset;
}

/* pack() lists the job's operands in host memory, and gives them locations in the mailbox, which
 * then stands for the job's inline memory. It returns false if they do not fit. */
static bool pack(const struct job_task *task, const struct dispatch *dispatch,
                 struct parcel *parcel, struct location *locations) {
    uint64_t offset = parcel_inputs_offset(dispatch->expression);
    uint32_t outputs = 0;
    parcel->output = NULL;
    parcel->output_size = parcel->input_count = 0;
    parcel->is_resident = false;
    for (uint32_t i = 0; i < task->operand_count; i++) {
        const struct operand *operand = request_operand(&task->base.request, i);
        const struct location *location = &task->locations[i];
        locations[i] = *location;
        if (!location->buffer && !operand_is_inline(operand))
            continue;
        const uint64_t size = operand->layout.span;
        const bool is_output = i % STEP_OPERANDS >= OPERATION_MAX_INPUTS;
        if (!size || (is_output && (outputs++ || !operand->layout.dense)))
            return false;
        if (location->buffer && !buffer_is_on_host(location->buffer)) {
            parcel->is_resident = true;
        } else if (is_output) {
            if (size > MAX_RESULT_BYTES)
                return false;
            parcel->output = mapped_bytes(task, location);
            parcel->output_size = (uint32_t)size;
            locations[i] = (struct location){.offset = MAILBOX_OUTPUT};
        } else {
            if (size > MAILBOX_OUTPUT - offset || parcel->input_count == MAX_SOURCES)
                return false;
            parcel->inputs[parcel->input_count++] =
                (struct parcel_input){mapped_bytes(task, location), size};
            locations[i] = (struct location){.offset = offset};
            offset += roundup(size, CACHE_LINE);
        }
    }
    return true;
}

static bool send_to_polling(struct job_task *task) {
    struct server *server = task->base.client->server;
    struct polling *polling = server->device.polling;
    const struct program *program = task->base.program;
    const struct dispatch *dispatch =
        polling && may_be_polled(&task->base) ? only_dispatch(program) : NULL;
    struct parcel parcel;
    struct location locations[MAX_STEPS * STEP_OPERANDS];
    struct mailbox *mailbox = dispatch && pack(task, dispatch, &parcel, locations)
                                  ? polling_find_mailbox(polling, &dispatch->kernel,
                                                         program->phase.kernels[0], server->now)
                                  : NULL;
    if (!mailbox)
        return false;
    const struct program_memory memory = {.locations = locations,
                                          .inline_memory = mailbox->address};
    encode_dispatches(program, &memory, &parcel.command, &(struct gpu_job){0});
    parcel.command.step = 0; /* No earlier step can have failed. */
    mailbox->parcel = parcel;
    polling_send(polling, mailbox, task, server->now);
    return true;
}

void polled_enqueue(struct task *base) {
    if (!send_to_polling(job_task_of(base))) {
        job_enqueue(base);
        return;
    }
    base->state = TASK_BEGUN;
    base->client->awaited = base;
}

void polled_on_return(void *server, void *owner, bool is_served, uint64_t now) {
    struct job_task *task = owner;
    task->base.client->awaited = NULL;
    if (!is_served && !task->base.withdrawal) /* The job has still not begun. */
        task->base.withdrawal = has_expired(&task->base)    ? VKM_EXPIRED
                                : task->base.client->closed ? VKM_CANCELLED
                                                            : VKM_OK;
    if (task->base.withdrawal) {
        task_answer(&task->base);
    } else if (is_served) {
        task->done_accesses = task->job.access_count;
        job_end(server, task, now);
    } else {
        job_enqueue(&task->base);
    }
}

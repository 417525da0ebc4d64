/* Running a chain whose lengths depend on its data: each phase finds lengths for the next, whose
 * steps are then checked and planned as if they had been sent with them. */
#include "daemon/core/task.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/links.h"
#include "daemon/ops/ops.h"

static struct memory *device_memory(const struct task *task) {
    return &task->client->core->memory[GPU_MEMORY_DEVICE];
}

static uint64_t found_length(const struct task *task, uint32_t step) {
    uint64_t length;
    memcpy(&length, task_staging(task) + task_length_offset(step), sizeof length);
    return length;
}

static bool refuse_length(struct task *task, uint32_t step) {
    error_set(&task->error, VKM_BAD_ARGUMENT,
              "shape has room for %s, but the result's is [%" PRIu64 "]",
              layout_shape_text(&task->request.steps[step].outputs[0].layout).text,
              found_length(task, step));
    return request_blame_operand(&task->request, step, OPERATION_MAX_INPUTS, &task->error);
}

static bool take_length(struct task *task, uint32_t step) {
    struct layout *layout = &task->request.steps[step].outputs[0].layout;
    uint64_t length = found_length(task, step);
    if (length > layout->shape[0])
        return refuse_length(task, step);
    layout->shape[0] = length;
    layout->varying = 0;
    return layout_resolve(layout, &task->error);
}

static void explain_fault(struct task *task, uint32_t step, uint32_t fault) {
    if (fault == FAULT_NO_ROOM && task->request.steps[step].operation->finds_length) {
        refuse_length(task, step);
        return;
    }
    ops_explain_fault(&task->request.steps[step], fault, &task->error);
    request_blame_step(&task->request, step, &task->error);
}

uint32_t task_end_phase(struct task *task, uint32_t status_word) {
    const struct recipe *recipe = task->recipe;
    if (status_word) {
        uint32_t step = (status_word >> FAULT_BITS) - 1;
        explain_fault(task, step, status_word & ((1U << FAULT_BITS) - 1));
        task->failed = true;
        return step;
    }
    for (uint32_t step = recipe->phase.first; recipe->varies && step < recipe->phase.end; step++) {
        if (task->request.steps[step].operation->finds_length && !take_length(task, step)) {
            task->failed = true;
            return step;
        }
    }
    return recipe->phase.end;
}

/* The room for its outputs was set aside from their bounds. */
static bool stayed_within(const struct step *step, const struct step *bound, struct error *error) {
    for (int i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        const struct layout *now = &step->outputs[i].layout, *most = &bound->outputs[i].layout;
        if (now->span > most->span || now->elements > most->elements)
            return FAIL(error, VKM_FAILED, "the result's shape, %s, is past its bound, %s",
                        layout_shape_text(now).text, layout_shape_text(most).text);
    }
    return true;
}

static bool plan_exactly(struct task *task, uint32_t index, struct error *error) {
    const struct tuning *tuning = &task->client->core->settings.tuning;
    struct step *step = &task->request.steps[index];
    struct plan *plan = &task->recipe->steps[index].plan;
    const struct step bound = *step;
    plan_free(plan);
    if (!links_resolve(&task->request, index, error))
        return false;
    return (ops_check(step, tuning, error) && stayed_within(step, &bound, error) &&
            ops_plan(step, tuning, plan, error)) ||
           request_blame_step(&task->request, index, error);
}

/* A step that is refused ends the phase, so that those before it still run. */
static uint32_t plan_steps(struct task *task, uint32_t step) {
    const struct request *request = &task->request;
    struct sequel *sequel = task->sequel;
    while (!sequel->refused && step < request->step_count && !links_await_length(request, step)) {
        if (!links_are_bounds(&request->steps[step]) || plan_exactly(task, step, &sequel->refusal))
            step++;
        else
            sequel->refused = true;
    }
    return step;
}

static bool size_extra_scratch(struct task *task) {
    const struct recipe *recipe = task->recipe;
    struct claim *extra = &task->sequel->extra;
    memory_unclaim(device_memory(task), extra);
    quota_refund(task, task->sequel->charged);
    task->sequel->charged = 0;
    *extra = (struct claim){.impatient = true};
    for (uint32_t step = recipe->phase.first; step < recipe->phase.end; step++) {
        const struct planned *planned = &recipe->steps[step];
        if (outgrew_its_scratch(planned) && planned->plan.scratch_size > extra->size) {
            extra->size = planned->plan.scratch_size;
            task->sequel->neediest = step;
        }
    }
    if (extra->size && !quota_charge_extra(task, extra->size))
        return request_blame_step(&task->request, task->sequel->neediest, &task->error);
    task->sequel->charged = extra->size;
    return true;
}

static enum progress no_host_memory(struct task *task) {
    return PROGRESS_FAIL(&task->error, VKM_NO_MEMORY, "no host memory for the plan");
}

enum progress task_plan_phase(struct task *task) {
    struct recipe *recipe = task->recipe;
    if (!task->sequel && !(task->sequel = calloc(1, sizeof *task->sequel)))
        return no_host_memory(task);
    struct sequel *sequel = task->sequel;
    uint32_t first = recipe->phase.end, end = plan_steps(task, first);
    if (end == first) {
        task->error = sequel->refusal;
        return PROGRESS_FAILED;
    }
    if (!recipe_set_phase(recipe, first, end, &task->error) || !size_extra_scratch(task))
        return PROGRESS_FAILED;
    free(sequel->commands);
    sequel->commands = calloc(MAX(recipe->phase.dispatches, 1), sizeof *sequel->commands);
    task->job.work.commands = task->commands = sequel->commands;
    return sequel->commands ? PROGRESS_DONE : no_host_memory(task);
}

enum progress task_claim_extra(struct task *task) {
    struct claim *extra = &task->sequel->extra;
    enum progress progress =
        extra->size ? memory_claim(device_memory(task), extra, &task->error) : PROGRESS_DONE;
    if (progress == PROGRESS_FAILED)
        request_blame_step(&task->request, task->sequel->neediest, &task->error);
    return progress;
}

void task_drop_sequel(struct task *task) {
    memory_unclaim(device_memory(task), &task->sequel->extra);
    free(task->sequel->commands);
    free(task->sequel);
    task->sequel = NULL;
}

#include "daemon/core/recipe.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/core/links.h"
#include "daemon/core/memory.h"
#include "daemon/gpu/command.h"
#include "daemon/ops/ops.h"
#include "proto/bounds.h"
#include "proto/dtype.h"
#include "proto/reply.h"

/* What `list` counts for against in_flight_bytes: an entry has less than this beside its name. */
#define LONGEST_LIST_BYTES ((uint64_t)PROTO_MAX_NAMED_BUFFERS * (PROTO_MAX_NAME_BYTES + 128))

_Static_assert(PROTO_MAX_STEPS *ARG_MAX_ZEROES <= GPU_BATCH_ZEROES, "any job's zeroes fit a batch");

static bool check_data(const struct operand *operand, struct error *error) {
    const struct layout *layout = &operand->layout;
    if (!operand_is_inline(operand) || operand->data_size == layout->span ||
        (layout->has_strides && operand->data_size > layout->span))
        return true;
    return FAIL(error, VKM_BAD_ARGUMENT,
                "data has %" PRIu64 " bytes, but shape %s of %s needs %s%" PRIu64,
                operand->data_size, layout_shape_text(layout).text, dtype_name(layout->dtype),
                layout->has_strides ? "with its strides at least " : "", layout->span);
}

static bool check_steps(struct recipe *recipe, const struct tuning *tuning, uint64_t *reply_bytes,
                        struct error *error) {
    const struct request *request = &recipe->request;
    for (uint32_t index = 0; index < request->step_count; index++) {
        struct step *step = &request->steps[index];
        if (!links_resolve(request, index, error))
            return false;
        if (!ops_check(step, tuning, error))
            return request_blame_step(request, index, error);
        recipe->varies |= step->operation->finds_length;
        for (int i = 0; i < STEP_OPERANDS && request->command == COMMAND_RUN; i++) {
            const struct operand *operand = step_operand(step, i);
            bool input = i < OPERATION_MAX_INPUTS;
            if (input && !check_data(operand, error))
                return request_blame_operand(request, index, i, error);
            recipe->has_results |= operand->is_new;
            if (!input && operand_is_inline(operand))
                *reply_bytes += operand->layout.span;
        }
    }
    return true;
}

static uint64_t measure_reply(const struct request *request) {
    static const struct reply_stats longest = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    struct reply_writer writer;
    msgpack_packer *packer = reply_writer_start(&writer, NULL);
    if (request->command == COMMAND_READ)
        reply_pack_data(packer, request, NULL);
    else
        reply_pack_steps(packer, request, &longest);
    return writer.size;
}

bool recipe_check(struct recipe *recipe, const struct tuning *tuning, struct error *error) {
    const struct request *request = &recipe->request;
    uint64_t bytes = request->command == COMMAND_READ                       ? request->size
                     : request->command == COMMAND_LIST && !request->naming ? LONGEST_LIST_BYTES
                                                                            : 0;
    recipe->footprint = sizeof *recipe + request->step_count * sizeof *request->steps +
                        request->size_count * sizeof(struct claim);
    if (!check_steps(recipe, tuning, &bytes, error))
        return false;
    /* Only data can fill a message: the rest of the longest reply is a few KiB. */
    if (bytes > PROTO_MAX_MESSAGE_BYTES ||
        (bytes > PROTO_MAX_MESSAGE_BYTES / 2 && measure_reply(request) > PROTO_MAX_MESSAGE_BYTES))
        return FAIL(error, VKM_TOO_LARGE,
                    "a reply with %" PRIu64 " bytes of data is past the limit, message_bytes, of "
                    "%" PRIu64 "; %sread it from a buffer in pieces",
                    bytes, PROTO_MAX_MESSAGE_BYTES,
                    recipe->varies ? "give the outputs shapes with less room, or " : "");
    recipe->reply_bytes = bytes;
    return true;
}

/* A step's own scratch lasts for that step, and an output that is kept until its last reader. */
static size_t list_slots(struct recipe *recipe, struct slot **slots) {
    size_t count = 0;
    for (uint32_t index = 0; index < recipe->request.step_count; index++) {
        const struct step *step = &recipe->request.steps[index];
        struct planned *planned = &recipe->steps[index];
        planned->scratch = (struct slot){planned->plan.scratch_size, index, index, 0};
        if (planned->scratch.size)
            slots[count++] = &planned->scratch;
        for (int i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
            const struct layout *layout = &step->outputs[i].layout;
            if (!step->outputs[i].kept)
                continue;
            planned->kept[i] =
                (struct slot){layout->elements * dtype_size(layout->dtype), index, index, 0};
            slots[count++] = &planned->kept[i];
        }
        for (int i = 0; i < OPERATION_MAX_INPUTS; i++) {
            if (step->inputs[i].linked)
                recipe_source(recipe, &step->inputs[i])->last = index;
        }
    }
    return count;
}

bool recipe_plan(struct recipe *recipe, const struct tuning *tuning, struct error *error) {
    const struct request *request = &recipe->request;
    recipe->steps = calloc(request->step_count, sizeof *recipe->steps);
    if (!recipe->steps)
        return FAIL(error, VKM_NO_MEMORY, "no host memory for the plan");
    for (uint32_t step = 0; step < request->step_count; step++) {
        if (!ops_plan(&request->steps[step], tuning, &recipe->steps[step].plan, error))
            return request_blame_step(request, step, error);
        recipe->follows_places |= recipe->steps[step].plan.follows_places;
        recipe->may_fail |= recipe->varies || recipe->steps[step].plan.may_fail;
        recipe->footprint +=
            sizeof *recipe->steps + recipe->steps[step].plan.count * sizeof(struct dispatch);
    }
    struct slot *slots[PROTO_MAX_STEPS * (1 + OPERATION_MAX_OUTPUTS)];
    recipe->scratch_size =
        placement_arrange(slots, list_slots(recipe, slots), PLAN_SCRATCH_ALIGNMENT);
    uint32_t end = 1;
    while (end < request->step_count && !links_await_length(request, end))
        end++;
    return recipe_set_phase(recipe, 0, end, error);
}

static bool check_kernel_count(const struct recipe *recipe, struct error *error) {
    uint32_t count = 0;
    for (uint32_t step = 0; step < recipe->request.step_count; step++)
        count += recipe->steps[step].plan.count;
    return count <= GPU_BATCH_COMMANDS ||
           FAIL(error, VKM_TOO_LARGE, "the steps take %" PRIu32 " kernels; the limit is %d", count,
                GPU_BATCH_COMMANDS);
}

static void free_phase(struct phase *phase) {
    for (uint32_t i = 0; phase->kernels && i < phase->dispatches && phase->kernels[i]; i++)
        kernel_entry_let_go(phase->kernels[i]);
    free(phase->kernels);
}

bool recipe_set_phase(struct recipe *recipe, uint32_t first, uint32_t end, struct error *error) {
    if (!check_kernel_count(recipe, error))
        return false;
    struct phase *phase = &recipe->phase;
    free_phase(phase);
    *phase = (struct phase){.first = first, .end = end};
    for (uint32_t step = first; step < end; step++) {
        phase->dispatches += recipe->steps[step].plan.count;
        phase->cost += recipe->steps[step].plan.cost;
    }
    phase->kernels = calloc(MAX(phase->dispatches, 1), sizeof(struct kernel_entry *));
    return phase->kernels || FAIL(error, VKM_NO_MEMORY, "no host memory for the plan");
}

enum progress recipe_prepare_kernels(struct recipe *recipe, struct pipelines *pipelines,
                                     struct error *error) {
    const struct phase *phase = &recipe->phase;
    enum progress all = PROGRESS_DONE;
    struct kernel_entry **entry = phase->kernels;
    for (uint32_t step = phase->first; step < phase->end; step++) {
        const struct plan *plan = &recipe->steps[step].plan;
        for (uint32_t i = 0; i < plan->count; i++, entry++) {
            if (!*entry && !(*entry = pipelines_hold(pipelines, &plan->dispatches[i].kernel)))
                return PROGRESS_FAIL(error, VKM_NO_MEMORY, "no host memory for a pipeline");
            enum progress one = kernel_entry_prepare(*entry, plan_dispatch_cost(plan), error);
            if (one == PROGRESS_FAILED)
                return one;
            if (one == PROGRESS_WAITING)
                all = one;
        }
    }
    return all;
}

void recipe_release(struct recipe *recipe) {
    if (--recipe->references)
        return;
    for (uint32_t i = 0; recipe->steps && i < recipe->request.step_count; i++)
        plan_free(&recipe->steps[i].plan);
    request_free(&recipe->request);
    free(recipe->steps);
    free_phase(&recipe->phase);
    free(recipe->pattern);
    free(recipe);
}

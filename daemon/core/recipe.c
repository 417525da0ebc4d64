#include "daemon/core/recipe.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/gpu/command.h"
#include "daemon/ops/ops.h"
#include "proto/bounds.h"
#include "proto/dtype.h"
#include "proto/reply.h"

_Static_assert(PROTO_MAX_STEPS *JOB_MAX_ZEROES <= GPU_BATCH_ZEROES, "any job's zeroes fit a batch");

static bool check_data(const struct operand *operand, struct error *error) {
    const struct layout *layout = &operand->layout;
    if (!operand->given || operand->buffer || operand->data_size == layout->span ||
        (layout->has_strides && operand->data_size > layout->span))
        return true;
    return FAIL(error, VKM_BAD_ARGUMENT,
                "data has %" PRIu64 " bytes, but shape %s of %s needs %s%" PRIu64,
                operand->data_size, layout_shape_text(layout).text, dtype_name(layout->dtype),
                layout->has_strides ? "with its strides at least " : "", layout->span);
}

static bool check_steps(const struct request *request, const struct tuning *tuning,
                        uint64_t *reply_bytes, struct error *error) {
    for (uint32_t index = 0; index < request->step_count; index++) {
        struct step *step = &request->steps[index];
        if (!ops_check(step, tuning, error))
            return request_blame_step(request, index, error);
        for (int i = 0; i < STEP_OPERANDS && request->command == COMMAND_RUN; i++) {
            const struct operand *operand = step_operand(step, i);
            bool input = i < OPERATION_MAX_INPUTS;
            if (input && !check_data(operand, error))
                return request_blame_operand(request, index, i, error);
            if (!input && !operand->buffer)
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
    uint64_t bytes = request->command == COMMAND_READ ? request->size : 0;
    if (!check_steps(request, tuning, &bytes, error))
        return false;
    /* Only data can fill a message: the rest of the longest reply is a few KiB. */
    if (bytes > PROTO_MAX_MESSAGE_BYTES ||
        (bytes > PROTO_MAX_MESSAGE_BYTES / 2 && measure_reply(request) > PROTO_MAX_MESSAGE_BYTES))
        return FAIL(error, VKM_TOO_LARGE,
                    "a reply with %" PRIu64 " bytes of data is past the limit, message_bytes, of "
                    "%" PRIu64 "; read it from a buffer in pieces",
                    bytes, PROTO_MAX_MESSAGE_BYTES);
    recipe->reply_bytes = bytes;
    return true;
}

bool recipe_plan(struct recipe *recipe, const struct tuning *tuning, struct error *error) {
    const struct request *request = &recipe->request;
    uint32_t dispatches = 0;
    recipe->plans = calloc(request->step_count, sizeof *recipe->plans);
    if (!recipe->plans)
        return FAIL(error, VKM_NO_MEMORY, "no host memory for the plan");
    for (uint32_t step = 0; step < request->step_count; step++) {
        struct plan *plan = &recipe->plans[step];
        if (!ops_plan(&request->steps[step], tuning, plan, error))
            return request_blame_step(request, step, error);
        dispatches += plan->count;
        recipe->cost += plan->cost;
        /* Steps run one after another, so they share their scratch. */
        recipe->scratch_size = MAX(recipe->scratch_size, plan->scratch_size);
    }
    if (dispatches > GPU_BATCH_COMMANDS)
        return FAIL(error, VKM_TOO_LARGE, "the steps take %" PRIu32 " kernels; the limit is %d",
                    dispatches, GPU_BATCH_COMMANDS);
    recipe->dispatches = dispatches;
    recipe->pipelines = calloc(MAX(dispatches, 1), sizeof *recipe->pipelines);
    return recipe->pipelines || FAIL(error, VKM_NO_MEMORY, "no host memory for the plan");
}

enum progress recipe_find_pipelines(struct recipe *recipe, struct pipelines *pipelines,
                                    bool needed_now, struct error *error) {
    if (recipe->has_pipelines)
        return PROGRESS_DONE;
    enum progress all = PROGRESS_DONE;
    const struct gpu_pipeline **pipeline = recipe->pipelines;
    for (uint32_t step = 0; step < recipe->request.step_count; step++) {
        const struct plan *plan = &recipe->plans[step];
        for (uint32_t i = 0; i < plan->count; i++, pipeline++) {
            if (*pipeline)
                continue;
            enum progress one =
                pipelines_get(pipelines, &plan->dispatches[i].kernel, needed_now, pipeline, error);
            if (one == PROGRESS_FAILED)
                return one;
            if (one == PROGRESS_WAITING)
                all = one;
        }
    }
    recipe->has_pipelines = all == PROGRESS_DONE;
    return all;
}

void recipe_release(struct recipe *recipe) {
    if (--recipe->references)
        return;
    for (uint32_t i = 0; recipe->plans && i < recipe->request.step_count; i++)
        plan_free(&recipe->plans[i]);
    request_free(&recipe->request);
    free(recipe->plans);
    free(recipe->pipelines);
    free(recipe->pattern);
    free(recipe);
}

/* Chains whose steps pass their results on the device, most of them after a compaction. Each must
 * end as its steps do one by one, in the same bits and shape or in the same refusal. */
#include <stdlib.h>
#include <string.h>

#include "data.h"
#include "factors.h"
#include "programs.h"
#include "suite.h"
#include "transcript.h"
#include "trial.h"

enum { MAX_STEP_ARGS = INPUTS + MAX_STAGE_OPTIONS + 2 };

/* It points into itself, so it must not move. */
struct script {
    vkm_tensor tensors[SOURCES + MAX_STAGES];
    vkm_arg args[MAX_STAGES][MAX_STEP_ARGS];
    vkm_step steps[MAX_STAGES];
    size_t count;
};

static void write_step(struct script *script, const struct stage *stage) {
    vkm_arg *arg = script->args[script->count];
    vkm_tensor *result = &script->tensors[SOURCES + script->count];
    script->steps[script->count++] = (vkm_step){stage->operation, arg};
    for (size_t i = 0; i < COUNT(stage->inputs) && stage->inputs[i].name; i++)
        *arg++ = vkm_input(stage->inputs[i].name, &script->tensors[stage->inputs[i].tensor]);
    for (size_t i = 0; i < COUNT(stage->options) && stage->options[i].name; i++)
        *arg++ = stage->options[i];
    *arg++ = vkm_output(stage->output ? stage->output : "out", result);
    *arg = vkm_end();
    *result = vkm_intermediate();
}

static void write_script(struct script *script, const struct program *program,
                         const vkm_tensor *sources) {
    *script = (struct script){0};
    memcpy(script->tensors, sources, SOURCES * sizeof *sources);
    for (size_t i = 0; i < MAX_STAGES && program->stages[i].operation; i++)
        write_step(script, &program->stages[i]);
}

static struct shape shape_of(const vkm_tensor *tensor) {
    struct shape shape = {.ndim = tensor->ndim};
    memcpy(shape.dims, tensor->shape, sizeof shape.dims);
    return shape;
}

static uint64_t bytes_of(const vkm_tensor *tensor) {
    struct shape shape = shape_of(tensor);
    return shape_count(&shape) * vkm_dtype_size(tensor->dtype);
}

/* Leaves each result in ordinary memory, for the caller to free. */
static vkm_status run_one_by_one(struct run *run, struct script *script) {
    vkm_status status = VKM_OK;
    for (size_t i = 0; status == VKM_OK && i < script->count; i++) {
        vkm_tensor *result = &script->tensors[SOURCES + i];
        *result = (vkm_tensor){0};
        status = vkm_describe(run->client, &script->steps[i], 1);
        result->data = allocate(bytes_of(result), 1);
        if (status == VKM_OK)
            status = vkm_run(run->client, &script->steps[i], 1, NULL);
    }
    return status;
}

static bool check_end(struct run *run, struct array *out, const vkm_tensor *got,
                      const vkm_tensor *want) {
    struct shape got_shape = shape_of(got), want_shape = shape_of(want);
    if (got->dtype != want->dtype || !same_shape(&got_shape, &want_shape))
        return fail(run, "another type or shape than one by one");
    if (got->ndim)
        array_shorten(out, got->shape[0]);
    if (!array_check_output(run, out))
        return false;
    void *elements = array_elements(out);
    bool passed =
        same_bytes(run, elements, want->data, bytes_of(want), "other bits than one by one") &&
        transcript_note(run, out->bytes, out->size);
    free(elements);
    return passed;
}

/* `want` is NULL if a step was refused. */
static bool run_linked(struct run *run, const struct spec *spec, struct script *script,
                       const vkm_tensor *want) {
    struct random random = {spec->seed};
    struct array out = {0};
    vkm_tensor *result = &script->tensors[SOURCES + script->count - 1];
    *result = (vkm_tensor){0};
    vkm_status status = vkm_describe(run->client, script->steps, script->count);
    if (status != VKM_OK)
        return (want ? succeeds : is_refusal)(run, status);
    struct shape room = shape_of(result);
    if (want && spec->room == EXACT_ROOM)
        room = shape_of(want);
    bool passed = array_create(run, &out, result->dtype, &room, spec->out, NULL, &random);
    *result = out.tensor;
    passed = passed &&
             (want ? succeeds
                   : is_refusal)(run, vkm_run(run->client, script->steps, script->count, NULL)) &&
             (!want || check_end(run, &out, result, want));
    array_free(&out);
    return passed;
}

static bool check_program(struct run *run, const struct spec *spec, const vkm_tensor *sources) {
    const struct program *program = programs;
    while (strcmp(program->title, spec->title) != 0)
        program++;
    struct script alone, linked;
    write_script(&alone, program, sources);
    write_script(&linked, program, sources);
    vkm_status status = run_one_by_one(run, &alone);
    const vkm_tensor *want = status == VKM_OK ? &alone.tensors[SOURCES + alone.count - 1] : NULL;
    /* Only too few elements excuse a refusal. */
    bool may_refuse = bytes_of(&alone.tensors[KEPT]) < FEWEST_KEPT * sizeof(float);
    bool passed = (want || !may_refuse ? succeeds : is_refusal)(run, status) &&
                  run_linked(run, spec, &linked, want);
    for (size_t i = 0; i < alone.count; i++)
        free(alone.tensors[SOURCES + i].data);
    return passed;
}

static bool check_linked(struct run *run, const struct spec *spec) {
    struct random random = {spec->seed};
    uint64_t length = spec->shape.dims[0];
    struct spec small = {.operation = HISTOGRAM, .dtype = VKM_U32, .shape = spec->shape};
    small.bins = length < KEY_BINS ? length : KEY_BINS;
    small.pattern = one_in(&random, 2) ? RANDOM : FEW;
    void *keys = data_input(&small, &random);
    struct trial trial;
    bool passed = trial_create(run, &trial, spec);
    const vkm_tensor sources[SOURCES] = {trial.inputs[0].tensor, trial.inputs[1].tensor,
                                         vkm_vector(VKM_U32, keys, length)};
    passed = passed && check_program(run, spec, sources);
    trial_free(&trial);
    free(keys);
    return passed;
}

void add_linked_cases(struct suite *suite) {
    /* A chain is planned for the most that could be kept, which may take other paths than what is.
     * A sample has only the first few. */
    enum { USUAL = 5 };
    static const struct {
        uint64_t length;
        enum density density;
    } selections[] = {{20001, HALF},      {20001, NO_ELEMENT},  {20001, EVERY_ELEMENT},
                      {20001, ONLY_LAST}, {20001, RARE},        {200, HALF},
                      {200, NO_ELEMENT},  {200, EVERY_ELEMENT}, {0, HALF},
                      {1200001, BANDS},   {1200001, RARE}};
    suite_begin(suite, "chains/linked");
    for (const struct program *program = programs; program->title; program++) {
        suite->families++;
        suite->optional = !program->usual;
        for (size_t i = 0; i < COUNT(selections); i++) {
            struct spec spec = {.operation = COMPACT, .dtype = VKM_F32, .title = program->title};
            spec = vary_keys_and_places(&suite->random, spec, SHAPE(selections[i].length));
            spec.second = (struct operand){VKM_U8, spec.shape, spec.second.place};
            spec.pattern = CENTRED;
            spec.density = selections[i].density;
            spec.room = random_below(&suite->random, SPARE_ROOM);
            spec.out.memory = random_below(&suite->random, MEMORIES);
            suite_add_spare(suite, check_linked, spec, i >= USUAL);
        }
    }
}

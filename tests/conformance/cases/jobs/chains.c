/* Chains whose steps pass their results on the device, most of them after a compaction. Each must
 * end as its steps do one by one, in the same bits and shape or in the same refusal. */
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/cases/cases.h"
#include "tests/conformance/cases/factors.h"
#include "tests/conformance/cases/jobs/chain_templates.h"
#include "tests/conformance/data/data.h"
#include "tests/conformance/transcript.h"

enum { MAX_STEP_ARGS = INPUTS + MAX_STEP_OPTIONS + 2 };

/* The steps and tensors of a template. It points into itself, so it must not move. */
struct chain {
    vkm_tensor tensors[SOURCES + MAX_STEPS];
    vkm_arg args[MAX_STEPS][MAX_STEP_ARGS];
    vkm_step steps[MAX_STEPS];
    size_t count;
};

static void add_step(struct chain *chain, const struct step_template *step) {
    vkm_arg *arg = chain->args[chain->count];
    vkm_tensor *result = &chain->tensors[SOURCES + chain->count];
    chain->steps[chain->count++] = (vkm_step){step->operation, arg};
    for (size_t i = 0; i < COUNT(step->inputs) && step->inputs[i].name; i++)
        *arg++ = vkm_input(step->inputs[i].name, &chain->tensors[step->inputs[i].tensor]);
    for (size_t i = 0; i < COUNT(step->options) && step->options[i].name; i++)
        *arg++ = step->options[i];
    *arg++ = vkm_output(step->output ? step->output : "out", result);
    *arg = vkm_end();
    *result = vkm_intermediate();
}

static void build_chain(struct chain *chain, const struct chain_template *tmpl,
                        const vkm_tensor *sources) {
    *chain = (struct chain){0};
    memcpy(chain->tensors, sources, SOURCES * sizeof *sources);
    for (size_t i = 0; i < MAX_STEPS && tmpl->steps[i].operation; i++)
        add_step(chain, &tmpl->steps[i]);
}

/* Runs each step as a job of its own. Leaves each result in ordinary memory, for the caller to
 * free. */
static vkm_status run_one_by_one(struct run *run, struct chain *chain) {
    vkm_status status = VKM_OK;
    for (size_t i = 0; status == VKM_OK && i < chain->count; i++) {
        vkm_tensor *result = &chain->tensors[SOURCES + i];
        *result = (vkm_tensor){0};
        status = vkm_describe(run->client, &chain->steps[i], 1);
        result->data = allocate(tensor_bytes(result), 1);
        if (status == VKM_OK)
            status = vkm_run(run->client, &chain->steps[i], 1, NULL);
    }
    return status;
}

static bool check_end(struct run *run, struct array *out, const vkm_tensor *got,
                      const vkm_tensor *want) {
    struct shape got_shape = tensor_shape(got), want_shape = tensor_shape(want);
    if (got->dtype != want->dtype || !same_shape(&got_shape, &want_shape))
        return fail(run, "another type or shape than one by one");
    if (got->ndim)
        array_shorten(out, got->shape[0]);
    if (!array_check_output(run, out))
        return false;
    void *elements = array_elements(out);
    bool passed =
        same_bytes(run, elements, want->data, tensor_bytes(want), "other bits than one by one") &&
        transcript_note(run, out->bytes, out->size);
    free(elements);
    return passed;
}

/* Runs the steps as one job. `want` is their result one by one, or NULL if a step was refused. */
static bool run_linked(struct run *run, const struct spec *spec, struct chain *chain,
                       const vkm_tensor *want) {
    struct random random = {spec->seed};
    struct array out = {0};
    vkm_tensor *result = &chain->tensors[SOURCES + chain->count - 1];
    *result = (vkm_tensor){0};
    vkm_status status = vkm_describe(run->client, chain->steps, chain->count);
    if (status != VKM_OK)
        return (want ? succeeds : is_refusal)(run, status);
    struct shape capacity = tensor_shape(result);
    if (want && spec->capacity == EXACT_CAPACITY)
        capacity = tensor_shape(want);
    bool passed = array_create(run, &out, result->dtype, &capacity, spec->out, NULL, &random);
    *result = out.tensor;
    passed = passed &&
             (want ? succeeds
                   : is_refusal)(run, vkm_run(run->client, chain->steps, chain->count, NULL)) &&
             (!want || check_end(run, &out, result, want));
    array_free(&out);
    return passed;
}

static bool check_template(struct run *run, const struct spec *spec, const vkm_tensor *sources) {
    const struct chain_template *tmpl = chain_templates;
    while (strcmp(tmpl->title, spec->title) != 0)
        tmpl++;
    struct chain alone, linked;
    build_chain(&alone, tmpl, sources);
    build_chain(&linked, tmpl, sources);
    vkm_status status = run_one_by_one(run, &alone);
    const vkm_tensor *want = status == VKM_OK ? &alone.tensors[SOURCES + alone.count - 1] : NULL;
    /* Only too few elements excuse a refusal. */
    bool may_refuse = tensor_bytes(&alone.tensors[KEPT]) < FEWEST_KEPT * sizeof(float);
    bool passed = (want || !may_refuse ? succeeds : is_refusal)(run, status) &&
                  run_linked(run, spec, &linked, want);
    for (size_t i = 0; i < alone.count; i++)
        free(alone.tensors[SOURCES + i].data);
    return passed;
}

static bool check_chain(struct run *run, const struct spec *spec) {
    struct random random = {spec->seed};
    uint64_t length = spec->op.shape.dims[0];
    struct spec small = {.op = {.kind = HISTOGRAM, .dtype = VKM_U32, .shape = spec->op.shape}};
    small.op.bins = length < KEY_BINS ? length : KEY_BINS;
    small.pattern = one_in(&random, 2) ? RANDOM : FEW;
    void *keys = data_input(&small, &random);
    struct fixture fixture;
    bool passed = fixture_create(run, &fixture, spec);
    const vkm_tensor sources[SOURCES] = {fixture.input_tensors[INPUT_X],
                                         fixture.input_tensors[INPUT_SECOND],
                                         vkm_vector(VKM_U32, keys, length)};
    passed = passed && check_template(run, spec, sources);
    fixture_free(&fixture);
    free(keys);
    return passed;
}

void add_chain_cases(struct suite *suite) {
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
    for (const struct chain_template *tmpl = chain_templates; tmpl->title; tmpl++) {
        suite->families++;
        suite->optional = !tmpl->usual;
        for (size_t i = 0; i < COUNT(selections); i++) {
            struct spec spec = {.op = {.kind = COMPACT, .dtype = VKM_F32}, .title = tmpl->title};
            spec = vary_keys_and_placements(&suite->random, spec, SHAPE(selections[i].length));
            spec.op.second = (struct operand){VKM_U8, spec.op.shape};
            spec.pattern = CENTRED;
            spec.density = selections[i].density;
            spec.capacity = random_below(&suite->random, EXTRA_CAPACITY);
            spec.out.memory = random_below(&suite->random, MEMORIES);
            suite_add_optional(suite, check_chain, spec, i >= USUAL);
        }
    }
}

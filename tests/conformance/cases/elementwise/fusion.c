/* Random chains of elementwise steps, which the daemon fuses with each other and with the step that
 * ends them. Each must leave the very bytes that its steps do as separate jobs. */
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/cases/cases.h"
#include "tests/conformance/cases/elementwise/random_chain.h"
#include "tests/conformance/cases/factors.h"
#include "tests/conformance/transcript.h"

static const struct chain_recipe recipes[] = {
    {"a few steps and map", 4, .ending = MAP},
    {"a few steps and reduce", 3, .ending = REDUCE},
    {"a few steps and scan", 3, .ending = SCAN},
    {"a few steps and compact", 3, .ending = COMPACT},
    {"views and map", 6, .views = true, .ending = MAP},
    {"views and reduce", 5, .views = true, .ending = REDUCE},
    {"overwrites and reduce", 6, .overwrites = true, .ending = REDUCE},
    {"overwrites, views and map", 7, .views = true, .overwrites = true, .ending = MAP},
    /* This has more steps and inputs than one kernel takes. */
    {"many steps and reduce", 30, .ending = REDUCE},
    /* A sample has none of the rest. */
    {"views and scan", 5, .views = true, .ending = SCAN},
    {"views and compact", 5, .views = true, .ending = COMPACT},
    {"overwrites and compact", 6, .overwrites = true, .ending = COMPACT},
    {"many steps, overwrites, views and scan", 56, true, true, .ending = SCAN},
    {"many steps and map", 56, .ending = MAP},
};
enum { USUAL_RECIPES = 9 };

/* Builds a step whose tensors are those of the chain's values, or views of them. */
static const vkm_step *link_step(struct chain_step *step) {
    vkm_tensor inputs[INPUTS] = {0};
    op_step_init(&step->step, &step->op, inputs, &step->writes->tensor);
    for (vkm_arg *arg = step->step.args; arg->kind != VKM_ARG_END; arg++) {
        if (arg->kind != VKM_ARG_INPUT)
            continue;
        ptrdiff_t input = arg->value.input - inputs;
        vkm_tensor *view = &step->views[input];
        arg->value.input = view->flags ? view : &step->reads[input]->tensor;
    }
    return &step->step.step;
}

static bool run_linked(struct run *run, struct random_chain *chain) {
    vkm_step steps[MAX_CHAIN_STEPS];
    for (size_t i = 0; i < chain->step_count; i++)
        steps[i] = *link_step(&chain->steps[i]);
    return succeeds(run, vkm_run(run->client, steps, chain->step_count, NULL));
}

/* Turns a view into a tensor in the memory of the dense result that it views. */
static void resolve_view(vkm_tensor *view, const vkm_tensor *source) {
    view->flags = VKM_TENSOR_STRIDED;
    view->dtype = source->dtype;
    view->buffer = source->buffer;
    view->data = source->buffer ? NULL : (char *)source->data + view->offset;
    view->offset = source->buffer ? source->offset + view->offset : 0;
}

/* Runs each step as a job of its own, with the intermediates in ordinary memory. */
static bool run_one_by_one(struct run *run, struct random_chain *chain) {
    for (struct chain_step *step = chain->steps; step < chain->steps + chain->step_count; step++) {
        struct chain_value *value = step->writes;
        if (!value->array.bytes) {
            array_create(run, &value->array, value->operand.dtype, &value->operand.shape,
                         (struct placement){0}, NULL, &(struct random){0});
            value->tensor = value->array.tensor;
        }
        for (enum input input = INPUT_X; input < INPUTS; input++)
            if (step->views[input].flags)
                resolve_view(&step->views[input], &step->reads[input]->tensor);
        if (!succeeds(run, vkm_run(run->client, link_step(step), 1, NULL)))
            return false;
    }
    return true;
}

/* Compares every array that the client has, with its gaps and guards. */
static bool check_arrays(struct run *run, struct random_chain *linked, struct random_chain *alone) {
    for (size_t i = 0; i < linked->value_count; i++) {
        struct array *got = &linked->values[i].array, *want = &alone->values[i].array;
        if (!got->bytes)
            continue;
        char complaint[64];
        snprintf(complaint, sizeof complaint, "value %zu has other bits than one by one", i);
        if (linked->values[i].tensor.shape[0] != alone->values[i].tensor.shape[0])
            return fail(run, "value %zu has another length than one by one", i);
        if (!array_fetch(run, got) || !array_fetch(run, want) ||
            !same_bytes(run, got->bytes, want->bytes, got->size, complaint) ||
            !transcript_note(run, got->bytes, got->size))
            return false;
    }
    return true;
}

/* Only the first transport runs the steps one by one, since the others must match its bytes. */
static bool check_fusion(struct run *run, const struct spec *spec) {
    const struct chain_recipe *recipe = recipes;
    while (strcmp(recipe->title, spec->title) != 0)
        recipe++;
    struct random_chain *linked = allocate(1, sizeof *linked), *alone = allocate(1, sizeof *alone);
    bool passed = random_chain_create(run, linked, spec, recipe) && run_linked(run, linked);
    if (!run->transcript->replaying)
        passed =
            passed && random_chain_create(run, alone, spec, recipe) && run_one_by_one(run, alone);
    passed = passed && check_arrays(run, linked, run->transcript->replaying ? linked : alone);
    random_chain_free(linked);
    random_chain_free(alone);
    free(linked);
    free(alone);
    return passed;
}

void add_fusion_cases(struct suite *suite) {
    struct random *random = &suite->random;
    suite_begin(suite, "elementwise/fusion");
    for (size_t i = 0; i < COUNT(recipes) * (suite->full ? 150 : 20); i++) {
        const struct chain_recipe *recipe = &recipes[i % COUNT(recipes)];
        struct spec spec = {.op = {.kind = MAP, .map = ADD, .scalar = 1}, .title = recipe->title};
        spec.op.dtype = one_in(random, 2) ? VKM_F32 : all_types[random_below(random, TYPES)];
        /* A view cannot be laid over an empty array, and a sample has no use for a tiny one. */
        uint64_t least = i < USUAL_RECIPES ? 500 : recipe->views || recipe->overwrites;
        uint64_t most = i < USUAL_RECIPES ? 20000 : UINT64_MAX;
        do {
            spec.op.shape = (struct shape){0};
            choose_shape((unsigned)random_below(random, SHAPE_CLASSES), random, &spec);
        } while (shape_count(&spec.op.shape) < least || shape_count(&spec.op.shape) > most);
        spec.x = any_placement(random, LAYOUTS, (unsigned)random_below(random, STORAGES));
        spec.pattern = CENTRED;
        suite->optional = i >= USUAL_RECIPES;
        suite_add(suite, check_fusion, spec);
    }
}

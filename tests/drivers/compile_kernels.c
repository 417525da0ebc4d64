/* vkmill-compile-kernels SUBGROUP_SIZE makes the best device's driver compile the general kernels
 * and those of common jobs. It runs none, so the driver need only pretend to have a GPU. */
#include <search.h>

#include "daemon/gpu/device.h"
#include "daemon/gpu/pipeline.h"
#include "proto/containers.h"
#include "tests/ops/plans.h"

#define MAX_KERNELS 4096

static uint32_t subgroup_size;
static struct gpu *gpu;
static struct kernel kernels[MAX_KERNELS];
static size_t kernel_count;

static void collect(struct step step) {
    const struct gpu_traits *traits = &gpu_info(gpu)->traits;
    struct plan plan = planned(traits, &step);
    assert_fits_device(&plan, traits);
    assert_true(kernel_count + plan.count <= MAX_KERNELS);
    for (uint32_t i = 0; i < plan.count; i++)
        lsearch(&plan.dispatches[i].kernel, kernels, &kernel_count, sizeof *kernels,
                compare_kernels);
    plan_free(&plan);
}

static struct step with_option(struct step step, enum option_id id, struct option_value value) {
    step.options[id] = value;
    return step;
}

static struct step with_input(struct step step, unsigned position, struct operand input) {
    step.inputs[position] = input;
    return step;
}

static void collect_along(struct operand x, int64_t axis) {
    struct step argsort = step_of(OPERATION_SORT, x);
    argsort.outputs[OUTPUT_INDICES].given = true;
    const struct step steps[] = {
        step_of(OPERATION_SCAN, x),
        step_of(OPERATION_REDUCE, x),
        with_option(step_of(OPERATION_REDUCE, x), OPTION_OP, choice(FOLD_ARGMAX)),
        step_of(OPERATION_SOFTMAX, x),
        step_of(OPERATION_SORT, x),
        argsort,
        with_option(step_of(OPERATION_TOPK, x), OPTION_K, integer(10)),
    };
    for (size_t i = 0; i < COUNT(steps); i++)
        collect(with_option(steps[i], OPTION_AXIS, integer(axis)));
}

static void collect_on_vector(struct operand x) {
    const struct operand integers = tensor(VKM_I64, SHAPE(1000));
    const struct step map = with_input(step_of(OPERATION_MAP, x), 1, x);
    const struct step steps[] = {
        with_input(step_of(OPERATION_SCAN, x), 1, integers),
        with_input(step_of(OPERATION_REDUCE, x), 1, integers),
        with_input(step_of(OPERATION_SOFTMAX, x), 2, integers),
        with_input(step_of(OPERATION_SORT, x), 2, integers),
        with_input(step_of(OPERATION_GATHER, x), 1, integers),
        with_input(step_of(OPERATION_SEARCHSORTED, x), 1, x),
        with_input(step_of(OPERATION_COMPACT, x), 1, x),
        step_of(OPERATION_RUNS, x),
        with_option(map, OPTION_OP, choice(MAP_DIV)),
        with_option(map, OPTION_OP, choice(MAP_LT)),
        with_option(step_of(OPERATION_COPY, x), OPTION_OUT_DTYPE, dtype_choice(VKM_F16)),
        with_option(step_of(OPERATION_HISTOGRAM, integers), OPTION_BINS, integer(256)),
    };
    for (size_t i = 0; i < COUNT(steps); i++)
        collect(steps[i]);
}

static void the_common_kernels_compile(void **state) {
    (void)state;
    static const vkm_dtype dtypes[] = {VKM_F32, VKM_I64, VKM_F16};
    struct error error;
    gpu = gpu_create(false, &error);
    if (!gpu || !gpu_open(gpu, NULL, &error))
        fail_msg("%s", error.message);
    /* The daemon prefers subgroups of 32, but takes 64 on a GPU that has no other size. */
    ((struct gpu_info *)gpu_info(gpu))->traits.subgroup_size = subgroup_size;
    const struct general_set *general = general_set_of(&gpu_info(gpu)->traits);
    for (; kernel_count < general->count; kernel_count++)
        kernels[kernel_count] = general->kernels[kernel_count];
    for (size_t i = 0; i < COUNT(dtypes); i++) {
        collect_along(tensor(dtypes[i], SHAPE(1000)), 0);
        collect_along(tensor(dtypes[i], SHAPE(1 << 24)), 0);
        collect_along(tensor(dtypes[i], SHAPE(4096, 100)), 0);
        collect_along(tensor(dtypes[i], SHAPE(4096, 100)), 1);
        collect_on_vector(tensor(dtypes[i], SHAPE(1 << 20)));
    }
    for (size_t i = 0; i < kernel_count; i++) {
        struct gpu_pipeline *pipeline =
            gpu_pipeline_create(gpu, &kernels[i], (struct gpu_binary){0}, NULL, &error);
        if (!pipeline)
            fail_msg("%s", error.message);
        gpu_pipeline_destroy(gpu, pipeline);
    }
    print_message("%s compiled %zu kernels for subgroups of %u\n",
                  gpu_info(gpu)->devices[gpu_info(gpu)->index].name, kernel_count, subgroup_size);
    gpu_destroy(gpu);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_common_kernels_compile)};
    subgroup_size = argc == 2 ? (uint32_t)strtoul(argv[1], NULL, 10) : 0;
    if (subgroup_size)
        return cmocka_run_group_tests(tests, NULL, NULL);
    fputs("usage: vkmill-compile-kernels SUBGROUP_SIZE\n", stderr);
    return 2;
}

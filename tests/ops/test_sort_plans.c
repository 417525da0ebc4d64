/* Tests the plans of sort, topk and histogram. */
#include "daemon/ops/histogram/args.h"
#include "daemon/ops/topk/args.h"
#include "tests/ops/plans.h"

static struct step topk_of(struct operand x, int64_t k) {
    struct step step = step_of(OPERATION_TOPK, x);
    step.options[OPTION_K] = integer(k);
    return step;
}

static uint64_t scratch_of(struct step step) {
    struct plan plan = planned(&nvidia, &step);
    uint64_t size = plan.scratch_size;
    plan_free(&plan);
    return size;
}

static void a_digit_takes_one_sweep_only_where_the_driver_allows(void **state) {
    (void)state;
    struct step step = step_of(OPERATION_SORT, tensor(VKM_I16, SHAPE(50000)));
    assert_shaders(&nvidia, step, "clear_u32 count_u32 sweep_u32 sweep_u32 ");
    assert_shaders(&without_f64, step,
                   "count_u32 reduce_u32 scan_u32 scan_u32 sweep_u32 "
                   "count_u32 reduce_u32 scan_u32 scan_u32 sweep_u32 ");
}

static void short_rows_of_any_length_share_one_pipeline(void **state) {
    (void)state;
    struct step one = step_of(OPERATION_SORT, tensor(VKM_U32, SHAPE(1)));
    struct step many = step_of(OPERATION_SORT, tensor(VKM_I32, SHAPE(700, 4096)));
    many.options[OPTION_DESCENDING].flag = true;
    struct plan a = planned(&nvidia, &one), b = planned(&nvidia, &many);
    assert_int_equal(a.count + b.count, 2);
    assert_int_equal(a.scratch_size + b.scratch_size, 0);
    assert_memory_equal(a.dispatches->kernel.constants, b.dispatches->kernel.constants,
                        sizeof a.dispatches->kernel.constants);
    plan_free(&a);
    plan_free(&b);
}

static void topk_sorts_only_what_it_selects(void **state) {
    (void)state;
    struct operand x = tensor(VKM_F16, SHAPE(64, 131072));
    assert_shaders(&nvidia, topk_of(x, 50), "select_u32 rows_u32 ");
    assert_shaders(&nvidia, topk_of(x, 4000),
                   "clear_u32 count_u32 choose_u32 count_u32 choose_u32 select_u32 scan_u64 "
                   "select_u32 rows_u32 ");
    assert_shaders(&nvidia, topk_of(x, 0), "");
}

static void scratch_is_as_the_manual_says(void **state) {
    (void)state;
    const uint64_t count = UINT64_C(1) << 28;
    struct step step = step_of(OPERATION_SORT, tensor(VKM_U32, SHAPE(count)));
    assert_in_range(scratch_of(step), 8 * count, 8 * count + count / 4);
    step.outputs[OUTPUT_INDICES].given = true;
    assert_in_range(scratch_of(step), 16 * count, 16 * count + count / 4);
    step.inputs[1] = tensor(VKM_F64, SHAPE(count));
    step.outputs[OUTPUT_VALUES].given = true;
    assert_in_range(scratch_of(step), 28 * count, 28 * count + count / 4);
    assert_in_range(scratch_of(topk_of(step.inputs[0], 50)), 1, count / 16);
}

static void a_tiled_histogram_keeps_its_rows_on_chip(void **state) {
    (void)state;
    struct step step = step_of(OPERATION_HISTOGRAM, tensor(VKM_U32, SHAPE(1 << 28)));
    step.options[OPTION_BINS] = integer(256);
    step.options[OPTION_TILE] = integer(4096);
    struct plan plan = planned(&nvidia, &step);
    struct dispatch dispatches[2] = {0};
    assert_int_equal(plan.count, 3);
    for (uint32_t i = 0; i < plan.count && i < 2; i++)
        dispatches[i] = plan.dispatches[i];
    const struct dispatch *counting = &dispatches[1];
    const uint32_t *constants = counting->kernel.constants;
    uint32_t slice = counting->args.rounds * constants[ID_THREADS] * constants[ID_ITEMS];
    assert_in_range((slice / 4096 + 1) * 256, HISTOGRAM_COUNTERS / 2, HISTOGRAM_COUNTERS);
    plan_free(&plan);
}

static struct step random_step(void) {
    uint64_t shape[3];
    size_t ndim = 1 + below(3);
    draw_shape(shape, ndim, 31);
    vkm_dtype dtype = (vkm_dtype)(1 + below(VKM_BF16));
    struct operand x = tensor(dtype == VKM_F64 ? VKM_F32 : dtype, ndim, shape);
    uint64_t axis = below(ndim);
    struct step step = below(2) ? step_of(OPERATION_SORT, x)
                                : topk_of(x, (int64_t)(1 + (below(shape[axis]) >> below(16))));
    step.options[OPTION_AXIS] = integer((int64_t)axis);
    step.outputs[OUTPUT_INDICES].given = below(2);
    if (step.operation->id == OPERATION_SORT && below(2)) {
        step.inputs[1] = tensor(below(2) ? VKM_U8 : VKM_I64, ndim, shape);
        step.outputs[OUTPUT_VALUES].given = true;
    }
    return step;
}

/* A client can rewrite its inputs and outputs at any time. So places that come from counting are
 * used only on a copy, no output is read, and all that follows a wait asks whether it ran out. */
static void assert_trusts_only_scratch(const struct plan *plan) {
    bool waited = false;
    for (const struct dispatch *one = plan->dispatches; one < plan->dispatches + plan->count;
         one++) {
        const struct shader *shader = one->kernel.shader;
        if (strstr(shader->name, "sweep") || one->kernel.constants[ID_MODE] != SELECT_TILES)
            assert_in_range(one->bases[ARG_IN], BASE_SCRATCH, BASE_SNAPSHOT);
        assert_true(one->bases[ARG_IN] < BASE_OUTPUT && one->bases[ARG_SIDE_IN] < BASE_OUTPUT);
        assert_int_equal((one->args.flags & FLAG_MAY_FOLLOW_FAULT) != 0, waited);
        waited = waited || one->kernel.constants[ID_PASS] == PASS_LOOK_BACK;
    }
}

static void assert_shared_memory_fits(const struct dispatch *dispatch,
                                      const struct gpu_traits *device) {
    const uint32_t *constants = dispatch->kernel.constants;
    uint64_t capacity = device->shared_bytes / 4 - 2 * DIGITS;
    assert_in_range((uint64_t)constants[ID_THREADS] * constants[ID_ITEMS], 1, capacity);
    assert_in_range((uint64_t)constants[ID_THREADS] / device->subgroup_size * DIGITS, 1, capacity);
}

static void random_plans_fit_the_device_and_trust_no_client_memory(void **state) {
    (void)state;
    for (unsigned round = 0; round < 10000; round++) {
        const struct gpu_traits device = draw_device();
        struct step step = random_step();
        struct plan plan = planned(&device, &step);
        assert_fits_device(&plan, &device);
        assert_trusts_only_scratch(&plan);
        for (uint32_t i = 0; i < plan.count; i++) {
            const struct kernel *kernel = &plan.dispatches[i].kernel;
            bool only_copies =
                kernel->constants[ID_TEAM] || strstr(kernel->shader->name, "transpose");
            if (kernel->constants[ID_ITEMS] && !only_copies)
                assert_shared_memory_fits(&plan.dispatches[i], &device);
        }
        plan_free(&plan);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_digit_takes_one_sweep_only_where_the_driver_allows),
        cmocka_unit_test(short_rows_of_any_length_share_one_pipeline),
        cmocka_unit_test(topk_sorts_only_what_it_selects),
        cmocka_unit_test(scratch_is_as_the_manual_says),
        cmocka_unit_test(a_tiled_histogram_keeps_its_rows_on_chip),
        cmocka_unit_test(random_plans_fit_the_device_and_trust_no_client_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

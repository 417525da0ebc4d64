/* Tests the plans of scans, reductions, softmaxes and copies. */
#include "tests/ops/plans.h"

static void scans_look_back_only_where_the_driver_allows(void **state) {
    (void)state;
    struct step step = step_of(OPERATION_SCAN, tensor(VKM_U32, SHAPE(1 << 26)));
    assert_shaders(&nvidia, step, "clear_u32 scan_u32 ");
    assert_shaders(&without_f64, step, "reduce_u32 reduce_u32 scan_u32 scan_u32 scan_u32 ");
}

static void an_f32_sum_looks_back_only_within_its_error_bound(void **state) {
    (void)state;
    struct step step = step_of(OPERATION_SCAN, tensor(VKM_F32, SHAPE(UINT64_C(1) << 32)));
    assert_shaders(&nvidia, step, "clear_u32 scan_f32 ");
    step.inputs[0].layout.shape[0]++;
    assert_shaders(&nvidia, step, "scan_f32 scan_f32 scan_f32 ");
}

static void a_small_state_takes_no_dispatch_to_clear(void **state) {
    (void)state;
    assert_shaders(&nvidia, step_of(OPERATION_SCAN, tensor(VKM_U32, SHAPE(1 << 24))), "scan_u32 ");
    struct step sum = step_of(OPERATION_REDUCE, tensor(VKM_F32, SHAPE(1 << 24)));
    assert_shaders(&nvidia, sum, "reduce_f32 ");
    assert_shaders(&without_f64, sum, "reduce_f32 ");
}

static void only_other_layouts_pay_for_a_copy(void **state) {
    (void)state;
    struct step step = step_of(OPERATION_SOFTMAX, tensor(VKM_F16, SHAPE(8, 3, 5)));
    assert_shaders(&nvidia, step, "softmax_f32 ");
    step.inputs[1] = tensor(VKM_U8, SHAPE(5));
    assert_shaders(&nvidia, step, "softmax_f32 ");
    step.inputs[0].layout.pack_lanes = step.outputs[0].layout.pack_lanes = 4;
    assert_shaders(&nvidia, step, "relayout_u32 softmax_f32 relayout_u32 ");
}

static struct operand with_strides(struct operand x, uint64_t first, uint64_t second) {
    x.layout.has_strides = true;
    x.layout.strides[0] = first;
    x.layout.strides[1] = second;
    return x;
}

static void views_are_not_copied_to_scratch(void **state) {
    (void)state;
    const struct operand dense = tensor(VKM_F32, SHAPE(4096, 1000));
    const struct operand views[] = {with_strides(dense, 1024, 1), with_strides(dense, 1, 4096),
                                    with_strides(dense, 0, 1), with_strides(dense, 4000, 2)};
    const enum operation_id ids[] = {OPERATION_SCAN, OPERATION_REDUCE, OPERATION_SOFTMAX};
    for (unsigned i = 0; i < 4 * 3 * 2; i++) {
        struct step step = step_of(ids[i / 4 % 3], views[i % 4]);
        step.options[OPTION_AXIS] = integer(i / 12);
        struct plan plan = planned(&nvidia, &step);
        assert_in_range(plan.scratch_size, 0, step.inputs[0].layout.elements * sizeof(float) / 4);
        plan_free(&plan);
    }
    assert_shaders(&nvidia, step_of(OPERATION_COPY, views[1]), "transpose_u32 ");
}

static void nothing_to_write_means_no_dispatch(void **state) {
    (void)state;
    assert_shaders(&nvidia, step_of(OPERATION_SCAN, tensor(VKM_F32, SHAPE(4, 0))), "");
    assert_shaders(&nvidia, step_of(OPERATION_REDUCE, tensor(VKM_F32, SHAPE(4, 0))), "reduce_f32 ");
}

static struct step random_step(void) {
    static const vkm_dtype floats[] = {VKM_F16, VKM_F32, VKM_F64};
    enum operation_id id = (enum operation_id)below(OPERATION_COPY + 1);
    uint64_t shape[3];
    size_t ndim = id == OPERATION_SORT_OFFSET ? 2 : 1 + below(3);
    draw_shape(shape, ndim, 36);
    bool any_type = below(2);
    vkm_dtype dtype = any_type ? (vkm_dtype)(1 + below(VKM_BF16)) : floats[below(2)];
    struct step step = step_of(id, tensor(dtype, ndim, shape));
    step.options[OPTION_AXIS] = integer((int64_t)below(ndim));
    enum fold fold = (enum fold)below(id == OPERATION_REDUCE ? 8 : 4);
    step.options[OPTION_OP] = choice(fold);
    if (below(2) && fold != FOLD_ARGMIN && fold != FOLD_ARGMAX)
        step.options[OPTION_OUT_DTYPE] = dtype_choice(floats[below(3)]);
    if (id == OPERATION_SOFTMAX && below(2))
        step.inputs[1] = tensor(below(2) ? VKM_U8 : VKM_F32, 1, &shape[ndim - 1]);
    return step;
}

static void assert_tiles_cover(const struct dispatch *dispatch) {
    const uint32_t *constants = dispatch->kernel.constants;
    const struct dispatch_args *args = &dispatch->args;
    uint32_t threads = constants[ID_THREADS], slabs = constants[ID_SLABS] ? constants[ID_LINES] : 1;
    assert_int_equal(threads % (constants[ID_TEAM] * constants[ID_ACROSS]), 0);
    uint64_t run = (uint64_t)constants[ID_TEAM] * constants[ID_CHUNKS] * constants[ID_CHUNK];
    if (constants[ID_PASS] == PASS_ROUNDS) {
        assert_int_equal(constants[ID_LINES], 1);
        run *= args->rounds;
    }
    assert_in_range(args->extent, (args->tiles - 1) * run + 1, args->tiles * run);
    assert_true(args->inner_padded >= args->inner);
    assert_int_equal(args->lines, divide_up(args->outer, slabs) * args->inner_padded);
    uint64_t block = (uint64_t)threads / constants[ID_TEAM] * constants[ID_LINES] / slabs;
    assert_in_range(args->lines, (args->blocks - 1) * block + 1, args->blocks * block);
    assert_int_equal(args->groups, (uint64_t)args->blocks * args->tiles);
}

static void assert_reads_within(const struct dispatch *dispatch, const struct step *step,
                                const struct plan *plan) {
    const struct dispatch_args *args = &dispatch->args;
    uint64_t elements = args->outer * args->extent * args->inner;
    uint64_t bytes = elements * element_size((vkm_dtype)dispatch->kernel.constants[ID_IN_TYPE]);
    if (dispatch->bases[ARG_IN] == BASE_SCRATCH)
        assert_true(args->address[ARG_IN] + bytes <= plan->scratch_size);
    else
        assert_int_equal(bytes, step->inputs[0].layout.span);
}

static void random_plans_cover_their_tensors_and_fit_the_device(void **state) {
    (void)state;
    for (unsigned round = 0; round < 20000; round++) {
        const struct gpu_traits device = draw_device();
        struct step step = random_step();
        if (is_unsupported(&device, step))
            continue;
        struct plan plan = planned(&device, &step);
        assert_fits_device(&plan, &device);
        for (uint32_t i = 0; i < plan.count; i++) {
            const struct dispatch *dispatch = &plan.dispatches[i];
            if (dispatch->kernel.constants[ID_TEAM]) {
                assert_tiles_cover(dispatch);
                assert_reads_within(dispatch, &step, &plan);
            }
        }
        plan_free(&plan);
    }
}

static void random_views_fit_the_device(void **state) {
    (void)state;
    for (unsigned round = 0; round < 10000; round++) {
        const struct gpu_traits device = draw_device();
        struct step step = random_step();
        struct layout *layout = &step.inputs[0].layout;
        uint64_t stride = 1 + below(2), first = below(layout->ndim);
        layout->has_strides = true;
        for (uint32_t i = 0; i < layout->ndim; i++) {
            uint64_t axis = (first + i) % layout->ndim;
            layout->strides[axis] = below(8) ? stride : 0;
            stride *= layout->shape[axis] + below(2);
        }
        if (is_unsupported(&device, step))
            continue;
        struct plan plan = planned(&device, &step);
        assert_fits_device(&plan, &device);
        plan_free(&plan);
    }
}

static bool is_costly(enum operation_id id, vkm_dtype dtype, int op) {
    struct step step = step_of(id, tensor(dtype, SHAPE(4096, 1000)));
    if (op >= 0)
        step.options[OPTION_OP] = choice((uint32_t)op);
    struct plan plan = planned(&nvidia, &step);
    bool result = false;
    for (uint32_t i = 0; i < plan.count; i++)
        result |= plan.dispatches[i].is_costly;
    plan_free(&plan);
    return result;
}

static void only_slow_arithmetic_makes_a_dispatch_costly(void **state) {
    (void)state;
    assert_false(is_costly(OPERATION_SCAN, VKM_F64, -1));
    assert_true(is_costly(OPERATION_SCAN, VKM_F32, FOLD_PROD));
    assert_false(is_costly(OPERATION_SOFTMAX, VKM_F32, -1));
    assert_true(is_costly(OPERATION_SOFTMAX, VKM_F64, -1));
    assert_false(is_costly(OPERATION_MAP, VKM_F64, MAP_NEG));
    assert_false(is_costly(OPERATION_MAP, VKM_F16, MAP_EXP));
    assert_true(is_costly(OPERATION_MAP, VKM_F64, MAP_EXP));
    assert_true(is_costly(OPERATION_MAP, VKM_F32, MAP_LOG));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scans_look_back_only_where_the_driver_allows),
        cmocka_unit_test(an_f32_sum_looks_back_only_within_its_error_bound),
        cmocka_unit_test(a_small_state_takes_no_dispatch_to_clear),
        cmocka_unit_test(only_other_layouts_pay_for_a_copy),
        cmocka_unit_test(views_are_not_copied_to_scratch),
        cmocka_unit_test(nothing_to_write_means_no_dispatch),
        cmocka_unit_test(random_plans_cover_their_tensors_and_fit_the_device),
        cmocka_unit_test(random_views_fit_the_device),
        cmocka_unit_test(only_slow_arithmetic_makes_a_dispatch_costly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

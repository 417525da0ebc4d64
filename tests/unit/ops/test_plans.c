#include <stdio.h>
#include <stdlib.h>

#include "daemon/ops/geometry.h"
#include "tests/unit/ops/steps.h"

static struct plan planned(const struct gpu_traits *device, struct step *step) {
    struct tuning tuning = tuning_for(device);
    struct error error = {0};
    struct plan plan = {0};
    if (!ops_check(step, &tuning, &error) || !ops_plan(step, &tuning, &plan, &error))
        fail_msg("refused: %s", error.message);
    return plan;
}

/* `names` is the plan's shaders, each followed by a space. */
static void assert_shaders(const struct gpu_traits *device, struct step step, const char *names) {
    struct plan plan = planned(device, &step);
    char text[512] = "";
    size_t used = 0;
    for (uint32_t i = 0; i < plan.count; i++)
        used += (size_t)snprintf(text + used, sizeof text - used, "%s ",
                                 plan.dispatches[i].kernel.shader->name);
    plan_free(&plan);
    assert_string_equal(text, names);
}

static void scans_look_back_only_where_the_driver_allows(void **state) {
    (void)state;
    struct step step = step_of(OPERATION_SCAN, tensor(VKM_U32, SHAPE(1 << 22)));
    assert_shaders(&nvidia, step, "clear_u32 scan_u32 ");
    assert_shaders(&without_f64, step, "reduce_u32 scan_u32 scan_u32 ");
}

static void an_f32_sum_looks_back_only_within_its_error_bound(void **state) {
    (void)state;
    struct step step = step_of(OPERATION_SCAN, tensor(VKM_F32, SHAPE(UINT64_C(1) << 32)));
    assert_shaders(&nvidia, step, "clear_u32 scan_f32 ");
    step.inputs[0].layout.shape[0]++;
    assert_shaders(&nvidia, step, "reduce_f32 clear_u32 scan_f32 scan_f32 ");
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

static void nothing_to_write_means_no_dispatch(void **state) {
    (void)state;
    assert_shaders(&nvidia, step_of(OPERATION_SCAN, tensor(VKM_F32, SHAPE(4, 0))), "");
    assert_shaders(&nvidia, step_of(OPERATION_REDUCE, tensor(VKM_F32, SHAPE(4, 0))), "reduce_f32 ");
}

static unsigned short seed[3] = {1, 2, 3};

static uint64_t below(uint64_t bound) {
    return (uint64_t)(erand48(seed) * (double)bound);
}

/* Up to the limit of 2^36 elements, which no test could run. */
static struct step random_step(const struct gpu_traits *device) {
    static const vkm_dtype floats[] = {VKM_F16, VKM_F32, VKM_F64};
    enum operation_id id = (enum operation_id)below(OPERATION_COUNT);
    uint64_t shape[3];
    size_t ndim = id == OPERATION_SORT_OFFSET ? 2 : 1 + below(3);
    for (uint64_t axis = 0, bits_left = 36; axis < ndim; axis++) {
        uint64_t bits = below(bits_left + 1);
        shape[axis] = (UINT64_C(1) << bits) - below((UINT64_C(1) << bits) / 2 + 1);
        bits_left -= bits;
    }
    bool any_type = device->has_f64 && below(2);
    vkm_dtype dtype = any_type ? (vkm_dtype)(1 + below(7)) : floats[below(2)];
    struct step step = step_of(id, tensor(dtype, ndim, shape));
    step.options[OPTION_AXIS] = integer((int64_t)below(ndim));
    enum fold fold = (enum fold)below(id == OPERATION_REDUCE ? 8 : 4);
    step.options[OPTION_OP] = choice(fold);
    if (below(2) && fold != FOLD_ARGMIN && fold != FOLD_ARGMAX)
        step.options[OPTION_OUT_DTYPE] = dtype_choice(floats[below(device->has_f64 ? 3 : 2)]);
    if (id == OPERATION_SOFTMAX && below(2))
        step.inputs[1] = tensor(below(2) ? VKM_U8 : VKM_F32, 1, &shape[ndim - 1]);
    return step;
}

static void assert_tiles_cover(const struct dispatch *dispatch, const struct gpu_traits *device) {
    const uint32_t *constants = dispatch->kernel.constants;
    const struct job_record *record = &dispatch->record;
    uint32_t threads = constants[ID_THREADS];
    assert_in_range(threads, device->subgroup_size, device->max_threads);
    assert_int_equal(threads % (constants[ID_TEAM] * constants[ID_ACROSS]), 0);
    uint64_t tile = (uint64_t)constants[ID_TEAM] * constants[ID_CHUNKS] * constants[ID_CHUNK];
    assert_in_range(record->extent, (record->tiles - 1) * tile + 1, record->tiles * tile);
    uint64_t block = (uint64_t)threads / constants[ID_TEAM] * constants[ID_LINES];
    assert_in_range(record->lines, (record->blocks - 1) * block + 1, record->blocks * block);
    assert_int_equal(record->groups, (uint64_t)record->blocks * record->tiles);
}

static void assert_reads_within(const struct dispatch *dispatch, const struct step *step,
                                const struct plan *plan) {
    const struct job_record *record = &dispatch->record;
    uint64_t elements = record->lines / record->inner_padded * record->extent * record->inner;
    uint64_t bytes = elements * element_size((vkm_dtype)dispatch->kernel.constants[ID_IN_TYPE]);
    if (dispatch->bases[JOB_IN] == BASE_SCRATCH)
        assert_true(record->address[JOB_IN] + bytes <= plan->scratch_size);
    else
        assert_int_equal(bytes, step->inputs[0].layout.span);
}

static void random_plans_cover_their_tensors_and_fit_the_device(void **state) {
    (void)state;
    const struct gpu_traits devices[] = {nvidia,
                                         without_f64,
                                         {GPU_CLASS_OTHER, 64, 1024, 49152, true},
                                         {GPU_CLASS_OTHER, 8, 448, 16384, true},
                                         {GPU_CLASS_CPU, 4, 128, 32768, true}};
    for (unsigned round = 0; round < 20000; round++) {
        const struct gpu_traits *device = &devices[round % (sizeof devices / sizeof *devices)];
        struct step step = random_step(device);
        struct plan plan = planned(device, &step);
        assert_true(plan.count > 0);
        for (uint32_t i = 0; i < plan.count; i++) {
            const struct dispatch *dispatch = &plan.dispatches[i];
            assert_non_null(dispatch->kernel.shader->words);
            assert_true(device->has_f64 || !strstr(dispatch->kernel.shader->name, "f64"));
            if (dispatch->kernel.constants[ID_TEAM]) {
                assert_tiles_cover(dispatch, device);
                assert_reads_within(dispatch, &step, &plan);
            }
        }
        plan_free(&plan);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scans_look_back_only_where_the_driver_allows),
        cmocka_unit_test(an_f32_sum_looks_back_only_within_its_error_bound),
        cmocka_unit_test(only_other_layouts_pay_for_a_copy),
        cmocka_unit_test(nothing_to_write_means_no_dispatch),
        cmocka_unit_test(random_plans_cover_their_tensors_and_fit_the_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Tests the checks and plans of segments and selection, and of lengths that are not yet known. */
#include "daemon/ops/common/broadcast.h"
#include "tests/ops/plans.h"

static struct step pair_of(enum operation_id id, struct operand first, struct operand second) {
    struct step step = step_of(id, first);
    step.inputs[1] = second;
    return step;
}

static struct step segmented(enum operation_id id, struct operand x, uint64_t count) {
    struct step step = step_of(id, x);
    step.inputs[id == OPERATION_SORT || id == OPERATION_SOFTMAX ? 2 : 1] =
        tensor(VKM_I64, SHAPE(count + 1));
    return step;
}

static struct step map_of(enum map_op op, struct operand a, struct operand b) {
    struct step step = pair_of(OPERATION_MAP, a, b);
    step.options[OPTION_OP] = choice(op);
    return step;
}

static struct operand at_most(vkm_dtype dtype, uint64_t length) {
    struct operand operand = tensor(dtype, SHAPE(length));
    operand.layout.varying = 1;
    return operand;
}

static void assert_result(struct step step, vkm_dtype dtype, const char *shape, uint32_t varying) {
    struct plan plan = planned(&nvidia, &step);
    plan_free(&plan);
    assert_int_equal(step.outputs[0].layout.dtype, dtype);
    assert_string_equal(layout_shape_text(&step.outputs[0].layout).text, shape);
    assert_int_equal(step.outputs[0].layout.varying, varying);
}

static void assert_refusal(const struct gpu_traits *device, struct step step, vkm_status status,
                           const char *words) {
    struct tuning tuning = tuning_for(device);
    struct error error = {0};
    assert_false(ops_check(&step, &tuning, &error));
    assert_int_equal(error.status, status);
    if (!strstr(error.message, words))
        fail_msg("\"%s\" lacks \"%s\"", error.message, words);
}

static void types_mix_as_in_numpy(void **state) {
    (void)state;
    static const vkm_dtype rows[][3] = {
        {VKM_U8, VKM_I8, VKM_I16},    {VKM_U8, VKM_I16, VKM_I16},   {VKM_U16, VKM_I8, VKM_I32},
        {VKM_U32, VKM_I32, VKM_I64},  {VKM_U32, VKM_I64, VKM_I64},  {VKM_U64, VKM_I8, VKM_F64},
        {VKM_U64, VKM_I64, VKM_F64},  {VKM_U16, VKM_U64, VKM_U64},  {VKM_F16, VKM_I8, VKM_F16},
        {VKM_F16, VKM_U16, VKM_F32},  {VKM_F32, VKM_I16, VKM_F32},  {VKM_F32, VKM_I32, VKM_F64},
        {VKM_BF16, VKM_U8, VKM_BF16}, {VKM_BF16, VKM_F16, VKM_F32}, {VKM_F16, VKM_F64, VKM_F64},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        assert_int_equal(common_dtype(rows[i][0], rows[i][1]), rows[i][2]);
        assert_int_equal(common_dtype(rows[i][1], rows[i][0]), rows[i][2]);
    }
}

static void a_varying_length_passes_to_the_results_that_have_it(void **state) {
    (void)state;
    struct operand some = at_most(VKM_F32, 100), column = tensor(VKM_F32, SHAPE(4, 1));
    assert_result(step_of(OPERATION_RUNS, some), VKM_I64, "[101]", 1);
    assert_result(step_of(OPERATION_SCAN, some), VKM_F32, "[100]", 1);
    assert_result(step_of(OPERATION_REDUCE, some), VKM_F32, "[]", 0);
    assert_result(map_of(MAP_LT, some, column), VKM_U8, "[4, 100]", 2);
    assert_result(map_of(MAP_ADD, some, at_most(VKM_F32, 300)), VKM_F32, "[300]", 1);
    assert_result(map_of(MAP_ADD, some, tensor(VKM_F32, SHAPE(37))), VKM_F32, "[37]", 0);
    assert_result(pair_of(OPERATION_GATHER, column, at_most(VKM_I32, 9)), VKM_F32, "[4, 9]", 2);
    assert_result(pair_of(OPERATION_GATHER, some, tensor(VKM_I32, SHAPE(9))), VKM_F32, "[9]", 0);
    assert_result(pair_of(OPERATION_SEARCHSORTED, some, column), VKM_I64, "[4, 1]", 0);
    assert_result(pair_of(OPERATION_REDUCE, some, at_most(VKM_I64, 11)), VKM_F32, "[10]", 1);
    struct step topk = step_of(OPERATION_TOPK, some);
    topk.options[OPTION_K] = integer(100);
    assert_result(topk, VKM_F32, "[100]", 0);
}

static void an_output_s_shape_is_a_capacity_where_the_length_varies(void **state) {
    (void)state;
    struct step step = step_of(OPERATION_SCAN, at_most(VKM_U32, 100));
    step.outputs[0] = tensor(VKM_U32, SHAPE(10));
    struct plan plan = planned(&nvidia, &step);
    plan_free(&plan);
    step.inputs[0] = tensor(VKM_U32, SHAPE(7));
    assert_result(step, VKM_U32, "[7]", 0);
    step.inputs[0] = tensor(VKM_U32, SHAPE(11));
    assert_refusal(&nvidia, step, VKM_BAD_ARGUMENT, "room for [10], but the result's is [11]");
}

static void wrong_arguments_are_named(void **state) {
    (void)state;
    struct operand x = tensor(VKM_F32, SHAPE(6)), matrix = tensor(VKM_I32, SHAPE(2, 3)), none = {0};
    assert_refusal(&nvidia, segmented(OPERATION_SCAN, matrix, 2), VKM_BAD_ARGUMENT, "a vector");
    assert_refusal(&nvidia, pair_of(OPERATION_SCAN, x, x), VKM_BAD_ARGUMENT, "segments is f32");
    assert_refusal(&nvidia, pair_of(OPERATION_SCAN, x, tensor(VKM_U8, SHAPE(0))), VKM_BAD_ARGUMENT,
                   "n + 1");
    assert_refusal(&nvidia, segmented(OPERATION_SCAN, x, 4000000000), VKM_TOO_LARGE, "4000000000");
    assert_refusal(&nvidia, pair_of(OPERATION_MAP, x, x), VKM_BAD_ARGUMENT, "op is missing");
    assert_refusal(&nvidia, map_of(MAP_ADD, x, none), VKM_BAD_ARGUMENT, "neither");
    assert_refusal(&nvidia, map_of(MAP_EXP, x, x), VKM_BAD_ARGUMENT, "a alone");
    assert_refusal(&nvidia, map_of(MAP_ADD, x, matrix), VKM_BAD_ARGUMENT, "do not broadcast");
    struct step exponential = step_of(OPERATION_MAP, matrix);
    exponential.options[OPTION_OP] = choice(MAP_EXP);
    assert_refusal(&without_f64, exponential, VKM_UNSUPPORTED, "convert the input to f32");
    assert_refusal(&nvidia, map_of(MAP_SHL, tensor(VKM_I32, SHAPE(6)), x), VKM_BAD_ARGUMENT,
                   "b is a float");
    assert_refusal(&nvidia, map_of(MAP_BITOR, matrix, tensor(VKM_U64, SHAPE(3))), VKM_BAD_ARGUMENT,
                   "both i32 and u64");
    assert_refusal(&nvidia, pair_of(OPERATION_GATHER, x, matrix), VKM_BAD_ARGUMENT, "[2, 3]");
    assert_refusal(&nvidia, pair_of(OPERATION_COMPACT, x, matrix), VKM_BAD_ARGUMENT, "mask has");
    assert_refusal(&nvidia, step_of(OPERATION_RUNS, matrix), VKM_BAD_ARGUMENT, "a vector");

    struct step step = map_of(MAP_ADD, tensor(VKM_U8, SHAPE(3)), none);
    step.options[OPTION_SCALAR] = (struct option_value){.given = true, .number.u = 256};
    assert_refusal(&nvidia, step, VKM_BAD_ARGUMENT, "does not fit u8");
    step = segmented(OPERATION_REDUCE, x, 2);
    step.options[OPTION_OP] = choice(FOLD_ARGMAX);
    step.options[OPTION_OUT_DTYPE] = dtype_choice(VKM_U32);
    assert_refusal(&nvidia, step, VKM_BAD_ARGUMENT, "signed");
}

static void offsets_are_checked_even_with_nothing_to_write(void **state) {
    (void)state;
    const enum operation_id ids[] = {OPERATION_SCAN, OPERATION_REDUCE, OPERATION_SOFTMAX,
                                     OPERATION_SORT};
    for (size_t i = 0; i < 4; i++)
        assert_shaders(&nvidia, segmented(ids[i], tensor(VKM_F32, SHAPE(0)), 0),
                       ids[i] == OPERATION_SORT ? "offsets_u32 cut_u32 "
                                                : "clear_u32 offsets_u32 ");
}

static void a_gather_in_place_goes_through_scratch(void **state) {
    (void)state;
    struct step step =
        pair_of(OPERATION_GATHER, tensor(VKM_U32, SHAPE(8)), tensor(VKM_U8, SHAPE(8)));
    step.inputs[0].buffer = 1;
    step.outputs[0] = (struct operand){.given = true, .buffer = 1};
    assert_shaders(&nvidia, step, "take_u32 convert_u32 ");
}

static void selection_and_sorts_take_any_two_types_without_f64(void **state) {
    (void)state;
    for (vkm_dtype a = VKM_U32; a <= VKM_BF16; a++) {
        for (vkm_dtype b = VKM_U32; b <= VKM_BF16; b++) {
            const struct operand x = tensor(a, SHAPE(9000)), y = tensor(b, SHAPE(9000));
            struct step steps[] = {map_of(MAP_LT, x, y),
                                   map_of(MAP_DIV, x, y),
                                   map_of(MAP_OR, x, y),
                                   pair_of(OPERATION_SEARCHSORTED, x, y),
                                   pair_of(OPERATION_SORT, x, y),
                                   step_of(OPERATION_RUNS, x),
                                   pair_of(OPERATION_COMPACT, x, y),
                                   pair_of(OPERATION_GATHER, x, tensor(VKM_I32, SHAPE(7)))};
            steps[6].options[OPTION_OUT_DTYPE] = steps[7].options[OPTION_OUT_DTYPE] =
                dtype_choice(b);
            for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
                struct plan plan = planned(&without_f64, &steps[i]);
                assert_fits_device(&plan, &without_f64);
                plan_free(&plan);
            }
        }
    }
}

static struct step random_segmented(void) {
    static const enum operation_id ids[] = {OPERATION_SCAN, OPERATION_REDUCE, OPERATION_SOFTMAX,
                                            OPERATION_SORT};
    uint64_t length, count;
    draw_shape(&length, 1, 31);
    draw_shape(&count, 1, 30);
    vkm_dtype dtype = (vkm_dtype)(1 + below(VKM_BF16));
    struct step step = segmented(ids[below(4)], tensor(dtype, SHAPE(length)), count);
    step.options[OPTION_OP] = choice(below(step.operation->id == OPERATION_REDUCE ? 8 : 4));
    if (step.operation->id == OPERATION_SORT) {
        step.outputs[OUTPUT_INDICES].given = below(2);
        step.outputs[OUTPUT_VALUES].given = below(2);
        if (step.outputs[OUTPUT_VALUES].given)
            step.inputs[1] = tensor(below(2) ? VKM_U8 : VKM_I64, SHAPE(length));
    }
    return step;
}

/* The client's offsets are read by one kernel, and if they are wrong nothing after it runs. */
static void random_segments_fit_the_device_and_are_checked_first(void **state) {
    (void)state;
    for (unsigned round = 0; round < 5000; round++) {
        const struct gpu_traits device = draw_device();
        struct step step = random_segmented();
        if (is_unsupported(&device, step))
            continue;
        struct plan plan = planned(&device, &step);
        assert_fits_device(&plan, &device);
        unsigned offsets = BASE_INPUT + (step.inputs[2].given ? 2 : 1), readers = 0;
        for (const struct dispatch *one = plan.dispatches; one < plan.dispatches + plan.count;
             one++) {
            assert_int_equal((one->args.flags & FLAG_MAY_FOLLOW_FAULT) != 0, readers);
            for (int slot = 0; slot < ARG_ADDRESSES; slot++) {
                assert_true(readers || one->bases[slot] < BASE_OUTPUT);
                readers += one->bases[slot] == offsets;
            }
        }
        assert_int_equal(readers, 1);
        plan_free(&plan);
    }
}

static struct step scatter_of(enum scatter_op op, struct operand x, struct operand indices,
                              struct operand values) {
    struct step step = pair_of(OPERATION_SCATTER, x, indices);
    step.inputs[2] = values;
    step.options[OPTION_OP] = choice(op);
    return step;
}

static void scatter_names_its_wrong_arguments(void **state) {
    (void)state;
    const struct operand row = tensor(VKM_U8, SHAPE(6)), matrix = tensor(VKM_I32, SHAPE(2, 3));
    const struct operand one_row = tensor(VKM_I32, SHAPE(1, 3)), none = {0};
    const struct {
        struct operand x, indices, values;
        const char *words;
    } cases[] = {
        {row, tensor(VKM_F32, SHAPE(6)), row, "indices is f32"},
        {row, matrix, matrix, "indices has shape [2, 3]"},
        {one_row, matrix, matrix, "broadcast to x's [1, 3]"},
        {matrix, row, one_row, "it must broadcast to [2, 6]"},
        {row, tensor(VKM_U8, SHAPE(1)), row, "it must broadcast to [1]"},
        {row, row, tensor(VKM_U8, SHAPE(1, 6)), "values has shape [1, 6]"},
        {row, row, none, "neither"},
        {tensor(VKM_U8, SHAPE(2, 0)), row, row, "whose length is 0"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refusal(&nvidia,
                       scatter_of(SCATTER_ADD, cases[i].x, cases[i].indices, cases[i].values),
                       VKM_BAD_ARGUMENT, cases[i].words);

    struct step step = scatter_of(SCATTER_ASSIGN, row, row, row);
    step.options[OPTION_SCALAR] = (struct option_value){.given = true, .number.u = 256};
    assert_refusal(&nvidia, step, VKM_BAD_ARGUMENT, "both");
    step.inputs[2] = none;
    assert_refusal(&nvidia, step, VKM_BAD_ARGUMENT, "does not fit u8");
    step.options[OPTION_OUT_DTYPE] = dtype_choice(VKM_I16);
    assert_result(step, VKM_I16, "[6]", 0);
    step.inputs[0] = tensor(VKM_U8, SHAPE(1000000000, 1));
    assert_refusal(&nvidia, step, VKM_TOO_LARGE, "4000000000");

    const struct operand some = at_most(VKM_I32, 9);
    assert_result(scatter_of(SCATTER_MIN, matrix, some, row), VKM_I32, "[2, 3]", 0);
    assert_result(scatter_of(SCATTER_MIN, some, row, some), VKM_I32, "[9]", 1);
}

static struct step random_scatter(void) {
    uint64_t shape[3], count;
    draw_shape(shape, 3, 20);
    shape[1] <<= below(16);
    draw_shape(&count, 1, 11);
    struct operand x = tensor((vkm_dtype)(1 + below(VKM_BF16)), 3, shape);
    struct step step = scatter_of((enum scatter_op)below(4), x, tensor(VKM_I64, SHAPE(count)),
                                  tensor((vkm_dtype)(1 + below(VKM_BF16)), SHAPE(count, 1)));
    step.options[OPTION_AXIS] = integer(1);
    step.inputs[0].buffer = 1;
    step.outputs[0] = (struct operand){.given = true, .buffer = 1};
    return step;
}

/* In place, neither scratch nor time may grow with the part of x that no index names. */
static void scatters_follow_their_indices_and_check_them_first(void **state) {
    (void)state;
    for (unsigned round = 0; round < 3000; round++) {
        const struct gpu_traits device = draw_device();
        struct step step = random_scatter();
        struct plan plan = planned(&device, &step);
        assert_fits_device(&plan, &device);
        const uint64_t *shape = step.inputs[0].layout.shape;
        uint64_t updates = shape[0] * step.inputs[1].layout.elements * shape[2];
        assert_in_range(plan.scratch_size, 1, 128 * updates + (1 << 20));
        assert_in_range(plan.cost, 1, 1024 * updates + (1 << 20));
        for (uint32_t i = 0; i < plan.count; i++) {
            const struct dispatch *one = &plan.dispatches[i];
            bool is_last = i + 1 == plan.count;
            assert_true(!is_last || one->args.flags & FLAG_MAY_FOLLOW_FAULT);
            for (int slot = 0; !is_last && slot < ARG_ADDRESSES; slot++)
                assert_true(one->bases[slot] < BASE_OUTPUT);
        }
        plan_free(&plan);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_mix_as_in_numpy),
        cmocka_unit_test(a_varying_length_passes_to_the_results_that_have_it),
        cmocka_unit_test(an_output_s_shape_is_a_capacity_where_the_length_varies),
        cmocka_unit_test(wrong_arguments_are_named),
        cmocka_unit_test(offsets_are_checked_even_with_nothing_to_write),
        cmocka_unit_test(a_gather_in_place_goes_through_scratch),
        cmocka_unit_test(selection_and_sorts_take_any_two_types_without_f64),
        cmocka_unit_test(random_segments_fit_the_device_and_are_checked_first),
        cmocka_unit_test(scatter_names_its_wrong_arguments),
        cmocka_unit_test(scatters_follow_their_indices_and_check_them_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

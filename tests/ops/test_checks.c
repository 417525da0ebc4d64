/* Tests which steps ops_check() accepts and the results that it gives, and the parsing of --tune.
 */
#include <math.h>

#include "tests/ops/steps.h"

static struct layout accepted(struct step step) {
    struct tuning tuning = tuning_for(&nvidia);
    struct error error = {0};
    if (!ops_check(&step, &tuning, &error))
        fail_msg("refused: %s", error.message);
    return step.outputs[0].layout;
}

static void refused_on(const struct gpu_traits *device, struct step step, vkm_status status,
                       const char *words) {
    struct tuning tuning = tuning_for(device);
    struct error error = {0};
    assert_false(ops_check(&step, &tuning, &error));
    if (error.status != status || !strstr(error.message, words))
        fail_msg("wanted \"%s\", got %s: %s", words, status_name(error.status), error.message);
}

static void refused(struct step step, const char *words) {
    refused_on(&nvidia, step, VKM_BAD_ARGUMENT, words);
}

static struct step reduction(enum fold fold, struct operand x) {
    struct step step = step_of(OPERATION_REDUCE, x);
    step.options[OPTION_OP] = choice(fold);
    return step;
}

static void results_have_the_documented_types(void **state) {
    (void)state;
    struct operand integral = tensor(VKM_I32, SHAPE(5));
    assert_int_equal(accepted(reduction(FOLD_SUM, integral)).dtype, VKM_I32);
    assert_int_equal(accepted(reduction(FOLD_MEAN, integral)).dtype, VKM_F64);
    assert_int_equal(accepted(reduction(FOLD_LOGSUMEXP, integral)).dtype, VKM_F64);
    assert_int_equal(accepted(reduction(FOLD_ARGMIN, integral)).dtype, VKM_I64);
    assert_int_equal(accepted(reduction(FOLD_MEAN, tensor(VKM_F16, SHAPE(5)))).dtype, VKM_F16);
    assert_int_equal(accepted(step_of(OPERATION_SOFTMAX, integral)).dtype, VKM_F64);

    struct step step = reduction(FOLD_MEAN, integral);
    step.options[OPTION_OUT_DTYPE] = dtype_choice(VKM_I64);
    refused(step, "mean needs a float type");
    assert_int_equal(accepted(step_of(OPERATION_SCAN, tensor(VKM_U8, SHAPE(5)))).dtype, VKM_U64);
    assert_int_equal(accepted(reduction(FOLD_PROD, tensor(VKM_I16, SHAPE(5)))).dtype, VKM_I64);
    assert_int_equal(accepted(reduction(FOLD_MAX, tensor(VKM_I8, SHAPE(5)))).dtype, VKM_I8);
}

static void reductions_drop_or_keep_axes(void **state) {
    (void)state;
    struct step step = reduction(FOLD_SUM, tensor(VKM_F32, SHAPE(2, 3, 4)));
    assert_int_equal(accepted(step).ndim, 0);
    step.options[OPTION_AXIS] = integer(-2);
    struct layout result = accepted(step);
    assert_string_equal(layout_shape_text(&result).text, "[2, 4]");
    step.options[OPTION_KEEPDIMS].flag = true;
    result = accepted(step);
    assert_string_equal(layout_shape_text(&result).text, "[2, 1, 4]");
    step.options[OPTION_AXIS] = integer(3);
    refused(step, "axis 3 is out of range for shape [2, 3, 4]");
    step.options[OPTION_AXIS] = integer(INT64_MIN);
    refused(step, "out of range");
}

static void an_index_type_holds_every_index(void **state) {
    (void)state;
    struct step step = reduction(FOLD_ARGMAX, tensor(VKM_F32, SHAPE(UINT64_C(1) << 31)));
    step.options[OPTION_OUT_DTYPE] = dtype_choice(VKM_I32);
    assert_int_equal(accepted(step).dtype, VKM_I32);
    step.inputs[0].layout.shape[0]++;
    refused(step, "indices up to 2147483648");
    refused(reduction(FOLD_ARGMAX, tensor(VKM_F32, SHAPE(3, 0))), "argmax of an empty axis");
}

static void an_initial_value_fits_exactly(void **state) {
    (void)state;
    const struct {
        struct number value;
        vkm_dtype dtype;
        bool fits;
    } cases[] = {
        {{NUMBER_UNSIGNED, .u = UINT32_MAX}, VKM_U32, true},
        {{NUMBER_UNSIGNED, .u = UINT32_MAX + UINT64_C(1)}, VKM_U32, false},
        {{NUMBER_NEGATIVE, .i = -1}, VKM_U64, false},
        {{NUMBER_NEGATIVE, .i = INT32_MIN}, VKM_I32, true},
        {{NUMBER_NEGATIVE, .i = INT32_MIN - INT64_C(1)}, VKM_I32, false},
        {{NUMBER_NEGATIVE, .i = INT64_MIN}, VKM_I64, true},
        {{NUMBER_UNSIGNED, .u = UINT64_MAX}, VKM_I64, false},
        {{NUMBER_FLOAT, .f = -3}, VKM_I32, true},
        {{NUMBER_FLOAT, .f = 0.5}, VKM_I32, false},
        {{NUMBER_FLOAT, .f = NAN}, VKM_U64, false},
        {{NUMBER_FLOAT, .f = 0x1p64}, VKM_U64, false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct step step = step_of(OPERATION_SCAN, tensor(cases[i].dtype, SHAPE(4)));
        step.options[OPTION_INITIAL] = (struct option_value){true, .number = cases[i].value};
        if (cases[i].fits)
            assert_int_equal(accepted(step).dtype, cases[i].dtype);
        else
            refused(step, "initial must be a whole number");
    }
}

static void a_device_without_f64_refuses_only_what_it_cannot_emulate(void **state) {
    (void)state;
    const struct operand doubles = tensor(VKM_F64, SHAPE(4)), integers = tensor(VKM_U32, SHAPE(4));
    struct step masked = step_of(OPERATION_SOFTMAX, tensor(VKM_F32, SHAPE(4))),
                exp = step_of(OPERATION_MAP, doubles), product = step_of(OPERATION_SCAN, doubles);
    masked.inputs[1] = doubles;
    exp.options[OPTION_OP] = choice(MAP_EXP);
    product.options[OPTION_OP] = choice(FOLD_PROD);
    const struct step refused[] = {masked,
                                   exp,
                                   product,
                                   step_of(OPERATION_SOFTMAX, integers),
                                   reduction(FOLD_PROD, doubles),
                                   reduction(FOLD_LOGSUMEXP, doubles)};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        refused_on(&without_f64, refused[i], VKM_UNSUPPORTED, "to f32");

    const struct tuning tuning = tuning_for(&without_f64);
    struct step taken[] = {step_of(OPERATION_COPY, doubles), step_of(OPERATION_SORT, doubles),
                           step_of(OPERATION_SCAN, doubles), reduction(FOLD_MEAN, integers),
                           reduction(FOLD_ARGMAX, doubles)};
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++)
        assert_true(ops_check(&taken[i], &tuning, &(struct error){0}));
}

static void sizes_never_wrap(void **state) {
    (void)state;
    const uint64_t huge = UINT64_C(1) << 32;
    refused_on(&nvidia, step_of(OPERATION_SCAN, tensor(VKM_U32, SHAPE(huge, huge))), VKM_TOO_LARGE,
               "elements");
    refused_on(&nvidia, reduction(FOLD_SUM, tensor(VKM_U32, SHAPE(huge, 0, huge))), VKM_TOO_LARGE,
               "elements");
    struct step step = step_of(OPERATION_SCAN, tensor(VKM_U32, SHAPE(5)));
    step.inputs[0].layout.has_strides = true;
    step.inputs[0].layout.strides[0] = UINT64_C(1) << 62;
    refused_on(&nvidia, step, VKM_TOO_LARGE, "strides");
}

static void an_output_is_its_input_or_apart(void **state) {
    (void)state;
    struct step step = step_of(OPERATION_SOFTMAX, tensor(VKM_F32, SHAPE(2, 2)));
    step.inputs[0].buffer = step.outputs[0].buffer = 7;
    accepted(step);
    step.outputs[0].offset = 16;
    accepted(step);
    step.outputs[0].offset = 12;
    refused(step, "overlaps input x");
    step.outputs[0].offset = 18;
    refused(step, "offset 18 is not a multiple");

    step.outputs[0] = step.inputs[0];
    struct layout *out = &step.outputs[0].layout;
    out->has_strides = true;
    out->strides[0] = 1;
    out->strides[1] = 2;
    refused(step, "overlaps input x");
    step.outputs[0].buffer = 8;
    accepted(step);
    step.inputs[1] = step.outputs[0];
    refused(step, "overlaps input mask");
    out->strides[1] = 1;
    refused(step, "overlap or interleave");
}

static void softmax_checks_its_mask_and_temperature(void **state) {
    (void)state;
    struct step step = step_of(OPERATION_SOFTMAX, tensor(VKM_F32, SHAPE(2, 3)));
    step.inputs[1] = tensor(VKM_U8, SHAPE(2));
    refused(step, "mask of shape [2] does not broadcast to [2, 3]");
    step.inputs[1] = tensor(VKM_I32, SHAPE(3));
    refused(step, "mask is i32");
    step.inputs[1] = tensor(VKM_F16, SHAPE(2, 1));
    accepted(step);
    const double bad[] = {0, -1, INFINITY, NAN};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        step.options[OPTION_TEMPERATURE] =
            (struct option_value){true, .number = {NUMBER_FLOAT, .f = bad[i]}};
        refused(step, "temperature");
    }
}

static void tuning_takes_known_values_only(void **state) {
    (void)state;
    struct tuning tuning = tuning_for(&without_f64);
    struct error error;
    assert_true(tuning_override(&tuning, &without_f64, "class=nvidia,across=64", &error));
    assert_int_equal(tuning.across, 64);
    assert_int_equal(tuning.max_threads, without_f64.max_threads);
    assert_false(tuning.look_back);
    const char *bad[] = {"across=48", "across=", "across", "speed=2", "class=amd", "items=128"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_false(tuning_override(&tuning, &without_f64, bad[i], &error));
}

static void a_sorted_axis_has_a_limit(void **state) {
    (void)state;
    accepted(step_of(OPERATION_SORT, tensor(VKM_U8, SHAPE(3, 4000000000))));
    refused_on(&nvidia, step_of(OPERATION_SORT, tensor(VKM_U8, SHAPE(4000000001))), VKM_TOO_LARGE,
               "the limit for sort is 4000000000");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_have_the_documented_types),
        cmocka_unit_test(reductions_drop_or_keep_axes),
        cmocka_unit_test(an_index_type_holds_every_index),
        cmocka_unit_test(an_initial_value_fits_exactly),
        cmocka_unit_test(a_device_without_f64_refuses_only_what_it_cannot_emulate),
        cmocka_unit_test(a_sorted_axis_has_a_limit),
        cmocka_unit_test(sizes_never_wrap),
        cmocka_unit_test(an_output_is_its_input_or_apart),
        cmocka_unit_test(softmax_checks_its_mask_and_temperature),
        cmocka_unit_test(tuning_takes_known_values_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

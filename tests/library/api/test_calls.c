/* The blocking calls, and what each says of bad arguments. */
#include <math.h>
#include <stdio.h>

#include "tests/library/support/support.h"

static void each_operation_has_its_call(void **state) {
    const uint32_t counts[] = {1, 2, 3, 4};
    uint32_t result[4];
    vkm_tensor x = vkm_matrix(VKM_U32, counts, 2, 2);
    vkm_tensor out = vkm_matrix(VKM_U32, result, 2, 2);
    assert_ok(vkm_scan(*state, &x, &out, VKM_ARGS(vkm_int("axis", 0), vkm_bool("reverse", 1))));
    assert_memory_equal(result, ((uint32_t[]){4, 6, 3, 4}), sizeof result);
    assert_ok(vkm_sort_offset(*state, &x, &out, NULL));
    assert_memory_equal(result, ((uint32_t[]){0, 4, 1, 6}), sizeof result);
    out = (vkm_tensor){.dtype = VKM_U32, .data = result};
    assert_ok(vkm_reduce(*state, &x, &out, VKM_ARGS(vkm_text("op", "prod"))));
    assert_int_equal(result[0], 24);

    float floats[4] = {0};
    out = vkm_matrix(VKM_F32, floats, 2, 2);
    assert_ok(vkm_copy(*state, &x, &out, VKM_ARGS(vkm_text("out_dtype", "f32"))));
    assert_memory_equal(floats, ((float[]){1, 2, 3, 4}), sizeof floats);
    vkm_tensor mask = vkm_matrix(VKM_U8, ((uint8_t[]){1, 1, 0, 1}), 2, 2);
    assert_ok(vkm_softmax(*state, &out, &out,
                          VKM_ARGS(vkm_input("mask", &mask), vkm_float("temperature", 0.5))));
    assert_true(fabs(floats[0] - 1 / (1 + exp(2))) < 1e-5);
    assert_true(floats[2] == 0 && fabsf(floats[3] - 1) < 1e-5);
}

static void scalars_arrive_exactly(void **state) {
    uint64_t value = 0;
    vkm_tensor x = vkm_vector(VKM_U64, &value, 1);
    assert_ok(vkm_scan(*state, &x, &x, VKM_ARGS(vkm_uint("initial", UINT64_MAX - 1))));
    assert_int_equal(value, UINT64_MAX - 1);
    value = 0;
    x.dtype = VKM_I64;
    assert_ok(vkm_scan(*state, &x, &x, VKM_ARGS(vkm_int("initial", INT64_MIN + 1))));
    assert_int_equal(value, (uint64_t)(INT64_MIN + 1));
}

static void empty_arrays_need_no_memory(void **state) {
    uint32_t sum = UNTOUCHED;
    vkm_tensor x = vkm_vector(VKM_U32, NULL, 0);
    assert_ok(vkm_scan(*state, &x, &x, NULL));
    assert_ok(vkm_reduce(*state, &x, &(vkm_tensor){.dtype = VKM_U32, .data = &sum}, NULL));
    assert_int_equal(sum, 0);
}

static void describe_gives_type_and_shape(void **state) {
    vkm_tensor x = vkm_matrix(VKM_F16, NULL, 5, 7);
    vkm_tensor out = vkm_matrix(VKM_U8, NULL, 9, 9);
    assert_ok(vkm_describe(
        *state, &STEP("reduce", &x, &out, vkm_text("op", "argmax"), vkm_int("axis", 0)), 1));
    assert_int_equal(out.dtype, VKM_I64);
    assert_int_equal(out.ndim, 1);
    assert_int_equal(out.shape[0], 7);
    assert_fails(vkm_describe(*state, &STEP("scan", &x, &out, vkm_int("axis", 2)), 1),
                 VKM_BAD_ARGUMENT, "axis");
    assert_int_equal(out.dtype, VKM_I64);
}

static void queries_are_flat_lists(void **state) {
    vkm_arg *facts = NULL;
    assert_ok(vkm_query(*state, "hello", &facts));
    assert_int_equal(vkm_arg_find(facts, "limits.message_bytes")->value.u, 16 * MIB);
    assert_string_equal(vkm_arg_find(facts, "operations.softmax.inputs.1")->value.text, "mask");
    assert_null(vkm_arg_find(facts, "id"));
    vkm_facts_free(facts);
    assert_ok(vkm_query(*state, "status", &facts));
    assert_int_equal(vkm_arg_find(facts, "devices.0.usable")->kind, VKM_ARG_BOOL);
    vkm_facts_free(facts);
    assert_fails(vkm_query(*state, "stop", &facts), VKM_BAD_ARGUMENT, "stop");
    assert_null(facts);
}

static void bad_tensors_are_named(void **state) {
    uint32_t values[4] = {0};
    uint32_t result[4] = {UNTOUCHED};
    const vkm_tensor good = vkm_vector(VKM_U32, values, 4);
    vkm_tensor out = vkm_vector(VKM_U32, result, 4);
    vkm_tensor resident = resident_vector(*state, 4);
#define REFUSED(change, status, words)                                                             \
    do {                                                                                           \
        vkm_tensor x = good;                                                                       \
        (change);                                                                                  \
        assert_fails(vkm_scan(*state, &x, &out, NULL), status, words);                             \
    } while (0)
    REFUSED(x.data = NULL, VKM_BAD_ARGUMENT, "input x: data and buffer are both NULL");
    REFUSED(x.buffer = resident.buffer, VKM_BAD_ARGUMENT, "both data and buffer");
    REFUSED(x.offset = 4, VKM_BAD_ARGUMENT, "offset");
    REFUSED(x.reserved[3] = 1, VKM_BAD_ARGUMENT, "reserved");
    REFUSED(x.flags = 16, VKM_BAD_ARGUMENT, "flags 0x10");
    REFUSED(x.dtype = (vkm_dtype)99, VKM_BAD_ARGUMENT, "dtype 99");
    REFUSED(x.ndim = 9, VKM_TOO_LARGE, "9 dimensions");
    REFUSED(x.shape[0] = UINT64_MAX, VKM_TOO_LARGE, "elements");
    REFUSED((x.flags = VKM_TENSOR_STRIDED, x.strides[0] = UINT64_MAX), VKM_TOO_LARGE, "strides");
    REFUSED(x.strides[0] = 2, VKM_BAD_ARGUMENT, "VKM_TENSOR_STRIDED");
    REFUSED(x.pack_lanes = 3, VKM_BAD_ARGUMENT, "pack_lanes");
    REFUSED((x = resident, x.offset = 4), VKM_BAD_ARGUMENT, "past a buffer of 16 bytes");
    REFUSED((x = resident, x.offset = UINT64_MAX - 3), VKM_BAD_ARGUMENT, "past a buffer");
    REFUSED(x.shape[0] = 3, VKM_BAD_ARGUMENT, "shape");
    REFUSED(x.dtype = VKM_F32, VKM_BAD_ARGUMENT, "f32");
    REFUSED(out.flags = VKM_TENSOR_STRIDED, VKM_BAD_ARGUMENT, "output out: stride 0");
    assert_int_equal(result[0], UNTOUCHED);
    vkm_buffer_free(resident.buffer);
    assert_serves(*state);
}

static void bad_arguments_are_named(void **state) {
    uint32_t value = 0;
    vkm_tensor x = vkm_vector(VKM_U32, &value, 1);
    const struct {
        vkm_arg arg;
        const char *words;
    } cases[] = {
        {vkm_int(NULL, 0), "name is NULL"},
        {vkm_text("op", NULL), "op is NULL"},
        {vkm_input("x", &x), "x is given twice"},
        {{.name = "axis", .kind = (vkm_arg_kind)42}, "kind 42"},
        {vkm_int("a_name_that_is_longer_than_any_that_exists", 0), "at most 31 bytes"},
        {vkm_int("axes", 0), "axes"},
        {vkm_text("op", "median"), "median"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        assert_fails(vkm_scan(*state, &x, &x, VKM_ARGS(cases[i].arg)), VKM_BAD_ARGUMENT,
                     cases[i].words);
    assert_fails(vkm_scan(*state, NULL, &x, NULL), VKM_BAD_ARGUMENT, "x is NULL");
    assert_fails(vkm_scan(*state, &x, NULL, NULL), VKM_BAD_ARGUMENT, "out is NULL");

    char names[40][4];
    vkm_arg many[41] = {0};
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        snprintf(names[i], sizeof names[i], "a%zu", i);
        many[i] = vkm_int(names[i], 0);
    }
    assert_fails(vkm_scan(*state, &x, &x, many), VKM_TOO_LARGE, "32 arguments");

    char *long_text = calloc(17 * MIB, 1);
    memset(long_text, 'a', 17 * MIB - 1);
    assert_fails(vkm_scan(*state, &x, &x, VKM_ARGS(vkm_text("op", long_text))), VKM_TOO_LARGE,
                 "16777216");
    free(long_text);
    assert_serves(*state);
}

static void bad_requests_are_named(void **state) {
    uint32_t value = 0;
    vkm_tensor x = vkm_vector(VKM_U32, &value, 1);
    const vkm_step step = STEP("scan", &x, &x);
    vkm_job *job = (vkm_job *)&value;
    assert_fails(vkm_submit(*state, NULL, 1, NULL, &job), VKM_BAD_ARGUMENT, "steps is NULL");
    assert_null(job);
    assert_fails(vkm_submit(*state, &step, 1, NULL, NULL), VKM_BAD_ARGUMENT, "job is NULL");
    assert_fails(vkm_run(*state, &step, 0, NULL), VKM_BAD_ARGUMENT, "one step");
    assert_fails(vkm_run(*state, &step, 65, NULL), VKM_TOO_LARGE, "64");
    assert_fails(vkm_run(*state, &STEP(NULL, &x, &x), 1, NULL), VKM_BAD_ARGUMENT, "operation");
    assert_fails(vkm_run(*state, &STEP("fft", &x, &x), 1, NULL), VKM_BAD_ARGUMENT, "fft");
    assert_fails(vkm_run(*state, &(vkm_step){"scan", NULL}, 1, NULL), VKM_BAD_ARGUMENT,
                 "no output");
    assert_fails(vkm_run(*state, &step, 1, VKM_ARGS(vkm_int("id", 1))), VKM_BAD_ARGUMENT, "id is");
    assert_fails(vkm_run(*state, &step, 1, VKM_ARGS(vkm_bool("stat", 1))), VKM_BAD_MESSAGE, "stat");
    assert_serves(*state);
}

/* The daemon would not find the id of a request with this many values, and every later request
 * would wait for that id. */
static void too_many_tensors_leave_the_client_usable(void **state) {
    vkm_tensor x = resident_vector(*state, 8);
    x.ndim = VKM_MAX_DIMS;
    for (size_t axis = 0; axis < VKM_MAX_DIMS; axis++)
        x.shape[axis] = 1;
    x.flags = VKM_TENSOR_STRIDED;
    x.pack_lanes = 4;
    x.offset = 4;
    char names[32][4];
    vkm_arg args[33] = {0};
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        snprintf(names[i], sizeof names[i], "a%zu", i);
        args[i] = vkm_output(names[i], &x);
    }
    vkm_step steps[64];
    for (size_t i = 0; i < LENGTH_OF(steps); i++)
        steps[i] = (vkm_step){"scan", args};
    assert_fails(vkm_run(*state, steps, 32, NULL), VKM_BAD_ARGUMENT, "missing");
    assert_fails(vkm_run(*state, steps, 64, NULL), VKM_TOO_LARGE, "2048 tensors");
    assert_serves(*state);
    vkm_buffer_free(x.buffer);
}

static void a_buffer_belongs_to_its_client(void **state) {
    vkm_client *other = new_client();
    vkm_tensor x = resident_vector(other, 4);
    assert_fails(vkm_scan(*state, &x, &x, NULL), VKM_BAD_HANDLE, "another client");
    assert_ok(vkm_scan(other, &x, &x, NULL));
    vkm_close(other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        client_test(each_operation_has_its_call),
        client_test(scalars_arrive_exactly),
        client_test(empty_arrays_need_no_memory),
        client_test(describe_gives_type_and_shape),
        client_test(queries_are_flat_lists),
        client_test(bad_tensors_are_named),
        client_test(bad_arguments_are_named),
        client_test(bad_requests_are_named),
        client_test(a_buffer_belongs_to_its_client),
        client_test(too_many_tensors_leave_the_client_usable),
    };
    return run_through_both_transports(tests);
}

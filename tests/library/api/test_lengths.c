/* Lengths that depend on the data, however the data reaches the device. */
#include "tests/library/support/support.h"

#define U UNTOUCHED

/* Keeps 1, 2 and 4 in an output of that capacity, whose elements lie `stride` apart. */
static void assert_takes_the_start(vkm_client *client, size_t capacity, size_t stride) {
    const uint32_t kept[] = {1, 2, 4};
    const size_t size = capacity * stride * sizeof(uint32_t);
    uint32_t *memory = memset(malloc(size), (uint8_t)UNTOUCHED, size);
    vkm_tensor x = NUMBERS(1, 2, 3, 4), mask = NUMBERS(1, 1, 0, 1);
    vkm_tensor out = vkm_vector(VKM_U32, memory, capacity);
    out.flags = stride > 1 ? VKM_TENSOR_STRIDED : 0;
    out.strides[0] = stride;
    assert_ok(vkm_compact(client, &x, &mask, &out, NULL));
    assert_int_equal(out.shape[0], LENGTH_OF(kept));
    for (size_t i = 0; i < capacity * stride; i++) {
        if (memory[i] != (i % stride == 0 && i / stride < LENGTH_OF(kept) ? kept[i / stride] : U))
            fail_msg("word %zu of capacity %zu with stride %zu is %u", i, capacity, stride,
                     memory[i]);
    }
    free(memory);
}

/* On the lane a client's first jobs go inline, and later ones through staging. The largest output
 * takes a temporary buffer through either transport. */
static void the_rest_of_the_output_is_left_alone(void **state) {
    const size_t capacities[] = {8, 3, 8, 8, 2 * MIB + 1};
    for (size_t i = 0; i < LENGTH_OF(capacities); i++) {
        assert_takes_the_start(*state, capacities[i], 1);
        assert_takes_the_start(*state, capacities[i], 2);
    }
}

static void too_small_an_output_writes_nothing(void **state) {
    vkm_tensor x = NUMBERS(1, 2, 3), out = NUMBERS(U, U);
    assert_fails(vkm_compact(*state, &x, &x, &out, NULL), VKM_BAD_ARGUMENT, "room");
    assert_numbers(out.data, U, U);
    assert_int_equal(out.shape[0], 2);

    out = NUMBERS(U, U, U, U);
    out.pack_lanes = 4;
    assert_fails(vkm_compact(*state, &x, &x, &out, NULL), VKM_BAD_ARGUMENT, "cannot be packed");
    assert_numbers(out.data, U, U, U, U);
}

static void an_empty_output_needs_no_memory(void **state) {
    vkm_tensor x = NUMBERS(1, 2), mask = NUMBERS(0, 0), none = vkm_vector(VKM_U32, NULL, 0);
    assert_ok(vkm_compact(*state, &x, &mask, &none, NULL));
    assert_ok(vkm_compact(*state, &none, &none, &none, NULL));
    assert_fails(vkm_compact(*state, &x, &x, &none, NULL), VKM_BAD_ARGUMENT, "room");

    vkm_tensor out = NUMBERS(U, U);
    const vkm_step steps[] = {STEP("compact", &x, &none, vkm_input("mask", &mask)),
                              STEP("scan", &none, &out)};
    assert_ok(vkm_run(*state, steps, LENGTH_OF(steps), NULL));
    assert_int_equal(out.shape[0], 0);
    assert_numbers(out.data, U, U);
}

static void a_result_may_replace_its_input(void **state) {
    vkm_tensor x = NUMBERS(7, 7, 2, 2, 7);
    assert_ok(vkm_runs(*state, &x, &x, VKM_ARGS(vkm_text("out_dtype", "u32"))));
    assert_int_equal(x.shape[0], 4);
    assert_numbers(x.data, 0, 2, 4, 5, 7);
}

static void a_length_flows_through_every_kind_of_tensor(void **state) {
    vkm_tensor x = NUMBERS(1, 2, 3, 4), mask = NUMBERS(0, 1, 0, 1);
    vkm_tensor betweens[] = {vkm_intermediate(), NUMBERS(U, U, U, U), resident_vector(*state, 4)};
    for (size_t i = 0; i < LENGTH_OF(betweens); i++) {
        vkm_tensor *between = &betweens[i], out = NUMBERS(U, U, U);
        const vkm_step steps[] = {STEP("compact", &x, between, vkm_input("mask", &mask)),
                                  STEP("scan", between, between), STEP("scan", between, &out)};
        assert_ok(vkm_run(*state, steps, LENGTH_OF(steps), NULL));
        assert_int_equal(out.shape[0], 2);
        assert_numbers(out.data, 2, 8, U);
        assert_int_equal(between->shape[0], i == 0 ? 0 : 2);
    }
    assert_numbers(betweens[1].data, 2, 6, U, U);
    uint32_t resident[4];
    assert_ok(vkm_buffer_read(betweens[2].buffer, 0, resident, sizeof resident));
    assert_numbers(resident, 2, 6, 0, 0);
    vkm_buffer_free(betweens[2].buffer);
}

static void another_tensor_of_the_buffer_has_its_own_length(void **state) {
    vkm_tensor x = NUMBERS(1, 0, 3), out = NUMBERS(U, U, U), nines = NUMBERS(9, 9, 9);
    vkm_tensor kept = resident_vector(*state, 3), whole = kept;
    const vkm_step compact = STEP("compact", &x, &kept, vkm_input("mask", &x));
    assert_ok(vkm_run(*state, (vkm_step[]){compact, STEP("scan", &whole, &out)}, 2, NULL));
    assert_numbers(out.data, 1, 4, 4);

    kept = whole;
    const vkm_step steps[] = {compact, STEP("scan", &nines, &whole), STEP("scan", &kept, &out)};
    assert_ok(vkm_run(*state, steps, LENGTH_OF(steps), NULL));
    assert_numbers(out.data, 9, 27, 54);
    vkm_buffer_free(kept.buffer);
}

static void a_varying_result_has_one_type_and_no_views(void **state) {
    vkm_tensor x = NUMBERS(1, 0), kept = NUMBERS(U, U), out = NUMBERS(U, U);
    vkm_tensor seen = vkm_vector(VKM_I32, kept.data, 2);
    const vkm_step steps[] = {STEP("compact", &x, &kept, vkm_input("mask", &x)),
                              STEP("scan", &seen, &out)};
    assert_fails(vkm_run(*state, steps, 2, NULL), VKM_BAD_ARGUMENT, "another type than step 0");
    seen = vkm_view(&kept, 1, out.shape);
    assert_fails(vkm_run(*state, steps, 2, NULL), VKM_BAD_ARGUMENT, "step 1: input x");
}

static void a_matrix_is_dense_in_its_true_shape_unless_strided(void **state) {
    vkm_tensor x = NUMBERS(1, 0, 2), kept = vkm_intermediate();
    vkm_tensor column = vkm_matrix(VKM_U32, (uint32_t[]){10, 20}, 2, 1);
    for (int strided = 0; strided < 2; strided++) {
        uint32_t memory[] = {U, U, U, U, U, U};
        vkm_tensor out = vkm_matrix(VKM_U32, memory, 2, 3);
        out.flags = strided ? VKM_TENSOR_STRIDED : 0;
        out.strides[0] = strided ? 3 : 0;
        out.strides[1] = 1;
        vkm_chain *chain = vkm_chain_create(*state);
        vkm_chain_compact(chain, &x, &x, &kept, NULL);
        vkm_chain_map(chain, &column, &kept, &out, VKM_ARGS(vkm_text("op", "add")));
        assert_ok(vkm_chain_run(chain, NULL));
        vkm_chain_free(chain);
        assert_true(out.shape[0] == 2 && out.shape[1] == 2);
        if (strided)
            assert_numbers(memory, 11, 12, U, 21, 22, U);
        else
            assert_numbers(memory, 11, 12, 21, 22, U, U);
    }
}

static void each_run_of_a_chain_takes_the_shapes_that_it_finds(void **state) {
    vkm_tensor x = NUMBERS(0, 5, 0), out = NUMBERS(U, U, U);
    vkm_chain *chain = vkm_chain_create(*state);
    vkm_chain_compact(chain, &x, &x, &out, NULL);
    vkm_chain_scan(chain, &out, &out, NULL);
    assert_ok(vkm_chain_run(chain, NULL));
    assert_int_equal(out.shape[0], 1);
    x = NUMBERS(1, 0, 2);
    assert_fails(vkm_chain_run(chain, NULL), VKM_BAD_ARGUMENT, "room");
    assert_numbers(out.data, 5, U, U);
    out.shape[0] = 3;
    assert_ok(vkm_chain_run(chain, NULL));
    assert_int_equal(out.shape[0], 2);
    assert_numbers(out.data, 1, 3, U);
    vkm_chain_free(chain);
}

static void a_job_tells_its_shapes_once_it_has_ended(void **state) {
    uint64_t shape[VKM_MAX_DIMS] = {9, 9};
    vkm_tensor x = NUMBERS(4, 0, 6), kept = vkm_intermediate(), out = resident_vector(*state, 3);
    const vkm_step steps[] = {STEP("compact", &x, &kept, vkm_input("mask", &x)),
                              STEP("scan", &kept, &out), STEP("scan", &x, &x)};
    vkm_job *job = NULL;
    assert_ok(vkm_submit(*state, steps, LENGTH_OF(steps), NULL, &job));
    assert_fails(vkm_job_shape(job, 1, "out", shape), VKM_PENDING, "not ended");
    assert_ok(vkm_wait(job, TIMEOUT_MS));
    assert_ok(vkm_job_shape(job, 1, "out", shape));
    assert_true(shape[0] == 2 && shape[1] == 0 && out.shape[0] == 3);
    assert_ok(vkm_job_shape(job, 2, "out", shape));
    assert_int_equal(shape[0], 3);
    assert_fails(vkm_job_shape(job, 0, "out", shape), VKM_BAD_ARGUMENT, "step 0");
    assert_fails(vkm_job_shape(job, 1, "x", shape), VKM_BAD_ARGUMENT, "output x");
    assert_fails(vkm_job_shape(job, 3, "out", shape), VKM_BAD_ARGUMENT, "step 3");
    vkm_job_free(job);

    out.shape[0] = 1;
    assert_ok(vkm_submit(*state, steps, LENGTH_OF(steps), NULL, &job));
    assert_fails(vkm_wait(job, TIMEOUT_MS), VKM_BAD_ARGUMENT, "step 1: ");
    assert_fails(vkm_job_shape(job, 1, "out", shape), VKM_BAD_ARGUMENT, "room");
    vkm_job_free(job);
    vkm_buffer_free(out.buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        client_test(the_rest_of_the_output_is_left_alone),
        client_test(too_small_an_output_writes_nothing),
        client_test(an_empty_output_needs_no_memory),
        client_test(a_result_may_replace_its_input),
        client_test(a_length_flows_through_every_kind_of_tensor),
        client_test(another_tensor_of_the_buffer_has_its_own_length),
        client_test(a_varying_result_has_one_type_and_no_views),
        client_test(a_matrix_is_dense_in_its_true_shape_unless_strided),
        client_test(each_run_of_a_chain_takes_the_shapes_that_it_finds),
        client_test(a_job_tells_its_shapes_once_it_has_ended),
    };
    return run_through_both_transports(tests);
}

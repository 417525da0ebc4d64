/* Chains, intermediates and views. */
#include "tests/library/support/support.h"

#define ADD VKM_ARGS(vkm_text("op", "add"))

/* Runs the chain once, and frees it. */
static vkm_status run_once(vkm_chain *chain) {
    vkm_status status = vkm_chain_run(chain, NULL);
    vkm_chain_free(chain);
    return status;
}

static void selection_has_blocking_and_chained_calls(void **state) {
    vkm_tensor x = NUMBERS(10, 20, 30), indices = NUMBERS(2, 0, 0), out = NUMBERS(0, 0, 0);
    const vkm_arg *as_u32 = VKM_ARGS(vkm_text("out_dtype", "u32"));
    assert_ok(vkm_gather(*state, &x, &indices, &out, NULL));
    assert_numbers(out.data, 30, 10, 10);
    assert_ok(vkm_map(*state, &out, &indices, &out, ADD));
    assert_numbers(out.data, 32, 10, 10);
    assert_ok(vkm_searchsorted(*state, &x, &out, &indices, as_u32));
    assert_numbers(indices.data, 3, 0, 0);
    assert_fails(vkm_gather(*state, &x, NULL, &out, NULL), VKM_BAD_ARGUMENT, "indices is NULL");

    vkm_tensor t = vkm_intermediate(), queries = NUMBERS(25, 5, 15);
    vkm_chain *chain = vkm_chain_create(*state);
    vkm_chain_searchsorted(chain, &x, &queries, &t, as_u32);
    vkm_chain_gather(chain, &x, &t, &t, NULL);
    vkm_chain_map(chain, &t, NULL, &out, VKM_ARGS(vkm_text("op", "add"), vkm_int("scalar", 1)));
    assert_ok(run_once(chain));
    assert_numbers(out.data, 31, 11, 21);
}

static void steps_may_have_no_input_or_three(void **state) {
    vkm_tensor out = NUMBERS(0, 0, 0), indices = NUMBERS(2, 0, 2), values = NUMBERS(1, 10, 100);
    const vkm_arg as_u32 = vkm_text("out_dtype", "u32"), three = vkm_int("length", 3);
    assert_ok(vkm_fill(*state, &out, VKM_ARGS(vkm_int("value", 7), three, as_u32)));
    assert_ok(vkm_scatter(*state, &out, &indices, &values, &out, ADD));
    assert_numbers(out.data, 17, 7, 108);
    assert_ok(vkm_arange(*state, &out, VKM_ARGS(vkm_int("start", 4), three, as_u32)));
    assert_numbers(out.data, 4, 5, 6);
    assert_fails(vkm_arange(*state, NULL, VKM_ARGS(three)), VKM_BAD_ARGUMENT, "out is NULL");
    assert_fails(vkm_arange(*state, &out, VKM_ARGS(three, vkm_input("x", &out))), VKM_BAD_ARGUMENT,
                 "arange has no input x");

    vkm_tensor range = vkm_intermediate(), nine = vkm_intermediate();
    vkm_chain *chain = vkm_chain_create(*state);
    vkm_chain_arange(chain, &range, VKM_ARGS(three, as_u32));
    vkm_chain_fill(chain, &nine, VKM_ARGS(vkm_int("value", 9), as_u32));
    vkm_chain_where(chain, &indices, &range, &nine, &out, NULL);
    assert_ok(run_once(chain));
    assert_numbers(out.data, 0, 9, 2);
}

static void a_chain_copies_its_lists_and_reads_its_tensors_anew(void **state) {
    vkm_tensor x = NUMBERS(1, 1, 1), out = NUMBERS(0, 0, 0), t = vkm_intermediate();
    char texts[][8] = {"scan", "op", "sum"};
    vkm_arg args[] = {vkm_input("x", &x), vkm_output("out", &t), vkm_text(texts[1], texts[2]),
                      vkm_end()};
    vkm_chain *chain = vkm_chain_create(*state);
    vkm_chain_add(chain, texts[0], args);
    memset(texts, 0, sizeof texts);
    memset(args, 0xff, sizeof args);
    vkm_chain_scan(chain, &t, &t, NULL);
    vkm_chain_map(chain, &t, &t, &out, ADD);
    assert_ok(vkm_chain_run(chain, NULL));
    assert_numbers(out.data, 2, 6, 12);

    x = NUMBERS(5, 0);
    out.shape[0] = 2;
    vkm_job *job = NULL;
    assert_ok(vkm_chain_submit(chain, VKM_ARGS(vkm_bool("stats", 1)), &job));
    vkm_chain_free(chain);
    assert_ok(vkm_wait(job, TIMEOUT_MS));
    assert_numbers(out.data, 10, 20, 12);
    assert_non_null(vkm_job_stats(job));
    vkm_job_free(job);
}

static void the_first_error_stays_with_the_chain(void **state) {
    vkm_tensor x = NUMBERS(1, 1);
    vkm_chain *chain = vkm_chain_create(*state);
    assert_fails(vkm_chain_run(chain, NULL), VKM_BAD_ARGUMENT, "one step");
    vkm_chain_scan(chain, &x, &x, NULL);
    vkm_chain_compact(chain, &x, NULL, &x, NULL);
    vkm_chain_add(chain, NULL, NULL);
    assert_fails(vkm_chain_describe(chain), VKM_BAD_ARGUMENT, "step 1: mask is NULL");
    assert_fails(run_once(chain), VKM_BAD_ARGUMENT, "step 1: mask is NULL");
    assert_numbers(x.data, 1, 1);

    chain = vkm_chain_create(*state);
    for (int i = 0; i < 64; i++)
        vkm_chain_scan(chain, &x, &x, NULL);
    assert_ok(vkm_chain_run(chain, NULL));
    assert_numbers(x.data, 1, 65);
    vkm_chain_scan(chain, &x, &x, NULL);
    assert_fails(run_once(chain), VKM_TOO_LARGE, "step 64: a chain has at most 64 steps");
}

static void a_chain_may_be_freed_after_its_client(void **state) {
    (void)state;
    vkm_tensor x = NUMBERS(1, 1);
    vkm_client *client = new_client();
    vkm_chain *chain = vkm_chain_create(client);
    vkm_chain_scan(chain, &x, &x, NULL);
    vkm_chain_scan(chain, &x, &x, VKM_ARGS(vkm_int("axis", 1)));
    assert_fails(vkm_chain_run(chain, NULL), VKM_BAD_ARGUMENT, "step 1: ");
    vkm_close(client);
    vkm_chain_free(chain);
}

static void misused_intermediates_are_named(void **state) {
    vkm_tensor x = NUMBERS(2, 1), t = vkm_intermediate(), copy_of_t = t;
    const vkm_step steps[] = {STEP("scan", &x, &t), STEP("scan", &copy_of_t, &x)};
    assert_fails(vkm_run(*state, steps, 2, NULL), VKM_BAD_ARGUMENT,
                 "step 1: input x: no earlier step writes");
    assert_fails(vkm_scan(*state, &t, &t, NULL), VKM_BAD_ARGUMENT, "no earlier step writes");
    assert_fails(vkm_scan(*state, &x, &t, NULL), VKM_BAD_ARGUMENT, "out: no later step reads");
    assert_fails(vkm_sort(*state, &x, &t, VKM_ARGS(vkm_output("indices", &t))), VKM_BAD_ARGUMENT,
                 "keys and indices are the same intermediate");
    t.data = x.data;
    assert_fails(vkm_scan(*state, &x, &t, NULL), VKM_BAD_ARGUMENT, "has no data or buffer");
    copy_of_t.offset = 4;
    assert_fails(vkm_scan(*state, &x, &copy_of_t, NULL), VKM_BAD_ARGUMENT, "see vkm_view()");
}

static void an_unread_intermediate_is_left_out_if_that_changes_nothing(void **state) {
    vkm_tensor x = NUMBERS(7, 9, 3), out = NUMBERS(0, 0, 0), t = vkm_intermediate();
    const vkm_arg as_u32 = vkm_text("out_dtype", "u32");
    assert_ok(vkm_sort(*state, &x, &t, VKM_ARGS(vkm_output("indices", &out), as_u32)));
    assert_numbers(out.data, 2, 0, 1);
    assert_fails(vkm_sort(*state, &x, &out, VKM_ARGS(vkm_output("indices", &t), as_u32)),
                 VKM_BAD_ARGUMENT, "indices: no later step reads");
    assert_fails(
        vkm_sort(*state, &x, &out, VKM_ARGS(vkm_input("values", &x), vkm_output("values", &t))),
        VKM_BAD_ARGUMENT, "values: no later step reads");

    vkm_tensor order = vkm_intermediate(), values = NUMBERS(70, 90, 30);
    vkm_chain *chain = vkm_chain_create(*state);
    vkm_chain_sort(chain, &x, &t, VKM_ARGS(vkm_output("indices", &order), as_u32));
    vkm_chain_gather(chain, &values, &order, &out, NULL);
    assert_ok(run_once(chain));
    assert_numbers(out.data, 30, 70, 90);
}

static void describe_follows_intermediates(void **state) {
    vkm_tensor x = vkm_matrix(VKM_U8, NULL, 5, 7), t = vkm_intermediate(), sums = {0}, out = {0};
    vkm_chain *chain = vkm_chain_create(*state);
    vkm_chain_scan(chain, &x, &t, NULL);
    vkm_chain_reduce(chain, &t, &sums, VKM_ARGS(vkm_int("axis", 0)));
    vkm_chain_runs(chain, &sums, &out, NULL);
    assert_ok(vkm_chain_describe(chain));
    vkm_chain_free(chain);
    assert_true(t.dtype == VKM_U64 && t.ndim == 2 && t.flags == VKM_TENSOR_INTERMEDIATE);
    assert_true(sums.dtype == VKM_U64 && sums.ndim == 1 && sums.shape[0] == 7);
    assert_true(out.dtype == VKM_I64 && out.ndim == 1 && out.shape[0] == 8);
}

/* Writes the running sum of six ones to `t`, and copies the view of it to `out`. */
static vkm_status copy_view(vkm_client *client, vkm_tensor *t, vkm_tensor view, vkm_tensor *out) {
    vkm_tensor x = NUMBERS(1, 1, 1, 1, 1, 1);
    return vkm_run(client, (vkm_step[]){STEP("scan", &x, t), STEP("copy", &view, out)}, 2, NULL);
}

static void a_view_slices_and_transposes(void **state) {
    uint32_t result[6];
    vkm_tensor t = vkm_intermediate(), out = vkm_matrix(VKM_U32, result, 3, 2);
    vkm_tensor view = vkm_view(&t, 2, out.shape);
    view.flags |= VKM_TENSOR_STRIDED;
    view.strides[0] = 1;
    view.strides[1] = 3;
    assert_ok(copy_view(*state, &t, view, &out));
    assert_numbers(result, 1, 4, 2, 5, 3, 6);

    out = vkm_vector(VKM_U32, result, 2);
    view = vkm_view(&t, 1, out.shape);
    view.offset = 4 * sizeof *result;
    assert_ok(copy_view(*state, &t, view, &out));
    assert_numbers(result, 5, 6);

    view.offset += sizeof *result;
    assert_fails(copy_view(*state, &t, view, &out), VKM_BAD_ARGUMENT, "step 1: input x");
    view.dtype = VKM_F32;
    assert_fails(copy_view(*state, &t, view, &out), VKM_BAD_ARGUMENT, "a view has no dtype");
    assert_fails(copy_view(*state, &t, vkm_view(NULL, 0, NULL), &out), VKM_BAD_ARGUMENT, "source");
    assert_fails(copy_view(*state, &t, vkm_view(&t, 1, NULL), &out), VKM_TOO_LARGE, "shape");
    assert_fails(vkm_copy(*state, &out, &view, NULL), VKM_BAD_ARGUMENT, "only be an input");
}

static void an_output_in_memory_is_read_in_any_shape_or_type(void **state) {
    uint32_t middle[6], result[12];
    vkm_tensor t = vkm_vector(VKM_U32, middle, 6), out = vkm_matrix(VKM_U32, result, 2, 3);
    assert_ok(copy_view(*state, &t, vkm_matrix(VKM_U32, middle, 2, 3), &out));
    assert_numbers(result, 1, 2, 3, 4, 5, 6);

    vkm_tensor twice = vkm_matrix(VKM_U32, memset(middle, 0, sizeof middle), 2, 6);
    twice.flags = VKM_TENSOR_STRIDED;
    twice.strides[1] = 1;
    out = vkm_matrix(VKM_U32, result, 2, 6);
    assert_ok(copy_view(*state, &t, twice, &out));
    assert_numbers(result, 1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6);

    out = vkm_vector(VKM_I32, memset(result, 0, sizeof result), 6);
    assert_ok(
        copy_view(*state, &t, vkm_vector(VKM_I32, memset(middle, 0, sizeof middle), 6), &out));
    assert_numbers(result, 1, 2, 3, 4, 5, 6);
    assert_numbers(middle, 1, 2, 3, 4, 5, 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        client_test(selection_has_blocking_and_chained_calls),
        client_test(steps_may_have_no_input_or_three),
        client_test(a_chain_copies_its_lists_and_reads_its_tensors_anew),
        client_test(the_first_error_stays_with_the_chain),
        client_test(a_chain_may_be_freed_after_its_client),
        client_test(misused_intermediates_are_named),
        client_test(an_unread_intermediate_is_left_out_if_that_changes_nothing),
        client_test(describe_follows_intermediates),
        client_test(a_view_slices_and_transposes),
        client_test(an_output_in_memory_is_read_in_any_shape_or_type),
    };
    return run_through_both_transports(tests);
}

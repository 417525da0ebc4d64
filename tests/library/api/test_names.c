/* Named buffers. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/library/support/support.h"

#define REPLACE VKM_ARGS(vkm_bool("replace", 1))

/* Checks that the name holds exactly this dense tensor, and removes the name. */
static void assert_holds(vkm_client *client, const char *name, vkm_tensor expected) {
    uint64_t size = vkm_dtype_size(expected.dtype);
    for (uint32_t axis = 0; axis < expected.ndim; axis++)
        size *= expected.shape[axis];
    vkm_tensor opened;
    assert_ok(vkm_open_named(client, name, &opened));
    assert_ok(vkm_remove_named(client, name));
    assert_true(opened.dtype == expected.dtype && opened.ndim == expected.ndim);
    assert_memory_equal(opened.shape, expected.shape, sizeof opened.shape);
    assert_int_equal(vkm_buffer_size(opened.buffer), size);
    char *bytes = malloc(size + 1);
    assert_ok(vkm_buffer_read(opened.buffer, 0, bytes, size));
    assert_true(size == 0 || memcmp(bytes, expected.data, size) == 0);
    free(bytes);
    vkm_buffer_free(opened.buffer);
}

static void a_resident_buffer_is_published_in_place(void **state) {
    vkm_client *publisher = new_client();
    vkm_tensor x = resident_vector(publisher, 2);
    vkm_job_free(submit_add(publisher, &x, 7));
    assert_ok(vkm_publish(publisher, "sevens", &x, NULL));
    assert_fails(vkm_buffer_write(x.buffer, 0, "a", 1), VKM_DENIED, "read-only");
    assert_fails(vkm_scan(publisher, &x, &x, NULL), VKM_DENIED, "read-only");
    assert_ok(vkm_publish(publisher, "again", &x, NULL));
    assert_fails(vkm_publish(publisher, "again", &x, NULL), VKM_EXISTS, "again");
    assert_fails(vkm_buffer_write(x.buffer, 0, "a", 1), VKM_DENIED, "read-only");
    vkm_close(publisher);
    assert_holds(*state, "again", NUMBERS(7, 7));

    vkm_tensor out = NUMBERS(0, 0);
    assert_ok(vkm_open_named(*state, "sevens", &x));
    assert_ok(vkm_scan(*state, &x, &out, NULL));
    assert_numbers(out.data, 7, 14);
    assert_fails(vkm_scan(*state, &out, &x, NULL), VKM_DENIED, "read-only");
    vkm_buffer_free(x.buffer);
    assert_holds(*state, "sevens", NUMBERS(7, 7));
}

static void a_name_is_checked_before_anything_is_uploaded(void **state) {
    const vkm_tensor small = NUMBERS(1);
    vkm_tensor huge = vkm_vector(VKM_U32, small.data, UINT64_C(1) << 35);
    huge.flags = VKM_TENSOR_STRIDED;
    assert_fails(vkm_publish(*state, "", &huge, REPLACE), VKM_BAD_ARGUMENT, "name");
    assert_ok(vkm_publish(*state, "x", &small, NULL));
    assert_fails(vkm_publish(*state, "x", &huge, NULL), VKM_EXISTS, "already");
    assert_holds(*state, "x", small);
}

static void any_other_tensor_is_copied(void **state) {
    const vkm_tensor large = vkm_matrix(VKM_U32, varied_values(3 * MIB), 3, MIB);
    const vkm_tensor dense[] = {
        large, vkm_vector(VKM_F16, NULL, 0), {.dtype = VKM_U32, .data = large.data}};
    for (size_t i = 0; i < LENGTH_OF(dense); i++) {
        assert_ok(vkm_publish(*state, "x", &dense[i], NULL));
        assert_holds(*state, "x", dense[i]);
    }
    free(large.data);

    vkm_tensor spread = vkm_matrix(VKM_U32, (uint32_t[]){1, 0, 2}, 2, 2);
    spread.flags = VKM_TENSOR_STRIDED;
    spread.strides[0] = 2;
    assert_ok(vkm_publish(*state, "x", &spread, NULL));
    assert_holds(*state, "x", vkm_matrix(VKM_U32, (uint32_t[]){1, 1, 2, 2}, 2, 2));

    vkm_tensor part = resident_vector(*state, 3);
    assert_ok(vkm_buffer_write(part.buffer, 0, (uint32_t[]){4, 5, 6}, 12));
    part.shape[0] = 2;
    part.offset = 4;
    assert_ok(vkm_publish(*state, "x", &part, NULL));
    assert_ok(vkm_buffer_write(part.buffer, 4, "a", 1));
    assert_holds(*state, "x", NUMBERS(5, 6));
    vkm_buffer_free(part.buffer);
}

static void a_shared_buffer_is_copied(void **state) {
    vkm_tensor x = vkm_vector(VKM_U32, NULL, 1);
    assert_ok(vkm_buffer_alloc_shared(*state, sizeof(uint32_t), &x.buffer));
    uint32_t *value = vkm_buffer_data(x.buffer);
    *value = 8;
    assert_ok(vkm_publish(*state, "x", &x, NULL));
    *value = 9;
    assert_holds(*state, "x", NUMBERS(8));
}

static void a_name_is_replaced_only_when_asked(void **state) {
    vkm_tensor first = NUMBERS(1), second = resident_vector(*state, 2), before;
    assert_ok(vkm_publish(*state, "x", &first, NULL));
    assert_ok(vkm_open_named(*state, "x", &before));
    assert_fails(vkm_publish(*state, "x", &first, NULL), VKM_EXISTS, "x");
    assert_fails(vkm_publish(*state, "x", &second, NULL), VKM_EXISTS, "x");
    assert_ok(vkm_buffer_write(second.buffer, 0, (uint32_t[]){2, 3}, 8));
    assert_ok(vkm_publish(*state, "x", &second, REPLACE));
    vkm_buffer_free(second.buffer);
    assert_holds(*state, "x", NUMBERS(2, 3));

    uint32_t value = 0;
    assert_ok(vkm_buffer_read(before.buffer, 0, &value, sizeof value));
    assert_int_equal(value, 1);
    vkm_buffer_free(before.buffer);
}

static void names_are_listed_in_order(void **state) {
    vkm_arg *facts = NULL;
    vkm_tensor x = vkm_matrix(VKM_U8, "abcdef", 2, 3);
    assert_ok(vkm_publish(*state, "b.0 %s é", &x, NULL));
    assert_ok(vkm_publish(*state, "a", &x, NULL));
    assert_ok(vkm_query(*state, "list", &facts));
    assert_string_equal(vkm_arg_find(facts, "names.0.name")->value.text, "a");
    assert_string_equal(vkm_arg_find(facts, "names.1.name")->value.text, "b.0 %s é");
    assert_string_equal(vkm_arg_find(facts, "names.1.dtype")->value.text, "u8");
    assert_int_equal(vkm_arg_find(facts, "names.1.size")->value.u, 6);
    assert_int_equal(vkm_arg_find(facts, "names.1.shape.1")->value.u, 3);
    vkm_facts_free(facts);
    assert_holds(*state, "a", x);
    assert_holds(*state, "b.0 %s é", x);
    assert_ok(vkm_query(*state, "list", &facts));
    assert_null(vkm_arg_find(facts, "names.0.name"));
    vkm_facts_free(facts);
}

static void bad_calls_are_named(void **state) {
    vkm_tensor x = NUMBERS(1), t = vkm_intermediate(), opened = x;
    assert_fails(vkm_open_named(*state, "absent", &opened), VKM_NOT_FOUND, "absent");
    assert_memory_equal(&opened, &(vkm_tensor){0}, sizeof opened);
    assert_fails(vkm_remove_named(*state, "absent"), VKM_NOT_FOUND, "absent");
    assert_fails(vkm_open_named(*state, NULL, &opened), VKM_BAD_ARGUMENT, "name is NULL");
    assert_fails(vkm_open_named(*state, "x", NULL), VKM_BAD_ARGUMENT, "tensor is NULL");
    assert_fails(vkm_remove_named(*state, NULL), VKM_BAD_ARGUMENT, "name is NULL");
    assert_fails(vkm_publish(*state, NULL, &x, NULL), VKM_BAD_ARGUMENT, "name is NULL");
    assert_fails(vkm_publish(*state, "", &x, NULL), VKM_BAD_ARGUMENT, "name");
    assert_fails(vkm_publish(*state, "a\nb", &x, NULL), VKM_BAD_ARGUMENT, "name");
    assert_fails(vkm_publish(*state, "x", NULL, NULL), VKM_BAD_ARGUMENT, "tensor is NULL");
    assert_fails(vkm_publish(*state, "x", &t, NULL), VKM_BAD_ARGUMENT, "intermediate");
    assert_fails(vkm_publish(*state, "x", &x, VKM_ARGS(vkm_int("buffer", 1))), VKM_BAD_ARGUMENT,
                 "buffer is not an option");
    vkm_client *other = new_client();
    x = resident_vector(other, 1);
    assert_fails(vkm_publish(*state, "x", &x, NULL), VKM_BAD_HANDLE, "another client");
    vkm_close(other);
}

/* True if the name "pair" holds two equal numbers. */
static bool reads_a_pair(vkm_client *client) {
    uint32_t pair[] = {0, 1};
    vkm_tensor x;
    bool failed =
        vkm_open_named(client, "pair", &x) || vkm_buffer_read(x.buffer, 0, pair, sizeof pair);
    vkm_buffer_free(x.buffer);
    return !failed && pair[0] == pair[1];
}

static void a_forked_child_opens_for_itself(void **state) {
    vkm_tensor x = NUMBERS(3, 3);
    assert_ok(vkm_publish(*state, "pair", &x, NULL));
    pid_t child = fork();
    if (child == 0) {
        vkm_client *own = NULL;
        _exit(vkm_connect(NULL, &own) || !reads_a_pair(own));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_holds(*state, "pair", x);
}

static atomic_int failures;

static void *replace_and_read(void *client) {
    static atomic_uint next;
    for (int round = 0; round < 20; round++) {
        const uint32_t number = next++;
        vkm_tensor x = NUMBERS(number, number);
        failures += vkm_publish(client, "pair", &x, REPLACE) || !reads_a_pair(client);
    }
    return NULL;
}

static void threads_replace_and_open_at_once(void **state) {
    pthread_t threads[4];
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, replace_and_read, *state), 0);
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(failures, 0);
    assert_ok(vkm_remove_named(*state, "pair"));
}

int main(void) {
    const struct CMUnitTest lane_tests[] = {
        client_test(a_shared_buffer_is_copied),
        client_test(a_forked_child_opens_for_itself),
    };
    const struct CMUnitTest tests[] = {
        client_test(a_resident_buffer_is_published_in_place),
        client_test(a_name_is_checked_before_anything_is_uploaded),
        client_test(any_other_tensor_is_copied),
        client_test(a_name_is_replaced_only_when_asked),
        client_test(names_are_listed_in_order),
        client_test(bad_calls_are_named),
        client_test(threads_replace_and_open_at_once),
    };
    return cmocka_run_group_tests(lane_tests, NULL, NULL) || run_through_both_transports(tests);
}

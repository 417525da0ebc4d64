/* The calls that need no daemon, NULL handles, and bad addresses. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/address.h"
#include "tests/library/support/support.h"

static void names_are_the_protocols(void **state) {
    (void)state;
    char release[32];
    snprintf(release, sizeof release, "%d.%d.%d", VKM_VERSION_MAJOR, VKM_VERSION_MINOR,
             VKM_VERSION_PATCH);
    assert_string_equal(release, VKMILL_VERSION);
    assert_string_equal(vkm_version(), VKMILL_VERSION);
    assert_string_equal(vkm_status_name(VKM_BAD_ARGUMENT), "bad_argument");
    assert_string_equal(vkm_status_name((vkm_status)999), "failed");
    assert_string_equal(vkm_dtype_name(VKM_F16), "f16");
    assert_null(vkm_dtype_name(VKM_NO_DTYPE));
    assert_int_equal(vkm_dtype_size(VKM_I64), 8);
    assert_int_equal(vkm_dtype_size((vkm_dtype)999), 0);
}

static void arguments_are_found_by_name(void **state) {
    (void)state;
    const vkm_arg *args = VKM_ARGS(vkm_bool("a", 7), vkm_int("b", INT64_MIN));
    assert_int_equal(vkm_arg_find(args, "a")->value.u, 1);
    assert_true(vkm_arg_find(args, "b")->value.i == INT64_MIN);
    assert_null(vkm_arg_find(args, "c"));
    assert_null(vkm_arg_find(args, NULL));
    assert_null(vkm_arg_find(NULL, "a"));
}

static void null_handles_are_harmless(void **state) {
    (void)state;
    vkm_close(NULL);
    vkm_buffer_free(NULL);
    vkm_job_free(NULL);
    vkm_facts_free(NULL);
    vkm_chain_free(NULL);
    assert_null(vkm_job_stats(NULL));
    assert_int_equal(vkm_buffer_size(NULL), 0);
    assert_null(vkm_buffer_data(NULL));
    int fd = 0;
    vkm_arg *facts = NULL;
    vkm_buffer *buffer = NULL;
    assert_fails(vkm_connect("unused", NULL), VKM_BAD_ARGUMENT, "client is NULL");
    assert_fails(vkm_scan(NULL, NULL, NULL, NULL), VKM_BAD_ARGUMENT, "client is NULL");
    assert_fails(vkm_describe(NULL, NULL, 1), VKM_BAD_ARGUMENT, "client is NULL");
    assert_fails(vkm_query(NULL, "hello", &facts), VKM_BAD_ARGUMENT, "client is NULL");
    assert_fails(vkm_stop_daemon(NULL), VKM_BAD_ARGUMENT, "client is NULL");
    assert_fails(vkm_poll_fd(NULL, &fd), VKM_BAD_ARGUMENT, "client is NULL");
    assert_fails(vkm_buffer_alloc(NULL, 4, &buffer), VKM_BAD_ARGUMENT, "client is NULL");
    assert_fails(vkm_buffer_alloc_shared(NULL, 4, &buffer), VKM_BAD_ARGUMENT, "client is NULL");
    assert_fails(vkm_cancel(NULL), VKM_BAD_ARGUMENT, "job is NULL");
    assert_fails(vkm_buffer_read(NULL, 0, &fd, 4), VKM_BAD_ARGUMENT, "buffer is NULL");
    assert_fails(vkm_wait(NULL, 0), VKM_BAD_ARGUMENT, "job is NULL");
    assert_fails(vkm_job_shape(NULL, 0, "out", NULL), VKM_BAD_ARGUMENT, "job is NULL");
    vkm_tensor x = {0};
    assert_fails(vkm_publish(NULL, "a", &x, NULL), VKM_BAD_ARGUMENT, "client is NULL");
    assert_fails(vkm_open_named(NULL, "a", &x), VKM_BAD_ARGUMENT, "client is NULL");
    assert_fails(vkm_remove_named(NULL, "a"), VKM_BAD_ARGUMENT, "client is NULL");
}

static void a_chain_that_cannot_exist_says_so_when_it_runs(void **state) {
    (void)state;
    vkm_tensor x = {0};
    vkm_job *job = (vkm_job *)&x;
    vkm_chain_scan(NULL, &x, &x, NULL);
    assert_fails(vkm_chain_run(NULL, NULL), VKM_BAD_ARGUMENT, "chain is NULL");
    assert_fails(vkm_chain_describe(NULL), VKM_BAD_ARGUMENT, "chain is NULL");
    assert_fails(vkm_chain_submit(NULL, NULL, &job), VKM_BAD_ARGUMENT, "chain is NULL");
    assert_null(job);
    vkm_chain *chain = vkm_chain_create(NULL);
    vkm_chain_scan(chain, &x, &x, NULL);
    assert_fails(vkm_chain_run(chain, NULL), VKM_BAD_ARGUMENT, "client is NULL");
    vkm_chain_free(chain);
}

static void bad_addresses_are_named(void **state) {
    (void)state;
    char dir[] = "/tmp/vkmill-test-XXXXXX";
    assert_non_null(mkdtemp(dir));
    char too_long[256];
    snprintf(too_long, sizeof too_long, "%s/%0120d", dir, 0);
    vkm_client *client = (vkm_client *)dir;
    assert_fails(vkm_connect(dir, &client), VKM_NO_DAEMON, dir);
    assert_null(client);
    assert_fails(vkm_connect("", &client), VKM_BAD_ARGUMENT, "empty");
    assert_fails(vkm_connect("pigeon://loft", &client), VKM_BAD_ARGUMENT, "pigeon://loft");
    assert_fails(vkm_connect(too_long, &client), VKM_BAD_ARGUMENT, "at most 97 bytes");
    assert_int_equal(rmdir(dir), 0);
}

static void the_users_directory_follows_the_environment(void **state) {
    (void)state;
    char path[64];
    char fallback[64];
    struct error error;
    setenv("XDG_RUNTIME_DIR", "/somewhere", 1);
    assert_true(address_user_dir(path, sizeof path, &error));
    assert_string_equal(path, "/somewhere/vkmill");
    assert_false(address_user_dir(path, strlen("/somewhere/vkmill"), &error));

    snprintf(fallback, sizeof fallback, "/tmp/vkmill-%u", geteuid());
    setenv("XDG_RUNTIME_DIR", "relative", 1);
    assert_true(address_user_dir(path, sizeof path, &error));
    assert_string_equal(path, fallback);
    unsetenv("XDG_RUNTIME_DIR");
    assert_true(address_user_dir(path, sizeof path, &error));
    assert_string_equal(path, fallback);
}

static void only_a_private_directory_is_trusted(void **state) {
    (void)state;
    char dir[] = "/tmp/vkmill-test-XXXXXX";
    char link[64];
    struct error error;
    assert_non_null(mkdtemp(dir));
    assert_true(address_check_private(dir, &error));

    snprintf(link, sizeof link, "%s/link", dir);
    assert_false(address_check_private(link, &error));
    assert_int_equal(error.status, VKM_NO_DAEMON);
    assert_int_equal(symlink(dir, link), 0);
    assert_false(address_check_private(link, &error));
    assert_int_equal(error.status, VKM_DENIED);

    assert_int_equal(chmod(dir, 0710), 0);
    assert_false(address_check_private(dir, &error));
    assert_non_null(strstr(error.message, "710"));
    assert_int_equal(unlink(link), 0);
    assert_int_equal(rmdir(dir), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_the_protocols),
        cmocka_unit_test(arguments_are_found_by_name),
        cmocka_unit_test(null_handles_are_harmless),
        cmocka_unit_test(a_chain_that_cannot_exist_says_so_when_it_runs),
        cmocka_unit_test(bad_addresses_are_named),
        cmocka_unit_test(the_users_directory_follows_the_environment),
        cmocka_unit_test(only_a_private_directory_is_trusted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

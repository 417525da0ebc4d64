/* Processes that fork. cmocka's assertions do not work in a child, which exits with its count of
 * failures. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/library/support/support.h"

static void assert_child_succeeded(pid_t child) {
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static int failures_in_adding(vkm_client *client, uint32_t rounds) {
    uint32_t value = 0;
    vkm_tensor x = vkm_vector(VKM_U32, &value, 1);
    int failures = 0;
    for (uint32_t i = 0; i < rounds; i++)
        failures += vkm_scan(client, &x, &x, VKM_ARGS(vkm_uint("initial", 1))) != VKM_OK;
    return failures + (value != rounds);
}

static int failures_of_a_new_client(bool lane) {
    vkm_client *client = NULL;
    int failures = vkm_connect(daemon_address(lane), &client) || failures_in_adding(client, 4);
    vkm_close(client);
    return failures;
}

static void inherited_handles_are_refused_and_harm_nothing(void **state) {
    int fd = -1;
    vkm_tensor x = resident_vector(*state, 1);
    vkm_job *job = submit_add(*state, &x, 4);
    assert_ok(vkm_poll_fd(*state, &fd));
    assert_true(is_readable(fd, TIMEOUT_MS));

    vkm_chain *chain = vkm_chain_create(*state);
    vkm_chain_scan(chain, &x, &x, NULL);
    uint32_t value = 0;
    pid_t child = fork();
    if (child == 0) {
        uint64_t shape[VKM_MAX_DIMS];
        vkm_tensor opened;
        vkm_buffer *buffer = NULL;
        vkm_arg *facts = NULL;
        const vkm_status results[] = {
            vkm_scan(*state, &x, &x, NULL),
            vkm_describe(*state, &STEP("scan", &x, &x), 1),
            vkm_wait(job, -1),
            vkm_cancel(job),
            vkm_job_shape(job, 0, "out", shape),
            vkm_chain_run(chain, NULL),
            vkm_publish(*state, "x", &x, NULL),
            vkm_open_named(*state, "x", &opened),
            vkm_remove_named(*state, "x"),
            vkm_buffer_alloc(*state, 4, &buffer),
            vkm_buffer_alloc_shared(*state, 4, &buffer),
            vkm_buffer_write(x.buffer, 0, &value, sizeof value),
            vkm_buffer_read(x.buffer, 0, &value, sizeof value),
            vkm_query(*state, "status", &facts),
            vkm_poll_fd(*state, &fd),
            vkm_stop_daemon(*state),
        };
        int failures = !strstr(vkm_last_error(), "parent of this forked process");
        for (size_t i = 0; i < LENGTH_OF(results); i++)
            failures += results[i] != VKM_FORKED;
        /* Its descriptors and mappings may take the places of the parent's. */
        vkm_client *own = NULL;
        failures += vkm_connect(daemon_address(true), &own) != VKM_OK;
        vkm_chain_free(chain);
        vkm_job_free(job);
        vkm_buffer_free(x.buffer);
        vkm_close(*state);
        _exit(failures + failures_in_adding(own, 4));
    }
    assert_child_succeeded(child);
    vkm_chain_free(chain);
    assert_true(is_readable(fd, 0));
    assert_ok(vkm_wait(job, TIMEOUT_MS));
    assert_ok(vkm_buffer_read(x.buffer, 0, &value, sizeof value));
    assert_int_equal(value, 4);
    vkm_buffer_free(x.buffer);
}

/* The tests on the lane come first, so until those through nng no URL has been used. */
static void a_url_is_refused_only_after_the_parent_used_one(void **state) {
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        vkm_client *client = NULL;
        _exit(on_lane ? failures_of_a_new_client(false)
                      : vkm_connect(daemon_address(false), &client) != VKM_FORKED);
    }
    assert_child_succeeded(child);
}

static void a_child_keeps_shared_buffers_and_no_other_mapping(void **state) {
    vkm_tensor x = vkm_vector(VKM_U32, NULL, 1);
    assert_int_equal(failures_in_adding(*state, 4), 0);
    assert_ok(vkm_buffer_alloc_shared(*state, sizeof(uint32_t), &x.buffer));
    assert_int_equal(count_mappings(0, NULL), 3); /* with the rings and staging */
    uint32_t *value = vkm_buffer_data(x.buffer);
    pid_t child = fork();
    if (child == 0) {
        vkm_close(*state);
        *value = 40;
        _exit(count_mappings(0, NULL) != 1);
    }
    assert_child_succeeded(child);
    assert_ok(vkm_scan(*state, &x, &x, VKM_ARGS(vkm_uint("initial", 2))));
    assert_int_equal(*value, 42);
}

static void an_orphan_does_not_keep_its_parents_connection(void **state) {
    int alive_pipe[2];
    assert_int_equal(pipe(alive_pipe), 0);
    pid_t parent = fork();
    if (parent == 0) {
        vkm_client *client = NULL;
        vkm_buffer *buffer = NULL;
        int failures = vkm_connect(NULL, &client) || vkm_buffer_alloc(client, 4, &buffer);
        close(alive_pipe[1]);
        pid_t orphan = fork();
        if (orphan == 0)
            is_readable(alive_pipe[0], -1);
        _exit(failures + (orphan < 0));
    }
    close(alive_pipe[0]);
    assert_child_succeeded(parent);
    await_status(*state, "buffers", 0);
    await_status(*state, "clients", 1);
    /* This raises SIGPIPE unless the orphan has lived until now. */
    assert_int_equal(write(alive_pipe[1], "", 1), 1);
    close(alive_pipe[1]);
}

struct load {
    vkm_client *client;
    atomic_bool over;
    atomic_int failures;
};

static void *keep_busy(void *argument) {
    struct load *shared = argument;
    while (!shared->over) {
        vkm_client *own = NULL;
        vkm_buffer *buffer = NULL;
        shared->failures += failures_in_adding(shared->client, 2) || vkm_connect(NULL, &own) ||
                            vkm_buffer_alloc_shared(own, 1, &buffer);
        vkm_close(own);
    }
    return NULL;
}

/* AddressSanitizer's allocator can stay locked in the child of a threaded program. */
#ifdef __SANITIZE_ADDRESS__
#define CHILD_MAY_ALLOCATE false
#else
#define CHILD_MAY_ALLOCATE true
#endif

static int count_open_below(int end) {
    int count = 0;
    for (int fd = 0; fd < end; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void a_fork_beside_busy_threads_is_clean(void **state) {
    enum { FAR_PAST_ALL = 256 };
    const int not_the_librarys = count_open_below(FAR_PAST_ALL) - 1;
    struct load shared = {.client = *state};
    pthread_t threads[2];
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, keep_busy, &shared), 0);
    for (int round = 0; round < 40; round++) {
        pid_t child = fork();
        if (child == 0) {
            vkm_close(*state);
            _exit(count_open_below(FAR_PAST_ALL) != not_the_librarys ||
                  (CHILD_MAY_ALLOCATE && failures_of_a_new_client(true)));
        }
        int status = -1;
        shared.failures += waitpid(child, &status, 0) != child || status != 0;
    }
    shared.over = true;
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(shared.failures, 0);
}

int main(void) {
    const struct CMUnitTest lane_tests[] = {
        client_test(a_child_keeps_shared_buffers_and_no_other_mapping),
        client_test(an_orphan_does_not_keep_its_parents_connection),
        client_test(a_fork_beside_busy_threads_is_clean),
    };
    const struct CMUnitTest tests[] = {
        client_test(inherited_handles_are_refused_and_harm_nothing),
        client_test(a_url_is_refused_only_after_the_parent_used_one),
    };
    return cmocka_run_group_tests(lane_tests, NULL, NULL) || run_through_both_transports(tests);
}

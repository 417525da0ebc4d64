/* Work that the daemon has begun gives its whole result, even if the daemon is told to stop. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "tests/library/support/daemon.h"

#define LARGE (12 * MIB + 77)

static void stop_and_await_refusals(vkm_client *client) {
    vkm_arg *facts = NULL;
    assert_int_equal(kill(daemon_pid, SIGTERM), 0);
    while (vkm_query(client, "hello", &facts) == VKM_OK)
        vkm_facts_free(facts);
}

static void a_large_result_is_delivered_in_place(void **state) {
    uint32_t *values = varied_values(LARGE), *sums = varied_values(LARGE);
    vkm_tensor x = vkm_vector(VKM_U32, sums, LARGE);
    vkm_job *job = NULL;
    assert_ok(vkm_submit(*state, &STEP("scan", &x, &x), 1, NULL, &job));
    assert_true(status_number(*state, "buffers") > 0); /* The daemon has the job by now. */
    stop_and_await_refusals(*state);
    assert_fails(vkm_scan(*state, &x, &x, NULL), VKM_STOPPING, "shutting down");
    assert_ok(vkm_wait(job, -1));
    assert_running_sum(values, sums, LARGE);
    vkm_job_free(job);
    assert_int_equal(end_daemon(0), 0);
    free(sums);
    free(values);
}

static void *stop_at_first_byte(void *byte) {
    while (!*(volatile char *)byte)
        continue;
    kill(daemon_pid, SIGTERM);
    return NULL;
}

static void a_read_that_has_begun_is_finished(void **state) {
    uint32_t *ones = memset(malloc(LARGE * sizeof *ones), 1, LARGE * sizeof *ones);
    uint32_t *back = calloc(LARGE, sizeof *back);
    vkm_buffer *buffer = resident_vector(*state, LARGE).buffer;
    assert_ok(vkm_buffer_write(buffer, 0, ones, LARGE * sizeof *ones));
    pthread_t stopper;
    assert_int_equal(pthread_create(&stopper, NULL, stop_at_first_byte, back), 0);
    assert_ok(vkm_buffer_read(buffer, 0, back, LARGE * sizeof *back));
    pthread_join(stopper, NULL);
    assert_int_equal(memcmp(back, ones, LARGE * sizeof *ones), 0);

    back[0] = 0;
    stop_and_await_refusals(*state);
    assert_fails(vkm_buffer_read(buffer, 0, back, LARGE * sizeof *back), VKM_STOPPING, "");
    assert_int_equal(back[0], 0);
    free(back);
    free(ones);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        daemon_test(a_large_result_is_delivered_in_place),
        daemon_test(a_read_that_has_begun_is_finished),
    };
    vkmilld = argc > 1 ? argv[1] : "vkmilld";
    return run_through_both_transports(tests);
}

/* Daemons that pause, stop and die. Each test starts its own from the program that the first
 * argument names. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "proto/lane.h"
#include "tests/library/support/daemon.h"

static void assert_connects(const char *address) {
    vkm_client *client = NULL;
    assert_ok(vkm_connect(address, &client));
    assert_int_equal(status_number(client, "pid"), daemon_pid);
    vkm_close(client);
}

static void each_form_of_address_works(void **state) {
    (void)state;
    const char *url = daemon_address(false);
    setenv("VKMILL_ADDRESS", daemon_home, 1);
    assert_connects(daemon_dir);
    assert_connects(url);
    /* The variable has the last word, although the user's directory has a daemon. */
    vkm_client *client = NULL;
    assert_fails(vkm_connect(NULL, &client), VKM_NO_DAEMON, daemon_home);
    unsetenv("VKMILL_ADDRESS");
    assert_connects(NULL);
}

static void closing_leaves_nothing_open(void **state) {
    const int before = count_entries("/proc/self/fd");
    const int mapped = count_mappings(0, NULL);
    static uint32_t values[1000];
    vkm_tensor ordinary = vkm_vector(VKM_U32, values, LENGTH_OF(values));
    for (int round = 0; round < 20; round++) {
        vkm_client *client = NULL;
        vkm_job *job = NULL;
        int fd = -1;
        assert_fails(vkm_connect(daemon_home, &client), VKM_NO_DAEMON, daemon_home);
        client = new_client();
        assert_ok(vkm_poll_fd(client, &fd));
        vkm_tensor x = resident_vector(client, 1000);
        assert_ok(vkm_submit(client, &STEP("scan", &x, &x), 1, NULL, &job));
        assert_ok(vkm_wait(job, TIMEOUT_MS));
        for (int i = 0; i < round; i++)
            assert_ok(vkm_submit(client, &STEP("scan", &x, &x), 1, NULL, &job));
        vkm_buffer *shared = NULL;
        if (on_lane)
            assert_ok(vkm_buffer_alloc_shared(client, 1, &shared));
        for (int i = 0; i < round; i++)
            submit_add(client, &ordinary, 0);
        vkm_close(client);
    }
    assert_int_equal(count_mappings(0, NULL), mapped);
    /* nng closes a socket's descriptor on one of its own threads. */
    for (int waited_ms = 0; count_entries("/proc/self/fd") > before; waited_ms++) {
        assert_true(waited_ms < TIMEOUT_MS);
        usleep(1000);
    }
    await_status(*state, "buffers", 0);
}

static void a_wait_can_run_out(void **state) {
    uint32_t value = 1;
    vkm_tensor x = vkm_vector(VKM_U32, &value, 1);
    vkm_job *job = NULL;
    pause_daemon();
    assert_ok(vkm_submit(*state, &STEP("scan", &x, &x, vkm_int("initial", 1)), 1, NULL, &job));
    assert_fails(vkm_wait(job, 0), VKM_PENDING, "not ended");
    assert_fails(vkm_wait(job, 20), VKM_PENDING, "not ended");
    resume_daemon();
    assert_ok(vkm_wait(job, TIMEOUT_MS));
    assert_int_equal(value, 2);
}

struct flood {
    vkm_client *client;
    vkm_tensor x;
    vkm_job *jobs[256];
    atomic_size_t count;
    vkm_status status;
};

static void *submit_until_refused(void *argument) {
    struct flood *flood = argument;
    vkm_job *job = NULL;
    while (!(flood->status =
                 vkm_submit(flood->client, &STEP("scan", &flood->x, &flood->x), 1, NULL, &job)) &&
           flood->count < LENGTH_OF(flood->jobs)) {
        flood->jobs[flood->count] = job;
        flood->count++;
    }
    return NULL;
}

/* Exactly `capacity` jobs go to a paused daemon, or on the lane as many as its ring holds. Its
 * death releases the next, and fails them all. */
static void flood_and_kill(vkm_client *client, size_t length, size_t capacity) {
    uint32_t *values = varied_values(length);
    struct flood flood = {.client = client, .x = vkm_vector(VKM_U32, values, length)};
    int fd = -1;
    assert_ok(vkm_poll_fd(client, &fd));
    pause_daemon();
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, submit_until_refused, &flood), 0);
    const size_t least = !on_lane ? capacity : length == 1 ? 100 : 0;
    for (int waited_ms = 0; flood.count < least && waited_ms < TIMEOUT_MS; waited_ms++)
        usleep(1000);
    bool answered_early = is_readable(fd, 100);
    end_daemon(SIGKILL);
    pthread_join(thread, NULL);

    assert_false(answered_early);
    assert_in_range(flood.count, least, capacity);
    assert_int_equal(flood.status, VKM_NO_DAEMON);
    assert_true(flood.count == 0 || is_readable(fd, TIMEOUT_MS));
    for (size_t i = 0; i < flood.count; i++)
        assert_fails(vkm_wait(flood.jobs[i], TIMEOUT_MS), VKM_NO_DAEMON, "ended");
    assert_false(is_readable(fd, 0));
    free(values);
}

static void death_releases_a_full_window_of_requests(void **state) {
    flood_and_kill(*state, 1, 256);
}

/* Each job counts 3 MiB out and 3 MiB back, against 64 MiB. */
static void death_releases_a_full_window_of_bytes(void **state) {
    flood_and_kill(*state, 3 * MIB / sizeof(uint32_t), 10);
}

/* Pauses the daemon and submits a job, which therefore never ends by itself. */
static vkm_job *submit_to_paused_daemon(vkm_client *client) {
    static uint32_t value;
    vkm_tensor x = vkm_vector(VKM_U32, &value, 1);
    pause_daemon();
    return submit_add(client, &x, 1);
}

static void polling_alone_learns_of_death(void **state) {
    vkm_job *job = submit_to_paused_daemon(*state);
    assert_fails(vkm_wait(job, 0), VKM_PENDING, "not ended");
    end_daemon(SIGKILL);
    for (int waited_ms = 0; vkm_wait(job, 0) == VKM_PENDING; waited_ms++) {
        assert_true(waited_ms < TIMEOUT_MS);
        usleep(1000);
    }
    assert_fails(vkm_wait(job, 0), VKM_NO_DAEMON, "ended");
}

static void the_descriptor_tells_of_death_once(void **state) {
    int fd = -1;
    vkm_job *job = submit_to_paused_daemon(*state);
    assert_ok(vkm_poll_fd(*state, &fd));
    assert_fails(vkm_wait(job, 0), VKM_PENDING, "not ended");
    assert_false(is_readable(fd, 0));
    end_daemon(SIGKILL);
    assert_true(is_readable(fd, TIMEOUT_MS));
    assert_fails(vkm_wait(job, 0), VKM_NO_DAEMON, "ended");
    assert_false(is_readable(fd, 0));
}

static void *wait_for_job(void *job) {
    return vkm_wait(job, -1) == VKM_OK ? job : NULL;
}

/* The last job is longer than the ring, so its writer needs the sleeper to be woken for space. */
static void a_sleeping_thread_lets_others_submit(void **state) {
    enum { LENGTH = 100000 };
    uint32_t *values = varied_values(LENGTH);
    vkm_job *first = submit_to_paused_daemon(*state);
    pthread_t sleeper;
    assert_int_equal(pthread_create(&sleeper, NULL, wait_for_job, first), 0);
    usleep(20000);
    uint32_t value = 1;
    vkm_tensor x = vkm_vector(VKM_U32, &value, 1);
    vkm_job *second = submit_add(*state, &x, 1);
    assert_fails(vkm_wait(second, 10), VKM_PENDING, "not ended");
    resume_daemon();
    x = vkm_vector(VKM_U32, values, LENGTH);
    assert_fails(vkm_scan(*state, &x, &x, VKM_ARGS(vkm_int("axis", 1))), VKM_BAD_ARGUMENT, "axis");
    assert_ok(vkm_wait(second, TIMEOUT_MS));
    assert_int_equal(value, 2);
    void *finished = NULL;
    pthread_join(sleeper, &finished);
    assert_ptr_equal(finished, first);
    free(values);
}

static void *wait_for_death(void *job) {
    return vkm_wait(job, -1) == VKM_NO_DAEMON ? job : NULL;
}

/* The work takes seconds on the fastest device, and is never finished: that the sleeper learns of
 * the daemon's death shows that the other replies all came before its own. */
static void replies_pass_a_thread_that_waits_for_a_long_job(void **state) {
    enum { JOBS = 200, STEPS = 64, LONGER_THAN_THE_RING = 100000 };
    vkm_tensor x = resident_vector(*state, 64 * MIB);
    const vkm_step step = STEP("scan", &x, &x);
    vkm_step steps[STEPS];
    vkm_job *jobs[JOBS];
    for (size_t i = 0; i < STEPS; i++)
        steps[i] = step;
    for (size_t i = 0; i < JOBS; i++)
        assert_ok(vkm_submit(*state, steps, STEPS, NULL, &jobs[i]));
    pthread_t sleeper;
    assert_int_equal(pthread_create(&sleeper, NULL, wait_for_death, jobs[JOBS - 1]), 0);
    /* This thread probably waits first, and has to leave the lane to the sleeper. */
    vkm_status early = vkm_wait(jobs[JOBS - 2], 20);

    static uint32_t values[LONGER_THAN_THE_RING];
    x = vkm_vector(VKM_U32, values, LENGTH_OF(values));
    int answers = 0;
    for (int round = 0; round < 5; round++) {
        vkm_arg *facts = NULL;
        answers += vkm_query(*state, "status", &facts) == VKM_OK;
        answers += vkm_scan(*state, &x, &x, VKM_ARGS(vkm_int("axis", 1))) == VKM_BAD_ARGUMENT;
        vkm_facts_free(facts);
    }
    end_daemon(SIGKILL);
    void *outlived = NULL;
    pthread_join(sleeper, &outlived);
    assert_int_equal(early, VKM_PENDING);
    assert_int_equal(answers, 10);
    assert_ptr_equal(outlived, jobs[JOBS - 1]);
}

static struct lane_memory *find_rings(void) {
    void *rings = NULL;
    assert_int_equal(count_mappings(sizeof(struct lane_memory), &rings), 1);
    return rings;
}

static void a_reply_in_the_ring_outlives_the_daemon(void **state) {
    const struct lane_memory *rings = find_rings();
    const uint64_t before = rings->daemon.written;
    uint32_t value = 1;
    vkm_tensor x = vkm_vector(VKM_U32, &value, 1);
    vkm_job *answered = submit_add(*state, &x, 1);
    for (int waited_ms = 0; rings->daemon.written == before; waited_ms++) {
        assert_true(waited_ms < TIMEOUT_MS);
        usleep(1000);
    }
    vkm_job *lost = submit_to_paused_daemon(*state);
    end_daemon(SIGKILL);
    assert_fails(vkm_wait(lost, -1), VKM_NO_DAEMON, "hung up");
    assert_ok(vkm_wait(answered, 0));
    assert_int_equal(value, 2);
}

/* Writes a frame in the paused daemon's place, and publishes that many more bytes. */
static void assert_ring_refused(void **state, struct lane_frame frame, uint64_t published,
                                const char *words) {
    struct lane_memory *rings = find_rings();
    vkm_job *job = submit_to_paused_daemon(*state);
    memcpy(rings->replies + rings->daemon.written, &frame, sizeof frame);
    rings->daemon.written += published;
    assert_fails(vkm_wait(job, -1), VKM_NO_DAEMON, words);
    vkm_arg *facts = NULL;
    assert_fails(vkm_query(*state, "status", &facts), VKM_NO_DAEMON, words);
    vkm_close(*state);
    resume_daemon();
    *state = new_client();
}

static void a_corrupt_ring_ends_the_connection(void **state) {
    assert_ring_refused(state, (struct lane_frame){4, 0}, LANE_RING_BYTES + 1, "corrupt");
    assert_ring_refused(state, (struct lane_frame){4, 2}, 12, "corrupt");
    assert_ring_refused(state, (struct lane_frame){UINT32_MAX, 0}, 12, "corrupt");
    assert_ring_refused(state, (struct lane_frame){4, 0}, 12, "no request");
}

static void a_client_stays_dead_beside_a_new_daemon(void **state) {
    uint32_t value = 0;
    vkm_tensor x = resident_vector(*state, 1);
    assert_ok(vkm_stop_daemon(*state));
    assert_int_equal(end_daemon(0), 0);
    start_daemon();
    assert_connects(daemon_dir);
    assert_fails(vkm_scan(*state, &x, &x, NULL), VKM_NO_DAEMON, "ended");
    assert_fails(vkm_buffer_read(x.buffer, 0, &value, sizeof value), VKM_NO_DAEMON, "ended");
    assert_fails(vkm_stop_daemon(*state), VKM_NO_DAEMON, "ended");
    vkm_buffer_free(x.buffer);
    assert_connects(daemon_dir);
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    vkmilld = argv[1];
    const struct CMUnitTest tests[] = {
        daemon_test(closing_leaves_nothing_open),
        daemon_test(a_wait_can_run_out),
        daemon_test(death_releases_a_full_window_of_requests),
        daemon_test(death_releases_a_full_window_of_bytes),
        daemon_test(a_client_stays_dead_beside_a_new_daemon),
        daemon_test(polling_alone_learns_of_death),
        daemon_test(the_descriptor_tells_of_death_once),
        daemon_test(a_sleeping_thread_lets_others_submit),
        daemon_test(replies_pass_a_thread_that_waits_for_a_long_job),
    };
    const struct CMUnitTest lane_tests[] = {
        daemon_test(each_form_of_address_works),
        daemon_test(a_reply_in_the_ring_outlives_the_daemon),
        daemon_test(a_corrupt_ring_ends_the_connection),
    };
    return cmocka_run_group_tests(lane_tests, NULL, NULL) || run_through_both_transports(tests);
}

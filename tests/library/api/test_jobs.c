/* Jobs in flight together: their order, the poll descriptor and threads. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "tests/library/support/support.h"

static void one_thread_submits_thousands_before_it_waits(void **state) {
    enum { JOBS = 10000 };
    static uint32_t values[JOBS];
    static vkm_job *jobs[JOBS];
    for (uint32_t i = 0; i < JOBS; i++) {
        values[i] = i;
        vkm_tensor x = vkm_vector(VKM_U32, &values[i], 1);
        jobs[i] = submit_add(*state, &x, 7);
    }
    for (uint32_t i = JOBS; i-- > 0;) {
        assert_ok(vkm_wait(jobs[i], TIMEOUT_MS));
        assert_int_equal(values[i], i + 7);
        vkm_job_free(jobs[i]);
    }
}

static void more_bytes_than_fit_in_flight(void **state) {
    enum { JOBS = 24, EACH = MIB };
    uint32_t *values = varied_values(EACH);
    uint32_t *copies = calloc(JOBS * EACH, sizeof *copies);
    vkm_job *jobs[JOBS];
    vkm_tensor x = vkm_vector(VKM_U32, values, EACH);
    for (size_t i = 0; i < JOBS; i++) {
        vkm_tensor out = vkm_vector(VKM_U32, copies + i * EACH, EACH);
        assert_ok(vkm_submit(*state, &STEP("copy", &x, &out), 1, NULL, &jobs[i]));
    }
    for (size_t i = 0; i < JOBS; i++) {
        assert_ok(vkm_wait(jobs[i], TIMEOUT_MS));
        assert_int_equal(memcmp(copies + i * EACH, values, EACH * sizeof *values), 0);
        vkm_job_free(jobs[i]);
    }
    free(copies);
    free(values);
}

/* Adding and multiplying do not commute, so any swap shows. */
static void work_on_a_buffer_keeps_its_order(void **state) {
    vkm_tensor x = resident_vector(*state, 1);
    uint32_t expected = 0;
    for (uint32_t i = 0; i < 400; i++) {
        vkm_job *job = NULL;
        vkm_job_free(submit_add(*state, &x, i));
        const char *fold = i % 10 ? "prod" : "refused";
        assert_ok(vkm_submit(*state,
                             &STEP("scan", &x, &x, vkm_text("op", fold), vkm_uint("initial", 3)), 1,
                             NULL, &job));
        vkm_job_free(job);
        expected = (expected + i) * (i % 10 ? 3 : 1);
    }
    uint32_t result = 0;
    vkm_tensor out = vkm_vector(VKM_U32, &result, 1);
    vkm_job *last = NULL;
    assert_ok(vkm_submit(*state, &STEP("copy", &x, &out), 1, NULL, &last));
    assert_ok(vkm_buffer_write(x.buffer, 0, &(uint32_t){0}, sizeof result));
    vkm_buffer_free(x.buffer);
    assert_ok(vkm_wait(last, TIMEOUT_MS));
    assert_int_equal(result, expected);
    vkm_job_free(last);
}

static void memory_is_read_by_submit_and_written_by_wait(void **state) {
    int fd = -1;
    uint32_t value = 5;
    vkm_tensor x = vkm_vector(VKM_U32, &value, 1);
    vkm_job *job = submit_add(*state, &x, 1);
    value = UNTOUCHED;
    x = (vkm_tensor){0};
    assert_ok(vkm_poll_fd(*state, &fd));
    assert_true(is_readable(fd, TIMEOUT_MS));
    assert_int_equal(value, UNTOUCHED);
    assert_ok(vkm_wait(job, 0));
    assert_int_equal(value, 6);
    value = UNTOUCHED;
    assert_ok(vkm_wait(job, 0));
    assert_int_equal(value, UNTOUCHED);
    assert_null(vkm_job_stats(job));
    vkm_job_free(job);
}

static void the_descriptor_is_readable_while_an_answer_waits(void **state) {
    vkm_tensor x = resident_vector(*state, 1);
    vkm_job *first = submit_add(*state, &x, 1);
    vkm_job *second = submit_add(*state, &x, 1);
    int fd = -1;
    assert_ok(vkm_poll_fd(*state, &fd));
    assert_ok(vkm_wait(second, TIMEOUT_MS));
    assert_true(is_readable(fd, TIMEOUT_MS));
    assert_true(is_readable(fd, 0));
    vkm_job_free(first);
    assert_false(is_readable(fd, 0));

    vkm_job_free(submit_add(*state, &x, 1));
    uint32_t value = 0;
    assert_ok(vkm_buffer_read(x.buffer, 0, &value, sizeof value));
    assert_int_equal(value, 3);
    assert_false(is_readable(fd, 0));
    vkm_buffer_free(x.buffer);
    /* `second` is left for vkm_close() to free. */
}

/* Without an event for each answer, the loop would miss one that came as it collected another. */
static void each_answer_wakes_an_edge_triggered_loop(void **state) {
    int fd = -1;
    int loop = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    vkm_tensor x = resident_vector(*state, 1);
    assert_ok(vkm_poll_fd(*state, &fd));
    assert_int_equal(epoll_ctl(loop, EPOLL_CTL_ADD, fd, &event), 0);
    for (uint32_t jobs = 1; jobs <= 3; jobs++) {
        uint32_t value = 0;
        submit_add(*state, &x, 1);
        assert_ok(vkm_buffer_read(x.buffer, 0, &value, sizeof value));
        assert_int_equal(value, jobs);
        assert_int_equal(epoll_wait(loop, &event, 1, TIMEOUT_MS), 1);
    }
    close(loop);
    vkm_buffer_free(x.buffer);
}

struct blocker {
    vkm_client *client;
    atomic_bool finished;
    uint32_t value;
};

enum { BLOCKING_CALLS = 200 };

static void *make_blocking_calls(void *argument) {
    struct blocker *blocker = argument;
    vkm_tensor x = vkm_vector(VKM_U32, &blocker->value, 1);
    for (int i = 0; i < BLOCKING_CALLS; i++)
        vkm_scan(blocker->client, &x, &x, VKM_ARGS(vkm_uint("initial", 1)));
    blocker->finished = true;
    return NULL;
}

/* The loop has no job to wait for, and so could not clear the descriptor. */
static void blocking_calls_wake_no_event_loop(void **state) {
    int fd = -1;
    bool woken = false;
    struct blocker blocker = {.client = *state};
    pthread_t thread;
    assert_ok(vkm_poll_fd(*state, &fd));
    assert_int_equal(pthread_create(&thread, NULL, make_blocking_calls, &blocker), 0);
    while (!woken && !blocker.finished)
        woken = is_readable(fd, 10);
    pthread_join(thread, NULL);
    assert_false(woken);
    assert_int_equal(blocker.value, BLOCKING_CALLS);
}

/* Each reply is longer than the lane's ring until staging has grown, and has to be fetched in
 * parts. */
static void an_event_loop_collects_every_job(void **state) {
    enum { JOBS = 40, EACH = 9000 };
    uint32_t *values = varied_values(EACH);
    uint32_t *sums = calloc(JOBS * EACH, sizeof *sums);
    vkm_tensor x = vkm_vector(VKM_U32, values, EACH);
    vkm_job *jobs[JOBS];
    int fd = -1;
    assert_ok(vkm_poll_fd(*state, &fd));
    for (size_t i = 0; i < JOBS; i++) {
        vkm_tensor out = vkm_vector(VKM_U32, sums + i * EACH, EACH);
        assert_ok(vkm_submit(*state, &STEP("scan", &x, &out), 1, NULL, &jobs[i]));
    }
    for (size_t left = JOBS; left > 0;) {
        assert_true(is_readable(fd, TIMEOUT_MS));
        for (size_t i = 0; i < JOBS; i++) {
            vkm_status status = jobs[i] ? vkm_wait(jobs[i], 0) : VKM_PENDING;
            if (status == VKM_PENDING)
                continue;
            assert_ok(status);
            assert_running_sum(values, sums + i * EACH, EACH);
            vkm_job_free(jobs[i]);
            jobs[i] = NULL;
            left--;
        }
    }
    assert_false(is_readable(fd, 20));
    free(sums);
    free(values);
}

static void a_failure_is_repeated_with_its_message(void **state) {
    uint32_t value = 0;
    vkm_tensor x = vkm_vector(VKM_U32, &value, 1);
    vkm_job *job = NULL;
    assert_ok(vkm_submit(*state, &STEP("scan", &x, &x, vkm_int("axis", 3)), 1, NULL, &job));
    assert_fails(vkm_wait(job, -1), VKM_BAD_ARGUMENT, "axis");
    assert_fails(vkm_wait(NULL, 0), VKM_BAD_ARGUMENT, "job is NULL");
    assert_fails(vkm_wait(job, 0), VKM_BAD_ARGUMENT, "axis");
    vkm_job_free(job);
}

static void stats_come_when_asked_for(void **state) {
    uint32_t value = 0;
    vkm_tensor x = vkm_vector(VKM_U32, &value, 1);
    vkm_job *job = NULL;
    assert_ok(vkm_submit(*state, &STEP("scan", &x, &x), 1, VKM_ARGS(vkm_bool("stats", 1)), &job));
    assert_ok(vkm_wait(job, -1));
    assert_true(vkm_arg_find(vkm_job_stats(job), "batch_jobs")->value.u >= 1);
    assert_int_equal(vkm_arg_find(vkm_job_stats(job), "gpu_ns")->kind, VKM_ARG_UINT);
    vkm_job_free(job);
}

enum { THREADS = 8, ROUNDS = 40 };

struct worker {
    pthread_t thread;
    vkm_client *client;
    vkm_tensor counter;
    char typo[8];
    int failures; /* cmocka's assertions work only on the main thread */
};

static void *work(void *argument) {
    struct worker *worker = argument;
    vkm_client *client = worker->client;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        vkm_buffer *own = NULL;
        uint32_t back = 0;
        vkm_tensor *x = &worker->counter;
        worker->failures += vkm_scan(client, x, x, VKM_ARGS(vkm_uint("initial", 1))) ||
                            vkm_buffer_alloc(client, sizeof round, &own) ||
                            vkm_buffer_write(own, 0, &round, sizeof round) ||
                            vkm_buffer_read(own, 0, &back, sizeof back) || back != round;
        vkm_buffer_free(own);
        worker->failures += vkm_scan(client, x, x, VKM_ARGS(vkm_int(worker->typo, 0))) == VKM_OK ||
                            !strstr(vkm_last_error(), worker->typo);
    }
    return NULL;
}

static void run_workers(vkm_client *client, vkm_tensor counter, void *(*function)(void *)) {
    struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.client = client, .counter = counter, .typo = "typo0"};
        workers[i].typo[4] = (char)('0' + i);
        assert_int_equal(pthread_create(&workers[i].thread, NULL, function, &workers[i]), 0);
    }
    int failures = 0;
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        failures += workers[i].failures;
    }
    assert_int_equal(failures, 0);
}

static void threads_share_a_client_and_a_buffer(void **state) {
    vkm_tensor counter = resident_vector(*state, 1);
    run_workers(*state, counter, work);
    uint32_t count = 0;
    assert_ok(vkm_buffer_read(counter.buffer, 0, &count, sizeof count));
    assert_int_equal(count, THREADS * ROUNDS);
    vkm_buffer_free(counter.buffer);
}

/* Waits for the job by blocking, polling or timing out, or cancels it first, as `manner` says. */
static vkm_status finish(vkm_job *job, uint32_t manner) {
    vkm_status status = manner == 3 ? vkm_cancel(job) : VKM_OK;
    if (status != VKM_OK)
        return status;
    while ((status = vkm_wait(job, (int)(manner % 3) - 1)) == VKM_PENDING)
        usleep(100);
    return status;
}

static void *work_in_ordinary_memory(void *argument) {
    enum { LENGTH = 9000 };
    struct worker *worker = argument;
    const uint32_t own = (uint32_t)worker->typo[4];
    uint32_t values[LENGTH];
    vkm_tensor x = vkm_vector(VKM_U32, values, LENGTH);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        memset(values, 0, sizeof values);
        values[0] = own * ROUNDS + round;
        vkm_job *job = NULL;
        vkm_status status = vkm_submit(worker->client, &STEP("scan", &x, &x), 1, NULL, &job);
        if (status == VKM_OK)
            status = finish(job, (own + round) % 4);
        worker->failures += status == VKM_OK ? values[LENGTH - 1] != own * ROUNDS + round
                                             : status != VKM_CANCELLED || values[LENGTH - 1] != 0;
        vkm_job_free(job);
    }
    return NULL;
}

static void threads_wait_in_every_way_at_once(void **state) {
    run_workers(*state, (vkm_tensor){0}, work_in_ordinary_memory);
    int fd = -1;
    assert_ok(vkm_poll_fd(*state, &fd));
    run_workers(*state, (vkm_tensor){0}, work_in_ordinary_memory);
    assert_false(is_readable(fd, 0));
}

static void a_job_makes_a_declared_buffer_that_the_next_can_use_at_once(void **state) {
    vkm_tensor x = NUMBERS(3, 1, 4), sums = vkm_vector(VKM_U32, NULL, 3);
    uint32_t twice[3];
    vkm_tensor out = vkm_vector(VKM_U32, twice, 3);
    assert_ok(vkm_buffer_declare(*state, sizeof twice, &sums.buffer));
    assert_fails(vkm_scan(*state, &sums, &out, NULL), VKM_BAD_HANDLE, NULL);

    vkm_tensor made = sums;
    made.flags = VKM_TENSOR_NEW;
    vkm_job *job = NULL;
    assert_ok(vkm_submit(*state, &STEP("scan", &x, &made), 1, NULL, &job));
    assert_ok(vkm_scan(*state, &sums, &out, NULL));
    assert_numbers(twice, 3, 7, 15);
    assert_ok(vkm_wait(job, TIMEOUT_MS));
    vkm_job_free(job);
    assert_fails(vkm_scan(*state, &x, &made, NULL), VKM_BAD_ARGUMENT, "in use");
    out.flags = VKM_TENSOR_NEW;
    assert_fails(vkm_scan(*state, &x, &out, NULL), VKM_BAD_ARGUMENT, "VKM_TENSOR_NEW");
    vkm_buffer_free(sums.buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        client_test(one_thread_submits_thousands_before_it_waits),
        client_test(more_bytes_than_fit_in_flight),
        client_test(work_on_a_buffer_keeps_its_order),
        client_test(memory_is_read_by_submit_and_written_by_wait),
        client_test(the_descriptor_is_readable_while_an_answer_waits),
        client_test(each_answer_wakes_an_edge_triggered_loop),
        client_test(blocking_calls_wake_no_event_loop),
        client_test(an_event_loop_collects_every_job),
        client_test(a_failure_is_repeated_with_its_message),
        client_test(a_job_makes_a_declared_buffer_that_the_next_can_use_at_once),
        client_test(stats_come_when_asked_for),
        client_test(threads_share_a_client_and_a_buffer),
        client_test(threads_wait_in_every_way_at_once),
    };
    return run_through_both_transports(tests);
}

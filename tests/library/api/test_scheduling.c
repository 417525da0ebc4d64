/* Cancelling, deadlines and priorities. Each test starts a daemon from the program that the first
 * argument names, so that a job of each new kind has to wait for its kernel to be built. */
#include "tests/library/support/daemon.h"

/* A busy machine may let a kernel be built too soon, so a test tries each of these in turn. */
static const char *const folds[] = {"max", "min", "prod", "sum"};
static const vkm_dtype types[] = {VKM_I32, VKM_U64, VKM_I64};
#define ATTEMPTS (LENGTH_OF(folds) * LENGTH_OF(types))

struct trial {
    uint64_t values[4];
    uint64_t results[4];
    vkm_job *job;
};

static void submit_new_kind(vkm_client *client, size_t attempt, const vkm_arg *args,
                            struct trial *trial) {
    *trial = (struct trial){.values = {1, 2, 3, 4}, .results = {UNTOUCHED}};
    vkm_dtype type = types[attempt / LENGTH_OF(folds)];
    vkm_tensor x = vkm_vector(type, trial->values, 4);
    vkm_tensor out = vkm_vector(type, trial->results, 4);
    const vkm_arg fold = vkm_text("op", folds[attempt % LENGTH_OF(folds)]);
    assert_ok(vkm_submit(client, &STEP("scan", &x, &out, fold), 1, args, &trial->job));
}

/* Checks that the job either ran, or has this status and wrote nothing. The second gives true. */
static bool ended_without_running(const struct trial *trial, vkm_status expected) {
    vkm_status status = vkm_wait(trial->job, TIMEOUT_MS);
    if (status != VKM_OK)
        assert_fails(status, expected, "");
    assert_int_equal((uint32_t)trial->results[0], status == VKM_OK ? 1 : UNTOUCHED);
    assert_ok(vkm_cancel(trial->job));
    assert_int_equal(vkm_wait(trial->job, 0), status);
    vkm_job_free(trial->job);
    return status != VKM_OK;
}

/* After the warm-up, jobs on the lane use staging, which holds stale bytes. */
static void warm_up(vkm_client *client) {
    for (int i = 0; i < 3; i++)
        assert_serves(client);
}

/* A cancel that waited for capacity would come after the first job's answer. */
static void a_cancel_passes_a_full_window(void **state) {
    static struct trial trials[256];
    warm_up(*state);
    bool cancelled = false;
    for (size_t attempt = 0; attempt < ATTEMPTS && !cancelled; attempt++) {
        for (size_t i = 0; i < LENGTH_OF(trials); i++)
            submit_new_kind(*state, attempt, NULL, &trials[i]);
        assert_ok(vkm_cancel(trials[0].job));
        cancelled = ended_without_running(&trials[0], VKM_CANCELLED);
        for (size_t i = 1; i < LENGTH_OF(trials); i++)
            assert_false(ended_without_running(&trials[i], VKM_CANCELLED));
    }
    assert_true(cancelled);
    assert_serves(*state);
}

static void a_deadline_ends_only_a_job_that_waits(void **state) {
    struct trial trial;
    warm_up(*state);
    bool expired = false;
    for (size_t attempt = 0; attempt < ATTEMPTS && !expired; attempt++) {
        submit_new_kind(*state, attempt, VKM_ARGS(vkm_uint("deadline_us", 1)), &trial);
        expired = ended_without_running(&trial, VKM_EXPIRED);
    }
    assert_true(expired);
    for (int priority = -4; priority <= 4; priority++) {
        const vkm_arg far_deadline = vkm_int("deadline_us", INT64_C(1000) * TIMEOUT_MS);
        submit_new_kind(*state, 0, VKM_ARGS(far_deadline, vkm_int("priority", priority)), &trial);
        assert_false(ended_without_running(&trial, VKM_EXPIRED));
    }
    submit_new_kind(*state, 0, VKM_ARGS(vkm_int("priority", 5)), &trial);
    assert_fails(vkm_wait(trial.job, TIMEOUT_MS), VKM_BAD_ARGUMENT, "priority");
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    vkmilld = argv[1];
    const struct CMUnitTest tests[] = {
        daemon_test(a_cancel_passes_a_full_window),
        daemon_test(a_deadline_ends_only_a_job_that_waits),
    };
    return run_through_both_transports(tests);
}

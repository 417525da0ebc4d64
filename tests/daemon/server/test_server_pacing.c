/* The wait between submissions, which a CPU device's own pacing does not have. */
#include "tests/daemon/server/rig.h"

static struct pacing pacing;

static const struct scheduler *gather_for_ever(void) {
    struct scheduler *scheduler = &rig.server->device.scheduler;
    pacing = *scheduler->pacing;
    pacing.gather_ns = UINT64_MAX;
    scheduler->pacing = &pacing;
    return scheduler;
}

static bool loop_would_sleep(void) {
    rig_settle();
    return !uv_is_active((const uv_handle_t *)&rig.server->main_loop.awake);
}

TEST(a_job_that_finds_the_device_idle_goes_at_once) {
    gather_for_ever();
    for (uint64_t id = 1; id <= 3; id++)
        rig_expect(rig_send(0, id, 2, RIG_COPY), "ok");
}

TEST(jobs_gather_into_one_batch_and_the_loop_stays_awake_to_send_it) {
    const struct scheduler *scheduler = gather_for_ever();
    rig_expect(rig_send(0, 1, 2, RIG_COPY), "ok");
    rig.stalled = true;
    rig_send(0, 2, 2, RIG_COPY);
    assert_true(loop_would_sleep());
    assert_int_equal(scheduler->submitted, 2);

    for (int client = 0; client < 2; client++) {
        rig_send(client, 3, 2, RIG_COPY);
        assert_false(loop_would_sleep());
    }
    assert_int_equal(scheduler->submitted, 2);

    pacing.gather_ns = 0;
    assert_true(loop_would_sleep());
    assert_int_equal(scheduler->submitted, 3);
    assert_int_equal(scheduler->largest_batch, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_job_that_finds_the_device_idle_goes_at_once),
        RIG_TEST(jobs_gather_into_one_batch_and_the_loop_stays_awake_to_send_it),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}

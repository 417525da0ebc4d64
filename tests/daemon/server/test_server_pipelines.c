/* Which pipelines the server builds and keeps, and that jobs do not wait for them. */
#include <inttypes.h>

#include "tests/daemon/server/rig.h"

#define KEPT 2
#define OVER_A_LULL_NS UINT64_C(2500000000)

static uint64_t last_id;

/* This reduces `length` ones. Each `op` has specialised kernels of its own, and all share general
 * ones. */
static void fold_ones(const char *op, uint32_t length) {
    struct rig_request *request =
        rig_send(0, ++last_id, 2,
                 "command run steps [1 {3 operation reduce options {1 op %s "
                 "inputs {1 x {3 dtype u8 shape [1 %" PRIu32 " data #%" PRIu32,
                 op, length, length);
    uint8_t low_byte = (uint8_t)*rig_data(rig_expect(request, "ok")).ptr;
    assert_int_equal(low_byte, strcmp(op, "sum") == 0 ? length % 256 : 1);
}

static bool runs_specialised(const char *op, uint32_t length) {
    int before = rig.general_dispatches;
    fold_ones(op, length);
    return rig.general_dispatches == before;
}

static void make_recur(const char *op) {
    fold_ones(op, 100);
    fold_ones(op, 100);
    rig_await_status(1, NULL, "pending_pipelines", 0);
}

static void specialise_soon(struct server_settings *settings) {
    settings->device.tuning.specialise_after = 2;
    settings->device.tuning.max_pipelines = KEPT;
}

TEST(new_shapes_wait_for_no_compiler) {
    fold_ones("sum", 2);
    fold_ones("sum", 1000);
    uint64_t built = rig_status(1, NULL, "pipelines");
    rig.builds_stalled = true;
    for (uint32_t length = 3; length < 1000; length += length / 2) {
        assert_false(runs_specialised("sum", length));
        assert_false(runs_specialised("max", length));
    }
    assert_int_equal(rig_status(1, NULL, "pipelines"), built);
}

TEST(a_recurring_job_goes_on_while_its_own_pipeline_builds) {
    rig_restart(specialise_soon);
    fold_ones("sum", 100);
    rig.builds_stalled = true;
    for (int i = 0; i < 5; i++)
        assert_false(runs_specialised("sum", 100));
    rig.builds_stalled = false;
    rig_await_status(1, NULL, "pending_pipelines", 0);
    assert_true(runs_specialised("sum", 100));
}

TEST(the_heap_keeps_little_only_while_a_pipeline_builds) {
    rig_restart(specialise_soon);
    fold_ones("sum", 100);
    rig.builds_stalled = true;
    fold_ones("sum", 100);
    fold_ones("sum", 100);
    assert_true(rig.heap_keeps_little);
    rig.builds_stalled = false;
    rig_await_status(1, NULL, "pending_pipelines", 0);
    assert_false(rig.heap_keeps_little);
}

TEST(a_job_whose_own_pipeline_fails_to_build_stays_on_the_general_one) {
    rig_restart(specialise_soon);
    fold_ones("sum", 100);
    rig.build_fails = true;
    make_recur("sum");
    int builds = rig.builds;
    make_recur("sum");
    assert_int_equal(rig.builds, builds);
}

TEST(the_least_recently_used_pipelines_are_dropped) {
    rig_restart(specialise_soon);
    const char *const others[] = {"min", "max"};
    fold_ones("sum", 100);
    uint64_t general = rig_status(1, NULL, "pipelines");
    make_recur("sum");
    for (size_t i = 0; i < COUNT(others); i++) {
        make_recur(others[i]);
        assert_true(runs_specialised("sum", 100));
    }
    rig_await_status(1, NULL, "pipelines", general + KEPT);
    assert_true(runs_specialised("max", 100));
    assert_false(runs_specialised("min", 100));
}

TEST(a_cpu_device_builds_ahead_only_when_idle) {
    fold_ones("sum", 1);
    for (uint64_t end = uv_hrtime() + OVER_A_LULL_NS; uv_hrtime() < end; rig_settle())
        fold_ones("sum", 1);
    assert_int_equal(rig.builds, 1);
    while (rig_status(1, NULL, "pipelines") < 3)
        rig_settle();
}

TEST(a_wait_for_a_build_does_not_count_as_idle) {
    rig.builds_stalled = true;
    struct rig_request *request = rig_send(0, ++last_id, 2,
                                           "command run steps [1 {2 operation reduce "
                                           "inputs {1 x {3 dtype u8 shape [1 1 data #1");
    for (uint64_t end = uv_hrtime() + OVER_A_LULL_NS; uv_hrtime() < end;)
        rig_settle();
    rig.builds_stalled = false;
    rig_expect(request, "ok");
    assert_int_equal(rig.builds, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(new_shapes_wait_for_no_compiler),
        RIG_TEST(a_recurring_job_goes_on_while_its_own_pipeline_builds),
        RIG_TEST(the_heap_keeps_little_only_while_a_pipeline_builds),
        RIG_TEST(a_job_whose_own_pipeline_fails_to_build_stays_on_the_general_one),
        RIG_TEST(the_least_recently_used_pipelines_are_dropped),
        RIG_TEST(a_cpu_device_builds_ahead_only_when_idle),
        RIG_TEST(a_wait_for_a_build_does_not_count_as_idle),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}

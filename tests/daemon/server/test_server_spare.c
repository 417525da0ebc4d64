/* What the server keeps ready between jobs: spare memory, and the device's clock. */
#include <inttypes.h>

#include "daemon/device/clock_keeper.h"
#include "tests/daemon/server/rig.h"

#define SPARE (8 * MIB)

static uint64_t last_id;

static void keep_ready(struct server_settings *settings) {
    settings->quotas.spare_memory = SPARE;
    settings->device.holds_clock = true;
}

static void free_buffer(uint64_t buffer) {
    rig_expect(rig_send(0, ++last_id, 2, "command free buffer %" PRIu64, buffer), "ok");
}

static void leave_spare(uint64_t size) {
    free_buffer(rig_alloc(0, ++last_id, size));
    rig_await_status(0, "memory", "used_bytes", 0);
}

TEST(spare_memory_outlasts_a_pause_up_to_its_limit) {
    rig_restart(keep_ready);
    uint64_t older = rig_alloc(0, ++last_id, 6 * MIB), newer = rig_alloc(0, ++last_id, 7 * MIB);
    free_buffer(older);
    free_buffer(newer);
    rig_await_status(0, "memory", "reserved_bytes", 7 * MIB);
    for (int i = 0; i < 20; i++)
        rig_settle();
    rig_alloc(1, 1, 7 * MIB);
    assert_int_equal(rig.blocks, 2);
}

TEST(spare_memory_goes_back_for_a_claim_that_needs_it) {
    rig_restart(keep_ready);
    leave_spare(SPARE);
    rig_alloc(1, 1, RIG_MEMORY);
}

TEST(spare_memory_goes_back_when_other_programs_fill_the_device) {
    rig_restart(keep_ready);
    leave_spare(SPARE);
    rig.device_is_full = true;
    rig_await_status(0, "memory", "reserved_bytes", 0);
}

static void await_clock(bool is_held) {
    for (int i = 0; i < 1000 && rig.clock_is_held != is_held; i++)
        rig_settle();
    assert_true(rig.clock_is_held == is_held);
}

TEST(the_clock_follows_the_devices_memory_even_with_none_spare) {
    rig_restart(keep_ready);
    await_clock(true);
    rig.device_is_full = true;
    await_clock(false);
    rig.device_is_full = false;
    await_clock(true);
}

static void turn(struct clock_keeper *keeper, uint64_t jobs) {
    clock_keeper_update(keeper, jobs, false);
    while (keeper->is_changing)
        uv_run(keeper->timer.loop, UV_RUN_ONCE);
}

TEST(a_later_job_tries_again_for_a_clock_that_could_not_be_held) {
    const unsigned span_ms = 2000;
    uv_loop_t loop;
    struct clock_keeper keeper;
    assert_int_equal(uv_loop_init(&loop), 0);
    clock_keeper_init(&keeper, &loop, NULL, span_ms);
    rig.device_is_full = true;
    turn(&keeper, 0);
    rig.device_is_full = false;
    turn(&keeper, 1);
    uv_sleep(span_ms / 5);
    uv_update_time(&loop);
    turn(&keeper, 1);
    assert_int_equal(rig.clock_holds, 1);

    turn(&keeper, 2);
    assert_true(keeper.is_held && rig.clock_is_held);
    uv_close((uv_handle_t *)&keeper.timer, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    clock_keeper_finish(&keeper);
    assert_int_equal(uv_loop_close(&loop), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(spare_memory_outlasts_a_pause_up_to_its_limit),
        RIG_TEST(spare_memory_goes_back_for_a_claim_that_needs_it),
        RIG_TEST(spare_memory_goes_back_when_other_programs_fill_the_device),
        RIG_TEST(the_clock_follows_the_devices_memory_even_with_none_spare),
        RIG_TEST(a_later_job_tries_again_for_a_clock_that_could_not_be_held),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}

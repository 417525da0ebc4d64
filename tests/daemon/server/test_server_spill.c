/* What goes in spill memory, and who waits for it, when the device or the host is short. */
#include <inttypes.h>

#include "daemon/base/host_memory.h"
#include "tests/daemon/server/rig.h"

#define SPILL (64 * MIB)

static _Atomic uint64_t host_bytes;
static uint64_t last_id;

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the name is the linker's */
__typeof__(host_memory_available) __wrap_host_memory_available;

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
uint64_t __wrap_host_memory_available(const char *root) {
    (void)root;
    return host_bytes;
}

static void allow_spills(struct server_settings *settings) {
    settings->quotas.spill = settings->quotas.user_spill = SPILL;
}

static int start(void **state) {
    int failure = rig_start(state);
    host_bytes = UINT64_MAX;
    rig_restart(allow_spills);
    return failure;
}

/* A stop would wait for the temporary buffers of a client that is still connected. */
static int end(void **state) {
    for (size_t i = 0; i < COUNT(rig.clients); i++) {
        if (rig.clients[i])
            client_close(rig.clients[i]);
        rig.clients[i] = NULL;
    }
    return rig_end(state);
}

static struct rig_request *reserve(int client, uint64_t size) {
    return rig_send(client, ++last_id, 2, "command reserve sizes [1 %" PRIu64, size);
}

static uint64_t first_buffer(struct rig_request *request) {
    return unpack_find(rig_expect(request, "ok"), "buffers")->via.array.ptr[0].via.u64;
}

static void free_buffer(int client, uint64_t buffer) {
    rig_expect(rig_send(client, ++last_id, 2, "command free buffer %" PRIu64, buffer), "ok");
}

static void expect_used(uint64_t on_device, uint64_t spilled) {
    rig_await_status(0, "memory", "used_bytes", on_device);
    rig_await_status(0, "spill_memory", "used_bytes", spilled);
}

static void expect_waiting(const struct rig_request *request) {
    rig_settle();
    assert_false(request->ended);
}

static void expect_refusal(struct rig_request *request, const char *words) {
    const msgpack_object_str text =
        unpack_find(rig_expect(request, "no_memory"), "message")->via.str;
    assert_non_null(memmem(text.ptr, text.size, words, strlen(words)));
}

/* A broadcast input is written out in scratch, which takes 64 KiB more to count it. */
static struct rig_request *send_scratchy(int client, uint64_t size) {
    return rig_send(client, ++last_id, 2,
                    "command run steps [1 {3 operation histogram options {1 bins 2 inputs {1 x "
                    "{4 dtype u8 shape [1 %" PRIu64 " strides [1 0 data #1",
                    size);
}

TEST(only_what_does_not_fit_spills_and_the_scratch_comes_first) {
    rig_expect(rig_send(0, ++last_id, 3,
                        "command reserve sizes [3 %" PRIu64 " %" PRIu64 " %" PRIu64
                        " scratch_bytes %" PRIu64,
                        8 * MIB, 5 * MIB, 3 * MIB, 10 * MIB),
               "ok");
    expect_used(15 * MIB, 11 * MIB);
    assert_int_equal(rig_status(0, "user", "spill_bytes"), 11 * MIB);
    assert_int_equal(rig_status(0, "user", "buffer_bytes"), 15 * MIB);
}

TEST(the_device_keeps_room_for_new_buffers) {
    rig_expect(rig_send(0, ++last_id, 3, "command reserve sizes [1 %" PRIu64 " new_bytes %" PRIu64,
                        9 * MIB, 8 * MIB),
               "ok");
    expect_used(0, 9 * MIB);
}

TEST(what_the_driver_refuses_spills_but_a_resident_buffer_fails) {
    rig.blocks_to_refuse = INT32_MAX;
    rig_expect(send_scratchy(0, 2 * MIB), "ok");
    rig_expect(rig_send(0, ++last_id, 2, "command alloc size 4"), "no_memory");
    first_buffer(reserve(0, 4 * MIB));
    expect_used(0, 4 * MIB);
    assert_int_equal(rig_status(0, "user", "scratch_bytes"), 0);
}

TEST(a_wait_for_spill_memory_holds_up_only_later_spills) {
    uint64_t held = first_buffer(reserve(0, 40 * MIB));
    struct rig_request *waits = reserve(1, 40 * MIB);
    expect_waiting(waits);
    free_buffer(0, first_buffer(reserve(0, RIG_MEMORY)));
    expect_refusal(reserve(0, 40 * MIB), "--max-spill");
    free_buffer(0, held);
    struct rig_request *later = reserve(0, 30 * MIB);
    held = first_buffer(waits);
    expect_waiting(later);
    free_buffer(1, held);
    first_buffer(later);
    expect_used(0, 30 * MIB);
}

TEST(a_client_whose_reservations_overlap_cannot_starve_a_waiting_spill) {
    uint64_t held = first_buffer(reserve(0, 20 * MIB));
    free_buffer(0, first_buffer(reserve(0, 20 * MIB)));
    struct rig_request *waits = reserve(1, 50 * MIB);
    expect_waiting(waits);
    expect_refusal(reserve(0, 20 * MIB), "free those first");
    free_buffer(0, held);
    first_buffer(waits);
}

/* This lets about as many ticks of the buffers' age pass as seconds would. */
static void pass_seconds(uint64_t seconds) {
    struct buffer_registry *registry = &rig.server->device.registry;
    uint64_t end = registry->ticks + seconds, repeat = uv_timer_get_repeat(&registry->ageing);
    uv_timer_set_repeat(&registry->ageing, 1);
    uv_timer_again(&registry->ageing);
    while (registry->ticks < end && uv_is_active((uv_handle_t *)&registry->ageing))
        uv_run(rig.server->loop, UV_RUN_ONCE);
    uv_timer_set_repeat(&registry->ageing, repeat);
    uv_timer_again(&registry->ageing);
}

static struct rig_request *send_write(int client, uint64_t buffer) {
    return rig_send(client, ++last_id, 3, "command write data #4 buffer %" PRIu64, buffer);
}

TEST(a_spill_waits_for_one_job_of_any_length) {
    rig.server->device.registry.hang_ms = 1;
    uint64_t held = first_buffer(reserve(0, 20 * MIB)), next = first_buffer(reserve(0, 20 * MIB));
    struct rig_request *waits = reserve(1, 50 * MIB);
    rig.stalled = true;
    struct rig_request *lasts = send_write(0, held);
    pass_seconds(100);
    assert_false(waits->ended);
    rig.stalled = false;
    rig_expect(lasts, "ok");
    pass_seconds(5);
    expect_waiting(waits);
    free_buffer(0, held);
    free_buffer(0, next);
    first_buffer(waits);
}

TEST(a_spill_does_not_wait_for_an_endless_series_of_jobs) {
    rig.server->device.registry.hang_ms = 1;
    uint64_t held = first_buffer(reserve(0, 40 * MIB)), began = rig.server->device.registry.ticks;
    struct rig_request *waits = reserve(1, 40 * MIB);
    for (int job = 0; job < 50 && !waits->ended; job++) {
        rig_expect(send_write(0, held), "ok");
        pass_seconds(1);
    }
    assert_true(waits->ended);
    assert_true(rig.server->device.registry.ticks - began >= 40);
    expect_refusal(waits, "--max-spill");
}

TEST(a_job_that_the_host_can_hold_only_alone_waits_for_the_others) {
    uint64_t held = first_buffer(reserve(0, 20 * MIB));
    host_bytes = 30 * MIB;
    struct rig_request *waits = reserve(1, 24 * MIB);
    expect_waiting(waits);
    free_buffer(0, held);
    first_buffer(waits);
}

TEST(the_host_must_have_room_for_the_results_too) {
    host_bytes = 30 * MIB;
    expect_refusal(reserve(0, 31 * MIB), "the host has");
    expect_refusal(send_scratchy(0, 31 * MIB), "the host has");
    expect_refusal(rig_send(0, ++last_id, 3,
                            "command reserve sizes [1 %" PRIu64 " fetched_bytes %" PRIu64, 20 * MIB,
                            20 * MIB),
                   "the host has");
    assert_int_equal(rig_status(0, "spill_memory", "reserved_bytes"), 0);
    assert_int_equal(rig_status(0, "user", "spill_bytes"), 0);
}

TEST(reused_spill_memory_is_zeroed_and_then_given_back) {
    for (int round = 0; round < 2; round++) {
        uint64_t buffer = first_buffer(reserve(round, 40 * MIB));
        struct rig_request *read =
            rig_send(round, ++last_id, 3, "command read size 4 buffer %" PRIu64, buffer);
        rig_expect(send_write(round, buffer), "ok");
        assert_memory_equal(rig_data(rig_expect(read, "ok")).ptr, "\0\0\0\0", 4);
        free_buffer(round, buffer);
    }
    rig_await_status(0, "spill_memory", "reserved_bytes", 0);
}

TEST(a_client_may_vanish_while_it_waits) {
    first_buffer(reserve(0, 40 * MIB));
    struct rig_request *waits = send_scratchy(1, 40 * MIB);
    expect_waiting(waits);
    client_close(rig.clients[1]);
    rig.clients[1] = NULL;
    rig_settle();
    assert_true(waits->ended);
    assert_true(TAILQ_EMPTY(&rig.server->device.spill.waiters));
    assert_int_equal(rig.server->device.spill.promised, 0);
}

TEST(a_lost_device_takes_spill_memory_with_it) {
    first_buffer(reserve(0, 40 * MIB));
    struct rig_request *waits = reserve(1, 40 * MIB);
    expect_waiting(waits);
    rig.submit_fails = true;
    rig_expect(rig_send(0, ++last_id, 2, RIG_COPY), "device_lost");
    rig_expect(waits, "device_lost");
    first_buffer(reserve(1, SPILL));
}

/* The driver takes 8 MiB at most, and the write and the read each cross the end of one part. */
TEST(a_cpu_joins_blocks_and_a_gpu_names_its_limit) {
    static struct gpu_info info;
    info = *gpu_info(rig.server->device.gpu);
    info.largest_block = info.largest_host_block = 8 * MIB;
    rig.info = &info;
    if (info.imports && info.traits.device_class == GPU_CLASS_CPU) {
        uint64_t buffer = first_buffer(reserve(0, 20 * MIB));
        rig_expect(rig_send(0, ++last_id, 4,
                            "command write data #4 offset %" PRIu64 " buffer %" PRIu64,
                            16 * MIB - 2, buffer),
                   "ok");
        struct rig_request *read =
            rig_send(0, ++last_id, 4, "command read size 6 offset %" PRIu64 " buffer %" PRIu64,
                     16 * MIB - 3, buffer);
        assert_memory_equal(rig_data(rig_expect(read, "ok")).ptr, "\0\1\1\1\1\0", 6);
    }
    info.traits.device_class = GPU_CLASS_OTHER;
    expect_refusal(reserve(1, 20 * MIB), "in one piece: its limit is 8388608");
}

#define SPILL_TEST(name) cmocka_unit_test_setup_teardown(name, start, end)

int main(void) {
    const struct CMUnitTest tests[] = {
        SPILL_TEST(only_what_does_not_fit_spills_and_the_scratch_comes_first),
        SPILL_TEST(the_device_keeps_room_for_new_buffers),
        SPILL_TEST(what_the_driver_refuses_spills_but_a_resident_buffer_fails),
        SPILL_TEST(a_wait_for_spill_memory_holds_up_only_later_spills),
        SPILL_TEST(a_client_whose_reservations_overlap_cannot_starve_a_waiting_spill),
        SPILL_TEST(a_spill_waits_for_one_job_of_any_length),
        SPILL_TEST(a_spill_does_not_wait_for_an_endless_series_of_jobs),
        SPILL_TEST(a_job_that_the_host_can_hold_only_alone_waits_for_the_others),
        SPILL_TEST(the_host_must_have_room_for_the_results_too),
        SPILL_TEST(reused_spill_memory_is_zeroed_and_then_given_back),
        SPILL_TEST(a_client_may_vanish_while_it_waits),
        SPILL_TEST(a_lost_device_takes_spill_memory_with_it),
        SPILL_TEST(a_cpu_joins_blocks_and_a_gpu_names_its_limit),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}

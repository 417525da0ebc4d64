/* How the server behaves when memory runs out, clients vanish and the driver fails. */
#include <inttypes.h>

#include "daemon/ops/ops.h"
#include "tests/daemon/server/rig.h"

static struct rig_request *ask_for(int client, uint64_t id, uint64_t size) {
    return rig_send(client, id, 2, "command alloc size %" PRIu64, size);
}

static void await_memory(int client, const char *name, uint64_t expected) {
    rig_await_status(client, "memory", name, expected);
}

/* This leaves most of the memory in a freed buffer that a stalled job of client 0 still uses. */
static void pin_memory(void) {
    uint64_t buffer = rig_alloc(0, 1, 12 * MIB);
    rig.stalled = true;
    rig_send(0, 2, 3, "command write data #4 buffer %" PRIu64, buffer);
    rig_expect(rig_send(0, 3, 2, "command free buffer %" PRIu64, buffer), "ok");
}

TEST(a_claim_waits_for_work_in_flight_unless_it_can_never_fit) {
    pin_memory();
    struct rig_request *waits = ask_for(1, 1, 8 * MIB);
    rig_expect(ask_for(0, 4, RIG_MEMORY + 1), "no_memory");
    rig_expect(ask_for(0, 5, UINT64_MAX), "no_memory");
    struct rig_request *passes = ask_for(0, 6, MIB);
    await_memory(0, "used_bytes", 13 * MIB);
    assert_false(waits->ended);
    rig.stalled = false;
    rig_expect(passes, "ok");
    rig_expect(waits, "ok");
    rig_expect(ask_for(1, 2, 8 * MIB), "no_memory");
}

/* A broadcast input is written out in scratch: 3 MiB of it, and a little more to count that. */
static struct rig_request *send_scratchy(int client, uint64_t id) {
    return rig_send(client, id, 2,
                    "command run steps [1 {3 operation histogram options {1 bins 2 inputs {1 x "
                    "{4 dtype u8 shape [1 3145728 strides [1 0 data #1");
}

TEST(a_clients_queue_holds_only_its_share_of_scratch) {
    rig_expect(send_scratchy(0, 1), "ok");
    rig.stalled = true;
    struct rig_request *requests[6];
    for (size_t i = 0; i < COUNT(requests); i++)
        requests[i] = send_scratchy(0, 2 + i);
    rig_settle();
    struct rig_request *other = ask_for(1, 1, 12 * MIB);
    await_memory(1, "used_bytes", 15 * MIB + 65536);
    rig.stalled = false;
    rig_expect(other, "ok");
    for (size_t i = 0; i < COUNT(requests); i++)
        rig_expect(requests[i], "ok");
}

TEST(a_client_may_vanish_at_every_stage) {
    pin_memory();
    struct rig_request *waits = ask_for(0, 4, 8 * MIB);
    struct rig_request *behind = rig_send(0, 5, 2, RIG_COPY);
    struct rig_request *held = rig_send(0, 9, 2, "after 8 command hello");
    rig_settle();
    client_close(rig.clients[0]);
    rig.clients[0] = NULL;
    await_memory(1, "used_bytes", 12 * MIB);
    assert_true(waits->ended && behind->ended && held->ended);
    rig.stalled = false;
    rig_alloc(1, 2, RIG_MEMORY);
}

TEST(freed_memory_is_reused_zeroed_and_then_given_back) {
    for (uint64_t id = 1; id < 13; id += 4) {
        uint64_t buffer = rig_alloc(0, id, 2 * MIB);
        struct rig_request *read =
            rig_send(0, id + 1, 3, "command read size 4 buffer %" PRIu64, buffer);
        rig_send(0, id + 2, 3, "command write data #4 buffer %" PRIu64, buffer);
        rig_send(0, id + 3, 2, "command free buffer %" PRIu64, buffer);
        assert_memory_equal(rig_data(rig_expect(read, "ok")).ptr, "\0\0\0\0", 4);
        await_memory(1, "used_bytes", 0);
    }
    assert_int_equal(rig.blocks, 1);
    await_memory(1, "reserved_bytes", 0);
}

TEST(a_refused_allocation_is_tried_once_more) {
    rig.blocks_to_refuse = 3;
    rig_expect(ask_for(0, 1, MIB), "no_memory");
    await_memory(0, "reserved_bytes", 0);
    rig_alloc(0, 3, MIB);
    assert_int_equal(rig.blocks, 4);
}

TEST(a_failed_build_fails_its_job_and_is_tried_again) {
    rig.build_fails = true;
    rig_expect(rig_send(0, 1, 2, RIG_COPY), "device_error");
    rig.build_fails = false;
    rig_expect(rig_send(0, 2, 2, RIG_COPY), "ok");
}

TEST(a_status_word_fails_its_job_alone) {
    rig_expect(rig_send(0, 1, 2, RIG_COPY), "ok");
    rig.first_status = 1 << FAULT_BITS | FAULT_LOOK_BACK;
    struct rig_request *faulty = rig_send(0, 2, 2, RIG_COPY), *sound = rig_send(1, 1, 2, RIG_COPY);
    const msgpack_object *reply = rig_expect(faulty, "device_error");
    struct error expected;
    ops_explain_fault(NULL, FAULT_LOOK_BACK, &expected);
    assert_true(unpack_is(unpack_find(reply, "message"), expected.message));
    assert_null(unpack_find(reply, "steps"));
    assert_memory_equal(rig_data(rig_expect(sound, "ok")).ptr, "\1\1\1\1", 4);
}

TEST(a_lost_device_fails_everything_and_is_replaced) {
    rig.stalled = true;
    struct rig_request *requests[6]; /* more than the submissions in flight, so some still wait */
    for (size_t i = 0; i < COUNT(requests); i++) {
        requests[i] = ask_for((int)i % 2, i + 1, 4);
        rig_settle();
    }
    rig.wait_fails = true;
    rig.stalled = false;
    for (size_t i = 0; i < COUNT(requests); i++)
        rig_expect(requests[i], "device_lost");
    await_memory(0, "used_bytes", 0);
    rig_alloc(1, 7, RIG_MEMORY);
    assert_int_equal(rig_number(rig_expect(rig_send(1, 8, 1, "command status"), "ok"), "buffers"),
                     1);
}

TEST(a_refused_submission_resets_the_device_too) {
    rig.submit_fails = true;
    rig_expect(ask_for(0, 1, 4), "device_lost");
    rig_expect(rig_send(0, 2, 2, RIG_COPY), "ok");
}

TEST(a_stop_during_a_reset_waits_for_it) {
    rig.submit_fails = rig.frees_stalled = true;
    rig_expect(ask_for(0, 1, 4), "device_lost");
    struct rig_request *waits = rig_send(1, 1, 2, RIG_COPY);
    server_stop(rig.server);
    rig_settle();
    assert_false(waits->ended || rig.drained);
    rig.frees_stalled = false;
    rig_expect(waits, "ok");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_claim_waits_for_work_in_flight_unless_it_can_never_fit),
        RIG_TEST(a_clients_queue_holds_only_its_share_of_scratch),
        RIG_TEST(a_client_may_vanish_at_every_stage),
        RIG_TEST(freed_memory_is_reused_zeroed_and_then_given_back),
        RIG_TEST(a_refused_allocation_is_tried_once_more),
        RIG_TEST(a_failed_build_fails_its_job_and_is_tried_again),
        RIG_TEST(a_status_word_fails_its_job_alone),
        RIG_TEST(a_lost_device_fails_everything_and_is_replaced),
        RIG_TEST(a_refused_submission_resets_the_device_too),
        RIG_TEST(a_stop_during_a_reset_waits_for_it),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}

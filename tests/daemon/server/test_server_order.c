/* Which requests the server accepts, and in what order they take effect. */
#include <inttypes.h>

#include "tests/daemon/server/rig.h"

#define SMALL_JOB "command alloc size 4"

TEST(followers_wait_for_a_chain_that_arrives_backwards) {
    uint64_t buffer = rig_alloc(0, 1, 4);
    struct rig_request *read =
        rig_send(0, 4, 4, "after 3 command read size 4 buffer %" PRIu64, buffer);
    struct rig_request *refused = rig_send(0, 3, 2, "after 2 command dance");
    rig_expect(rig_send(0, 5, 1, "command hello"), "ok");
    assert_false(read->ended);
    rig_send(0, 2, 4, "command write offset 1 data #2 buffer %" PRIu64, buffer);
    struct rig_request *freed = rig_send(0, 6, 3, "after 4 command free buffer %" PRIu64, buffer);
    assert_memory_equal(rig_data(rig_expect(read, "ok")).ptr, "\0\1\1\0", 4);
    rig_expect(refused, "bad_argument");
    rig_expect(freed, "ok");
}

TEST(repeats_are_answered_after_the_first_and_are_bounded) {
    rig.stalled = true;
    struct rig_request *first = rig_send(0, 1, 2, SMALL_JOB), *repeat = NULL;
    for (int i = 0; i < PROTO_MAX_IN_FLIGHT; i++)
        repeat = rig_send(0, 1, 2, SMALL_JOB);
    struct rig_request *extra = rig_send(0, 1, 2, SMALL_JOB);
    assert_true(extra->ended && !extra->reply);
    rig.stalled = false;
    rig_expect(repeat, "duplicate");
    assert_in_range(first->ended, 1, repeat->ended - PROTO_MAX_IN_FLIGHT);
    assert_int_equal(rig_number(rig_expect(rig_send(0, 2, 1, "command status"), "ok"), "buffers"),
                     1);
}

TEST(the_request_past_the_limit_is_busy_and_still_releases_its_followers) {
    struct rig_request *held = NULL;
    for (uint64_t id = 2; id < 2 + PROTO_MAX_IN_FLIGHT; id++)
        held = rig_send(0, id, 2, "after %" PRIu64 " command hello", id - 1);
    rig_expect(rig_send(1, 1, 1, "command hello"), "ok");
    rig_expect(rig_send(0, 1, 1, "command hello"), "busy");
    rig_expect(held, "ok");
}

TEST(replies_count_against_the_bytes_in_flight) {
    uint64_t id = 2;
    for (; id < 1 + CLIENT_MAX_BYTES / (8 * MIB); id++)
        assert_false(rig_send(0, id, 4, "after 1 command read buffer 1 size 8388608")->ended);
    rig_expect(rig_send(0, id, 3, "command read buffer 1 size 8388608"), "busy");
    rig.unread_bytes = CLIENT_MAX_BYTES;
    rig_expect(rig_send(1, 1, 1, "command hello"), "busy");
}

TEST(waiting_jobs_of_all_clients_share_a_submission) {
    const char *job = "command run stats true steps [1 {2 operation copy inputs {1 "
                      "x {3 dtype u8 shape [1 4 data #4";
    rig_expect(rig_send(0, 1, 3, "%s", job), "ok");
    struct rig_request *request = NULL;
    for (int i = 0; i < 6; i++)
        request = rig_send(i % 2, 2 + i, 3, "%s", job);
    const msgpack_object *stats = unpack_find(rig_expect(request, "ok"), "stats");
    assert_int_equal(rig_number(stats, "batch_jobs"), 6);
    assert_int_equal(rig_number(stats, "batch_clients"), 2);
}

TEST(a_build_holds_back_only_its_own_client) {
    rig.builds_stalled = true;
    struct rig_request *job =
        rig_send(0, 1, 2,
                 "command run steps [1 {3 operation copy inputs {1 "
                 "x {3 dtype u8 shape [1 2 data #2 outputs {1 out {1 strides [1 3");
    struct rig_request *later = rig_send(0, 2, 2, SMALL_JOB);
    rig_alloc(1, 1, 4);
    assert_false(job->ended || later->ended);
    rig.builds_stalled = false;
    /* The rig poisons inline memory, so the gap shows that it is zeroed. */
    assert_memory_equal(rig_data(rig_expect(job, "ok")).ptr, "\1\0\0\1", 4);
}

TEST(a_stop_is_the_owners_and_finishes_accepted_work) {
    rig_expect(rig_send(1, 1, 1, "command stop"), "denied");
    rig.stalled = true;
    struct rig_request *accepted = rig_send(1, 2, 2, SMALL_JOB);
    struct rig_request *held = rig_send(1, 4, 2, "after 3 command hello");
    rig_expect(rig_send(0, 1, 1, "command stop"), "ok");
    rig_expect(held, "stopping");
    rig_expect(rig_send(1, 5, 1, "command hello"), "stopping");
    assert_false(rig.drained);
    rig.stalled = false;
    rig_expect(accepted, "ok");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(followers_wait_for_a_chain_that_arrives_backwards),
        RIG_TEST(repeats_are_answered_after_the_first_and_are_bounded),
        RIG_TEST(the_request_past_the_limit_is_busy_and_still_releases_its_followers),
        RIG_TEST(replies_count_against_the_bytes_in_flight),
        RIG_TEST(waiting_jobs_of_all_clients_share_a_submission),
        RIG_TEST(a_build_holds_back_only_its_own_client),
        RIG_TEST(a_stop_is_the_owners_and_finishes_accepted_work),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}

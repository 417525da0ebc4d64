/* Cancelling jobs and their deadlines, at each place where a job can wait. */
#include <inttypes.h>

#include "daemon/gpu/queue.h"
#include "proto/bounds.h"
#include "tests/daemon/server/rig.h"

static bool cancel(int client, uint64_t id, uint64_t job) {
    struct rig_request *request = rig_send(client, id, 2, "command cancel job %" PRIu64, job);
    return unpack_find(rig_expect(request, "ok"), "cancelled")->via.boolean;
}

/* Client 1 fills every submission, so that later jobs wait in the batcher. */
static void occupy_device(void) {
    rig_expect(rig_send(1, 1, 2, RIG_COPY), "ok");
    rig.stalled = true;
    for (uint64_t i = 0; i < GPU_QUEUE_DEPTH; i++) {
        rig_send(1, 2 + i, 2, RIG_COPY);
        rig_settle();
    }
}

TEST(only_a_waiting_job_of_the_same_client_is_cancelled) {
    occupy_device();
    struct rig_request *doomed = rig_send(0, 1, 2, RIG_COPY), *spared = rig_send(0, 2, 2, RIG_COPY);
    rig_send(0, 3, 2, "command alloc size 4");
    rig_settle();
    assert_false(cancel(1, 100, 1)); /* ended */
    assert_false(cancel(1, 101, 2)); /* begun */
    assert_false(cancel(0, 4, 3));   /* not a run */
    assert_false(cancel(0, 5, 99));
    assert_true(cancel(0, 6, 1));
    rig_expect(doomed, "cancelled");
    assert_false(spared->ended);
    rig.stalled = false;
    rig_expect(spared, "ok");
}

TEST(a_cancel_passes_a_full_inbox_that_waits_for_a_build) {
    rig.builds_stalled = true;
    struct rig_request *requests[PROTO_MAX_IN_FLIGHT];
    for (uint64_t i = 0; i < COUNT(requests); i++)
        requests[i] = rig_send(0, 1 + i, 2, RIG_COPY);
    assert_true(cancel(0, 1000, 7));
    assert_true(cancel(0, 1001, 1));
    rig_expect(requests[6], "cancelled");
    rig_expect(requests[0], "cancelled");
    rig.builds_stalled = false;
    rig_expect(requests[7], "ok");
}

TEST(a_held_job_that_is_cancelled_keeps_its_followers_in_order) {
    struct rig_request *doomed = rig_send(0, 2, 3, "after 1 " RIG_COPY);
    struct rig_request *follower = rig_send(0, 3, 2, "after 2 command hello");
    assert_true(cancel(0, 4, 2));
    assert_false(follower->ended);
    rig_send(0, 1, 1, "command hello");
    rig_expect(doomed, "cancelled");
    rig_expect(follower, "ok");
}

TEST(a_cancel_that_follows_a_held_job_is_not_held_with_it) {
    struct rig_request *doomed = rig_send(0, 2, 3, "after 1 " RIG_COPY);
    struct rig_request *request = rig_send(0, 3, 3, "after 2 command cancel job 2");
    assert_true(unpack_find(rig_expect(request, "ok"), "cancelled")->via.boolean);
    rig_send(0, 1, 1, "command hello");
    rig_expect(doomed, "cancelled");
}

TEST(a_cancel_that_overtakes_a_held_job_is_not_held_with_it) {
    struct rig_request *follower = rig_send(0, 4, 2, "after 3 command hello");
    struct rig_request *request = rig_send(0, 3, 3, "after 2 command cancel job 2");
    struct rig_request *doomed = rig_send(0, 2, 3, "after 1 " RIG_COPY);
    assert_true(unpack_find(rig_expect(request, "ok"), "cancelled")->via.boolean);
    rig_expect(follower, "ok");
    rig_send(0, 1, 1, "command hello");
    rig_expect(doomed, "cancelled");
}

TEST(a_deadline_ends_a_job_while_the_device_is_still_busy) {
    occupy_device();
    struct rig_request *patient = rig_send(0, 1, 3, "deadline_us 18446744073709551615 " RIG_COPY);
    struct rig_request *hasty = rig_send(0, 2, 3, "deadline_us 2000 " RIG_COPY);
    rig_expect(hasty, "expired");
    assert_false(patient->ended);
    rig.stalled = false;
    rig_expect(patient, "ok");
}

TEST(a_deadline_does_not_stop_a_job_that_has_begun) {
    rig_expect(rig_send(0, 1, 3, "deadline_us 0 " RIG_COPY), "expired");
    rig_expect(rig_send(0, 2, 2, RIG_COPY), "ok");
    rig.stalled = true;
    struct rig_request *begun = rig_send(0, 3, 3, "deadline_us 1000000 " RIG_COPY);
    rig_settle();
    uv_sleep(1000);
    rig_settle();
    rig.stalled = false;
    rig_expect(begun, "ok");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(only_a_waiting_job_of_the_same_client_is_cancelled),
        RIG_TEST(a_cancel_passes_a_full_inbox_that_waits_for_a_build),
        RIG_TEST(a_held_job_that_is_cancelled_keeps_its_followers_in_order),
        RIG_TEST(a_cancel_that_follows_a_held_job_is_not_held_with_it),
        RIG_TEST(a_cancel_that_overtakes_a_held_job_is_not_held_with_it),
        RIG_TEST(a_deadline_ends_a_job_while_the_device_is_still_busy),
        RIG_TEST(a_deadline_does_not_stop_a_job_that_has_begun),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}

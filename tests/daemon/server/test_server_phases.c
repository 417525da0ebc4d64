/* What happens to a chain of steps when something goes wrong between its phases. */
#include "tests/daemon/server/rig.h"

/* These are two keys for rig_send(): a compact that keeps all of four ones, and a copy of its
 * result. */
#define ONES "{3 dtype u8 shape [1 4 data #4 "
#define CHAIN                                                                                      \
    "command run steps [2 {2 operation compact inputs {2 x " ONES "mask " ONES                     \
    "{2 operation copy inputs {1 x {1 step 0"

/* This leaves request 2 of client 0 between phases: the first has run, and the second needs a
 * build. */
static struct rig_request *stall_between_phases(void) {
    rig_expect(rig_send(0, 1, 2,
                        "command run steps [2 {2 operation compact inputs {2 x " ONES "mask " ONES
                        "{2 operation reduce inputs {1 x {1 step 0"),
               "ok");
    rig.builds_stalled = true;
    struct rig_request *chain = rig_send(0, 2, 2, CHAIN);
    for (uint64_t id = 1, jobs = 0; jobs < 3; id++) {
        assert_false(chain->ended);
        jobs = rig_number(rig_expect(rig_send(1, id, 1, "command status"), "ok"), "jobs");
    }
    rig_settle();
    return chain;
}

TEST(a_chain_that_has_begun_holds_its_clients_requests) {
    struct rig_request *chain = stall_between_phases();
    struct rig_request *later = rig_send(0, 3, 2, "command alloc size 4");
    struct rig_request *doomed = rig_send(0, 4, 2, RIG_COPY);
    rig_send(0, 6, 2, "command cancel job 4");
    rig_expect(doomed, "cancelled");
    rig_alloc(1, 10000, 4);
    rig_settle();
    assert_false(chain->ended || later->ended);
    rig.builds_stalled = false;
    rig_expect(chain, "ok");
    rig_expect(later, "ok");
    assert_true(chain->ended < later->ended);
}

TEST(a_chain_that_has_changed_nothing_is_cancelled_between_phases) {
    struct rig_request *chain = stall_between_phases();
    struct rig_request *later = rig_send(0, 3, 2, "command alloc size 4");
    const msgpack_object *reply = rig_expect(rig_send(0, 4, 2, "command cancel job 2"), "ok");
    assert_true(unpack_find(reply, "cancelled")->via.boolean);
    rig_expect(chain, "cancelled");
    rig_expect(later, "ok");
}

TEST(questions_and_withdrawn_jobs_do_not_wait_for_a_chain) {
    rig_expect(rig_send(0, 1, 2, CHAIN), "ok");
    rig.stalled = true;
    struct rig_request *chain = rig_send(0, 2, 2, CHAIN);
    rig_expect(rig_send(0, 3, 1, "command status"), "ok");
    rig_expect(rig_send(0, 4, 3, "deadline_us 1000 " RIG_COPY), "expired");
    struct rig_request *doomed = rig_send(0, 5, 2, RIG_COPY);
    rig_send(0, 6, 2, "command cancel job 5");
    rig_expect(doomed, "cancelled");
    assert_false(chain->ended);
    rig.stalled = false;
    rig_expect(chain, "ok");
}

TEST(a_client_may_vanish_between_phases) {
    struct rig_request *chain = stall_between_phases(), *later = rig_send(0, 3, 2, RIG_COPY);
    client_close(rig.clients[0]);
    rig.clients[0] = NULL;
    rig_alloc(1, 10000, RIG_MEMORY);
    assert_true(chain->ended && later->ended);
}

TEST(a_client_may_vanish_during_a_first_phase) {
    rig_expect(rig_send(0, 1, 2, CHAIN), "ok");
    rig.stalled = true;
    struct rig_request *chain = rig_send(0, 2, 2, CHAIN),
                       *later = rig_send(0, 3, 2, "command alloc size 4");
    rig_settle();
    client_close(rig.clients[0]);
    rig.clients[0] = NULL;
    rig.stalled = false;
    rig_alloc(1, 1, RIG_MEMORY);
    assert_true(chain->ended && later->ended);
}

TEST(a_stop_lets_a_chain_finish) {
    struct rig_request *chain = stall_between_phases();
    server_stop(rig.server);
    rig_settle();
    assert_false(rig.drained);
    rig.builds_stalled = false;
    rig_expect(chain, "ok");
}

TEST(a_failed_build_ends_a_chain_and_frees_its_client) {
    struct rig_request *chain = stall_between_phases(),
                       *later = rig_send(0, 3, 2, "command alloc size 4");
    rig.build_fails = true;
    rig.builds_stalled = false;
    rig_expect(chain, "device_error");
    rig_expect(later, "ok");
}

TEST(a_lost_device_ends_a_chain_and_those_behind_it) {
    rig_expect(rig_send(0, 1, 2, CHAIN), "ok");
    rig.stalled = true;
    struct rig_request *chain = rig_send(0, 2, 2, CHAIN), *later = rig_send(0, 3, 2, CHAIN);
    rig_settle();
    rig.wait_fails = true;
    rig.stalled = false;
    rig_expect(chain, "device_lost");
    rig_expect(later, "device_lost");
    rig_expect(rig_send(0, 4, 2, CHAIN), "ok");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_chain_that_has_begun_holds_its_clients_requests),
        RIG_TEST(a_chain_that_has_changed_nothing_is_cancelled_between_phases),
        RIG_TEST(questions_and_withdrawn_jobs_do_not_wait_for_a_chain),
        RIG_TEST(a_client_may_vanish_between_phases),
        RIG_TEST(a_client_may_vanish_during_a_first_phase),
        RIG_TEST(a_stop_lets_a_chain_finish),
        RIG_TEST(a_failed_build_ends_a_chain_and_frees_its_client),
        RIG_TEST(a_lost_device_ends_a_chain_and_those_behind_it),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}

/* Shared buffers under a driver that is slow to let go of them. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/core/sharing.h"
#include "tests/unit/daemon/rig.h"

#define PAGE 4096

static uint64_t last_id;

static struct call *offer(int client, uint64_t size) {
    int file = memfd_create("test", MFD_ALLOW_SEALING);
    assert_int_equal(ftruncate(file, (off_t)size), 0);
    assert_int_equal(fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK), 0);
    rig.descriptor = &file;
    struct call *call = rig_send(client, ++last_id, 2, "command share size %" PRIu64, size);
    rig.descriptor = NULL;
    close(file);
    return call;
}

static uint64_t share(int client, uint64_t size) {
    return rig_number(rig_expect(offer(client, size), "ok"), "buffer");
}

static void unshare_buffer(int client, uint64_t buffer) {
    rig_expect(rig_send(client, ++last_id, 2, "command free buffer %" PRIu64, buffer), "ok");
}

static void expect_waiting(const struct call *call) {
    rig_settle();
    assert_false(call->ended);
}

TEST(slow_frees_leave_threads_for_other_clients) {
    enum { BUFFERS = 32 };
    for (int i = 0; i < BUFFERS; i++)
        share(0, PAGE);
    rig.frees = 0;
    rig.frees_stalled = true;
    client_close(rig.clients[0]);
    rig.clients[0] = NULL;

    share(1, PAGE);
    rig_alloc(1, ++last_id, MIB);
    assert_in_range(rig.frees, 0, 1);

    /* This fits only once all are gone. */
    rig.frees_stalled = false;
    share(1, RIG_MEMORY - PAGE);
    assert_int_equal(rig.frees, BUFFERS);
}

TEST(bytes_that_the_driver_still_holds_count_against_the_limit) {
    rig.frees_stalled = true;
    unshare_buffer(0, share(0, 12 * MIB));
    share(0, 4 * MIB);
    rig_expect(offer(0, 13 * MIB), "no_memory");
    struct call *waits = offer(0, 12 * MIB);
    expect_waiting(waits);
    rig.frees_stalled = false;
    rig_expect(waits, "ok");
}

TEST(small_buffers_do_not_starve_a_large_one) {
    rig.frees_stalled = true;
    unshare_buffer(0, share(0, 8 * MIB));
    struct call *large = offer(1, 12 * MIB);
    expect_waiting(large);
    struct call *small = offer(0, MIB);
    expect_waiting(small);
    rig.frees_stalled = false;
    rig_expect(large, "ok");
    rig_expect(small, "ok");
}

/* Leaves half of the room with the driver, and client 0 waiting for all of it. */
static struct call *wait_for_room(void) {
    rig.frees_stalled = true;
    unshare_buffer(0, share(0, RIG_MEMORY / 2));
    struct call *waits = offer(0, RIG_MEMORY);
    expect_waiting(waits);
    return waits;
}

TEST(jobs_pass_their_clients_waiting_buffer) {
    struct call *waits = wait_for_room();
    rig_alloc(0, ++last_id, MIB);
    assert_false(waits->ended);
}

TEST(a_client_that_leaves_while_it_waits_holds_no_room) {
    wait_for_room();
    client_close(rig.clients[0]);
    rig.clients[0] = NULL;
    share(1, RIG_MEMORY / 2);
}

TEST(a_stop_ends_the_wait) {
    struct call *waits = wait_for_room();
    core_stop(rig.core);
    rig_expect(waits, "stopping");
}

/* Refused ones were mapped too, and are the quickest to make. */
TEST(a_full_backlog_holds_new_buffers_back_and_lets_them_in_by_turn) {
    rig.frees_stalled = true;
    unshare_buffer(0, share(0, PAGE));
    for (int i = 1; i < SHARING_MAX_BACKLOG; i++)
        rig_expect(offer(0, RIG_MEMORY + PAGE), "no_memory");
    struct call *first = offer(0, RIG_MEMORY + PAGE), *flood[64];
    for (size_t i = 0; i < COUNT(flood); i++)
        flood[i] = offer(0, RIG_MEMORY + PAGE);
    expect_waiting(first);
    struct call *other = offer(1, RIG_MEMORY + PAGE);
    expect_waiting(other);

    rig.frees_stalled = false;
    rig_expect(flood[COUNT(flood) - 1], "no_memory");
    assert_in_range(other->ended, first->ended + 1, flood[0]->ended - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(slow_frees_leave_threads_for_other_clients),
        RIG_TEST(bytes_that_the_driver_still_holds_count_against_the_limit),
        RIG_TEST(small_buffers_do_not_starve_a_large_one),
        RIG_TEST(jobs_pass_their_clients_waiting_buffer),
        RIG_TEST(a_client_that_leaves_while_it_waits_holds_no_room),
        RIG_TEST(a_stop_ends_the_wait),
        RIG_TEST(a_full_backlog_holds_new_buffers_back_and_lets_them_in_by_turn),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}

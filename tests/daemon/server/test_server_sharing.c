/* Shared buffers, with a driver that is slow to release them. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/daemon/server/rig.h"

#define PAGE 4096

static uint64_t last_id;

static struct rig_request *offer(int client, uint64_t size) {
    int file = memfd_create("test", MFD_ALLOW_SEALING);
    assert_int_equal(ftruncate(file, (off_t)size), 0);
    assert_int_equal(fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK), 0);
    rig.descriptor = &file;
    struct rig_request *request =
        rig_send(client, ++last_id, 2, "command share size %" PRIu64, size);
    rig.descriptor = NULL;
    close(file);
    return request;
}

static uint64_t share(int client, uint64_t size) {
    return rig_number(rig_expect(offer(client, size), "ok"), "buffer");
}

static void unshare_buffer(int client, uint64_t buffer) {
    rig_expect(rig_send(client, ++last_id, 2, "command free buffer %" PRIu64, buffer), "ok");
}

static void expect_waiting(const struct rig_request *request) {
    rig_settle();
    assert_false(request->ended);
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
    struct rig_request *waits = offer(0, 12 * MIB);
    expect_waiting(waits);
    rig.frees_stalled = false;
    rig_expect(waits, "ok");
}

TEST(small_buffers_do_not_starve_a_large_one) {
    rig.frees_stalled = true;
    unshare_buffer(0, share(0, 8 * MIB));
    struct rig_request *large = offer(1, 12 * MIB);
    expect_waiting(large);
    struct rig_request *small = offer(0, MIB);
    expect_waiting(small);
    rig.frees_stalled = false;
    rig_expect(large, "ok");
    rig_expect(small, "ok");
}

/* This leaves half of the capacity with the driver, and client 0 waiting for all of it. */
static struct rig_request *wait_for_capacity(void) {
    rig.frees_stalled = true;
    unshare_buffer(0, share(0, RIG_MEMORY / 2));
    struct rig_request *waits = offer(0, RIG_MEMORY);
    expect_waiting(waits);
    return waits;
}

TEST(jobs_pass_their_clients_waiting_buffers) {
    struct rig_request *first = wait_for_capacity(), *second = offer(0, PAGE);
    rig_alloc(0, ++last_id, MIB);
    assert_false(first->ended);
    assert_false(second->ended);
}

TEST(a_client_that_leaves_while_it_waits_holds_no_capacity) {
    wait_for_capacity();
    offer(0, RIG_MEMORY / 2);
    rig_settle();
    client_close(rig.clients[0]);
    rig.clients[0] = NULL;
    share(1, RIG_MEMORY / 2);
}

TEST(a_client_that_leaves_behind_a_waiting_one_holds_no_mappings) {
    struct rig_request *waits = wait_for_capacity();
    for (int i = 0; i < 8; i++)
        offer(1, PAGE);
    rig_settle();
    client_close(rig.clients[1]);
    rig.clients[1] = NULL;
    expect_waiting(waits);
    assert_int_equal(rig.server->device.shared.mappings, 1);
    rig.frees_stalled = false;
    rig_expect(waits, "ok");
}

TEST(a_stop_ends_the_wait) {
    struct rig_request *waits = wait_for_capacity();
    server_stop(rig.server);
    rig_expect(waits, "stopping");
}

TEST(clients_take_turns_for_capacity) {
    wait_for_capacity();
    struct rig_request *flood[64];
    for (size_t i = 0; i < COUNT(flood); i++)
        flood[i] = offer(0, RIG_MEMORY + PAGE);
    struct rig_request *other = offer(1, RIG_MEMORY + PAGE);
    expect_waiting(other);

    rig.frees_stalled = false;
    rig_expect(flood[COUNT(flood) - 1], "no_memory");
    assert_in_range(other->ended, 1, flood[0]->ended - 1);
}

TEST(many_freed_buffers_hold_no_one_back_while_there_is_capacity) {
    rig.frees_stalled = true;
    for (int i = 0; i < 1100; i++)
        unshare_buffer(0, share(0, PAGE));
    share(1, PAGE);
}

/* Shared buffers may be half of the driver's allocations. */
static void allow_buffers(uint32_t count) {
    static struct gpu_info info;
    info = *gpu_info(rig.server->device.gpu);
    info.most_blocks = 2 * count;
    rig.info = &info;
}

TEST(buffers_that_the_driver_still_holds_count_against_the_limit) {
    allow_buffers(3);
    rig.frees_stalled = true;
    share(0, PAGE);
    unshare_buffer(0, share(0, PAGE));
    unshare_buffer(0, share(0, PAGE));
    struct rig_request *waits = offer(1, PAGE);
    expect_waiting(waits);
    rig.frees_stalled = false;
    rig_expect(waits, "ok");
    share(1, PAGE);
    rig_expect(offer(1, PAGE), "no_memory");
}

TEST(refused_buffers_do_not_wait_for_the_driver) {
    allow_buffers(3);
    rig.frees_stalled = true;
    unshare_buffer(0, share(0, PAGE));
    for (int i = 0; i < 8; i++) {
        rig_expect(offer(0, RIG_MEMORY + PAGE), "no_memory");
        for (int waits = 0; rig.server->device.shared.uncharged.count; rig_settle())
            assert_true(++waits < 100);
    }
    share(1, PAGE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(slow_frees_leave_threads_for_other_clients),
        RIG_TEST(bytes_that_the_driver_still_holds_count_against_the_limit),
        RIG_TEST(small_buffers_do_not_starve_a_large_one),
        RIG_TEST(jobs_pass_their_clients_waiting_buffers),
        RIG_TEST(a_client_that_leaves_while_it_waits_holds_no_capacity),
        RIG_TEST(a_client_that_leaves_behind_a_waiting_one_holds_no_mappings),
        RIG_TEST(a_stop_ends_the_wait),
        RIG_TEST(clients_take_turns_for_capacity),
        RIG_TEST(many_freed_buffers_hold_no_one_back_while_there_is_capacity),
        RIG_TEST(buffers_that_the_driver_still_holds_count_against_the_limit),
        RIG_TEST(refused_buffers_do_not_wait_for_the_driver),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}

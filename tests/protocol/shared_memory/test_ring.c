/* The lane's rings, with both ends in one process. */
#include <pthread.h>
#include <semaphore.h>

#include "proto/ring.h"
#include "tests/support/unit.h"

#define STREAM_BYTES (3 * MIB)

static struct lane_memory memory;
static struct ring_end client, daemon_end;
static sem_t client_doorbell, daemon_doorbell;

static int reset(void **state) {
    (void)state;
    memset(&memory, 0, sizeof memory);
    ring_open_client(&client, &memory);
    ring_open_daemon(&daemon_end, &memory);
    return 0;
}

TEST(data_and_free_space_show_only_once_published) {
    static char bytes[LANE_RING_BYTES + 1];
    assert_int_equal(ring_write(&client, bytes, sizeof bytes), LANE_RING_BYTES);
    assert_int_equal(ring_readable(&daemon_end), 0);
    ring_publish_written(&client);
    assert_int_equal(ring_readable(&daemon_end), LANE_RING_BYTES);
    ring_read(&daemon_end, bytes, 5);
    assert_false(ring_has_room(&client));
    ring_publish_read(&daemon_end);
    assert_int_equal(ring_write(&client, bytes, sizeof bytes), 5);
}

TEST(impossible_counts_corrupt_the_ring) {
    const uint64_t counts[] = {LANE_RING_BYTES + 1, UINT64_C(1) << 63, UINT64_MAX};
    for (size_t i = 0; i < COUNT(counts); i++) {
        reset(NULL);
        memory.client.written = counts[i];
        assert_int_equal(ring_readable(&daemon_end), 0);
        memory.client.written = 1;
        assert_int_equal(ring_readable(&daemon_end), 0);
        assert_true(daemon_end.corrupt);
    }
    reset(NULL);
    memory.client.read = 1; /* more than was ever written */
    assert_int_equal(ring_write(&daemon_end, "x", 1), 0);
    assert_true(daemon_end.corrupt);
}

TEST(a_sleeper_is_woken_once_and_only_for_what_it_wants) {
    ring_want(&client, LANE_WANTS_DATA);
    assert_false(ring_must_wake(&daemon_end, LANE_WANTS_ROOM));
    assert_true(ring_must_wake(&daemon_end, LANE_WANTS_DATA | LANE_WANTS_ROOM));
    assert_false(ring_must_wake(&daemon_end, LANE_WANTS_DATA));
    assert_false(ring_unwant(&client));
    ring_want(&client, LANE_WANTS_DATA);
    assert_true(ring_unwant(&client));
    assert_false(ring_must_wake(&daemon_end, LANE_WANTS_DATA));
}

static char byte_at(uint64_t position) {
    return (char)(position % 251);
}

static void *write_stream(void *unused) {
    char piece[4999];
    while (client.written < STREAM_BYTES) {
        for (size_t i = 0; i < sizeof piece; i++)
            piece[i] = byte_at(client.written + i);
        ring_write(&client, piece, sizeof piece);
        ring_publish_written(&client);
        if (ring_must_wake(&client, LANE_WANTS_DATA))
            sem_post(&daemon_doorbell);
        ring_want(&client, LANE_WANTS_ROOM);
        if ((!ring_has_room(&client) && client.written < STREAM_BYTES) || !ring_unwant(&client))
            sem_wait(&client_doorbell);
    }
    return unused;
}

/* A lost wake-up would make this test hang. */
TEST(a_stream_arrives_whole_while_both_sides_sleep_at_every_chance) {
    pthread_t writer;
    sem_init(&client_doorbell, 0, 0);
    sem_init(&daemon_doorbell, 0, 0);
    assert_int_equal(pthread_create(&writer, NULL, write_stream, NULL), 0);
    while (daemon_end.read < STREAM_BYTES) {
        char piece[7000];
        ring_want(&daemon_end, LANE_WANTS_DATA);
        if (!ring_readable(&daemon_end) || !ring_unwant(&daemon_end))
            sem_wait(&daemon_doorbell);
        size_t readable = ring_readable(&daemon_end), size = 1 + draw(sizeof piece);
        size = size < readable ? size : readable;
        uint64_t start = daemon_end.read;
        ring_read(&daemon_end, piece, size);
        for (size_t i = 0; i < size; i++)
            assert_int_equal(piece[i], byte_at(start + i));
        ring_publish_read(&daemon_end);
        if (ring_must_wake(&daemon_end, LANE_WANTS_ROOM))
            sem_post(&client_doorbell);
    }
    pthread_join(writer, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(data_and_free_space_show_only_once_published, reset),
        cmocka_unit_test_setup(impossible_counts_corrupt_the_ring, reset),
        cmocka_unit_test_setup(a_sleeper_is_woken_once_and_only_for_what_it_wants, reset),
        cmocka_unit_test_setup(a_stream_arrives_whole_while_both_sides_sleep_at_every_chance,
                               reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

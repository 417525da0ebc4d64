/* Named buffers between users, and while the device is still at work on them. */
#include <inttypes.h>
#include <unistd.h>

#include "tests/daemon/server/rig.h"

static struct rig_request *publish(int client, uint64_t id, uint64_t buffer) {
    return rig_send(client, id, 3, "command publish name column buffer %" PRIu64, buffer);
}

static uint64_t user_figure(int client, uint64_t id, const char *name) {
    const msgpack_object *reply = rig_expect(rig_send(client, id, 1, "command status"), "ok");
    return rig_number(unpack_find(reply, "user"), name);
}

TEST(each_user_has_names_and_memory_of_their_own) {
    rig_expect(publish(0, 2, rig_alloc(0, 1, KIB)), "ok");
    rig_expect(rig_send(1, 1, 2, "command open name column"), "not_found");
    rig_expect(rig_send(1, 2, 2, "command remove name column"), "not_found");
    const msgpack_object *reply = rig_expect(rig_send(1, 3, 1, "command list"), "ok");
    assert_int_equal(unpack_find(reply, "names")->via.array.size, 0);
    assert_int_equal(user_figure(1, 4, "buffer_bytes"), 0);
    rig_expect(publish(1, 6, rig_alloc(1, 5, 2 * KIB)), "ok");
    assert_int_equal(user_figure(0, 3, "named_bytes"), KIB);
    assert_int_equal(user_figure(1, 7, "named_bytes"), 2 * KIB);
}

TEST(a_name_appears_only_once_the_writes_before_it_have_ended) {
    client_close(rig.clients[1]);
    rig.clients[1] = client_open(rig.server, geteuid(), &(struct error){0});
    uint64_t buffer = rig_alloc(0, 1, 4);
    rig.stalled = true;
    rig_send(0, 2, 3, "command write data #4 buffer %" PRIu64, buffer);
    struct rig_request *published = publish(0, 3, buffer);
    struct rig_request *late = rig_send(0, 4, 3, "command write data #4 buffer %" PRIu64, buffer);
    rig_settle();
    rig_expect(rig_send(1, 1, 2, "command open name column"), "not_found");
    rig.stalled = false;
    rig_expect(published, "ok");
    rig_expect(late, "denied");
    buffer = rig_number(rig_expect(rig_send(1, 2, 2, "command open name column"), "ok"), "buffer");
    struct rig_request *read = rig_send(1, 3, 3, "command read size 4 buffer %" PRIu64, buffer);
    assert_memory_equal(rig_data(rig_expect(read, "ok")).ptr, "\1\1\1\1", 4);
}

TEST(a_removed_buffer_counts_and_is_waited_for_until_its_job_ends) {
    uint64_t buffer = rig_alloc(0, 1, 12 * MIB);
    rig_expect(publish(0, 2, buffer), "ok");
    rig.stalled = true;
    struct rig_request *read = rig_send(0, 3, 3, "command read size 4 buffer %" PRIu64, buffer);
    rig_expect(rig_send(0, 4, 2, "command free buffer %" PRIu64, buffer), "ok");
    rig_expect(rig_send(1, 1, 2, "command alloc size %" PRIu64, 8 * MIB), "no_memory");
    rig_expect(rig_send(0, 5, 2, "command remove name column"), "ok");
    struct rig_request *waits = rig_send(1, 2, 2, "command alloc size %" PRIu64, 8 * MIB);
    assert_int_equal(user_figure(0, 6, "buffer_bytes"), 12 * MIB);
    rig.stalled = false;
    rig_expect(read, "ok");
    rig_expect(waits, "ok");
    assert_int_equal(user_figure(0, 7, "buffer_bytes"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(each_user_has_names_and_memory_of_their_own),
        RIG_TEST(a_name_appears_only_once_the_writes_before_it_have_ended),
        RIG_TEST(a_removed_buffer_counts_and_is_waited_for_until_its_job_ends),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}

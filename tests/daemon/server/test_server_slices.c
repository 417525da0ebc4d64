/* Jobs that run in slices. To be the same on any device, the slices are the shortest there are. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/daemon/server/rig.h"

#define LENGTH "250000"
#define BYTES UINT64_C(1000000)
/* These are parts of formats for rig_send(). Each ARRAY and OUT takes a handle. */
#define ARRAY "{3 dtype f32 shape [1 " LENGTH " buffer %" PRIu64 " "
#define OUTPUT_NAMED(name) "outputs {1 " name " {1 buffer %" PRIu64 " "
#define OUT OUTPUT_NAMED("out")
#define NEW_OUT "outputs {1 out {2 new true buffer 77 "
#define RUN "command run steps [1 "
#define ON(operation) "operation " operation " inputs {1 x " ARRAY

static struct pacing pacing;
static uint64_t last_id;

static struct scheduler *scheduler(void) {
    return &rig.server->device.scheduler;
}

static void set_slice_ns(uint64_t ns) {
    pacing = *scheduler()->pacing;
    pacing.alone = pacing.in_company = (struct slice_times){ns, UINT64_MAX};
    pacing.level_ns = 1;
    pacing.batch_cost = ns == 1 ? BYTES / 2 : pacing.batch_cost;
    scheduler()->pacing = scheduler()->batcher.pacing = &pacing;
    scheduler()->batcher.full_groups = 19;
}

static void cut_finely(void) {
    set_slice_ns(1);
}

#define SEND(keys, ...) rig_send(0, ++last_id, keys, __VA_ARGS__)

static uint64_t new_buffer(void) {
    return rig_alloc(0, ++last_id, BYTES);
}

/* Sums of these floats depend on the order of the additions. */
static uint64_t new_floats(void) {
    uint64_t buffer = new_buffer();
    rig_expect(SEND(2,
                    RUN "{4 operation arange inputs {0 options {4 length " LENGTH
                        " start 9000.5 step -0.0713 out_dtype f32 " OUT,
                    buffer),
               "ok");
    return buffer;
}

static const char *contents(uint64_t buffer) {
    return rig_data(
               rig_expect(SEND(3, "command read buffer %" PRIu64 " size %" PRIu64, buffer, BYTES),
                          "ok"))
        .ptr;
}

static bool cancel(uint64_t job) {
    return unpack_find(rig_expect(SEND(2, "command cancel job %" PRIu64, job), "ok"), "cancelled")
        ->via.boolean;
}

/* This lets as many slices be submitted as may be out, and lets none end. It returns the number of
 * the last. The rig must have been stalled before their job was sent. */
static uint64_t await_slices(const struct rig_request *job) {
    for (; scheduler()->submitted < scheduler()->retired + 2; rig_settle())
        assert_false(job->ended);
    return scheduler()->submitted;
}

TEST(slices_give_the_bits_of_the_whole) {
    static const char *const steps[][2] = {
        {"scan", "out"}, {"reduce", "out"}, {"softmax", "out"}, {"sort", "keys"}};
    uint64_t x = new_floats();
    for (size_t i = 0; i < COUNT(steps); i++) {
        const char *results[2];
        for (int is_cut = 0; is_cut < 2; is_cut++) {
            set_slice_ns(is_cut ? 1 : UINT64_C(1) << 50);
            uint64_t out = new_buffer(), before = scheduler()->submitted;
            rig_expect(
                SEND(2, RUN "{3 " ON("%s") OUTPUT_NAMED("%s"), steps[i][0], x, steps[i][1], out),
                "ok");
            assert_int_equal(scheduler()->submitted - before > 1, is_cut);
            results[is_cut] = contents(out);
        }
        assert_memory_equal(results[0], results[1], BYTES);
    }
}

/* On lavapipe this takes more workgroups than fit along one axis of a dispatch. */
TEST(each_of_very_many_workgroups_runs_once) {
    enum { MANY = 9000001 };
    uint64_t x = rig_alloc(0, ++last_id, MANY);
    cut_finely();
    scheduler()->batcher.full_groups = 17001;
    uint64_t dispatches = scheduler()->dispatches;
    rig_expect(
        SEND(2,
             RUN "{4 operation map options {2 op add scalar 1 inputs {1 a {3 dtype u8 shape [1 %d"
                 " buffer %" PRIu64 " " OUT,
             MANY, x, x),
        "ok");
    const char *bytes =
        rig_data(rig_expect(SEND(3, "command read buffer %" PRIu64 " size %d", x, MANY), "ok")).ptr;
    assert_int_equal(scheduler()->dispatches - dispatches, 1);
    assert_int_equal(bytes[0], 1);
    assert_int_equal(memcmp(bytes, bytes + 1, MANY - 1), 0);
    rig.clients[0]->next_piece_due_ms = 0; /* A stop need not wait for more such reads. */
}

TEST(copies_and_zeroing_are_cut_too) {
    static const char zeroes[BYTES];
    uint64_t x = new_floats();
    const char *floats = contents(x);
    rig_expect(SEND(2, "command free buffer %" PRIu64, new_floats()), "ok");
    cut_finely();
    uint64_t jobs = rig_status(1, NULL, "jobs"), before = scheduler()->submitted, y = new_buffer();
    assert_memory_equal(contents(y), zeroes, BYTES);
    rig_expect(SEND(6,
                    "command transfer from %" PRIu64 " from_offset 1 to %" PRIu64
                    " to_offset 2 size %" PRIu64,
                    x, y, BYTES - 2),
               "ok");
    assert_memory_equal(contents(y) + 2, floats + 1, BYTES - 2);
    assert_int_equal(scheduler()->submitted - before, 4 * 4);
    assert_int_equal(rig_status(1, NULL, "jobs") - jobs, 4);
}

TEST(a_small_job_passes_a_large_one_of_another_client) {
    uint64_t x = new_floats();
    rig_expect(rig_send(1, 1, 2, RIG_COPY), "ok");
    cut_finely();
    rig.stalled = true;
    uint64_t sent_at = uv_hrtime();
    struct rig_request *large = SEND(3, "stats true " RUN "{3 " ON("copy") NEW_OUT, x);
    await_slices(large);
    uint64_t first_slices_ns = uv_hrtime() - sent_at;
    struct rig_request *small = rig_send(1, 2, 2, RIG_COPY), *own = SEND(2, RIG_COPY);
    rig_settle();
    rig.stalled = false;
    const msgpack_object *stats = unpack_find(rig_expect(large, "ok"), "stats");
    rig_expect(own, "ok");
    rig_expect(small, "ok");
    assert_true(small->ended < large->ended && large->ended < own->ended);
    assert_in_range(rig_number(stats, "queue_ns"), 1, first_slices_ns);
    assert_in_range(rig_number(stats, "gpu_ns"), 1, uv_hrtime() - sent_at);
}

TEST(a_job_that_has_written_only_its_own_memory_is_cancelled) {
    uint64_t x = new_floats();
    const char *before = contents(x);
    cut_finely();
    rig.stalled = true;
    struct rig_request *sort = SEND(2, RUN "{3 " ON("sort") OUTPUT_NAMED("keys"), x, x);
    uint64_t submitted = await_slices(sort);
    assert_true(cancel(last_id));
    assert_false(sort->ended); /* The device may still be using its scratch. */
    rig.stalled = false;
    rig_expect(sort, "cancelled");
    assert_int_equal(scheduler()->submitted, submitted);
    assert_memory_equal(contents(x), before, BYTES);
    assert_int_equal(scheduler()->batcher.taken_slots, 0);
}

TEST(nothing_reads_the_half_written_result_of_an_expired_job) {
    uint64_t x = new_floats();
    rig_expect(SEND(2, RUN "{3 " ON("copy") OUT, x, new_buffer()), "ok");
    cut_finely();
    rig.stalled = true;
    struct rig_request *copy = SEND(3, "deadline_us 500000 " RUN "{3 " ON("copy") NEW_OUT, x);
    while (priority_queue_first(&rig.server->deadlines))
        rig_settle();
    struct rig_request *read = SEND(3, "command read buffer 77 size 4");
    rig_settle();
    rig.stalled = false;
    rig_expect(copy, "expired");
    rig_expect(read, "bad_handle");
}

TEST(a_job_finishes_once_it_overwrites_or_another_relies_on_it) {
    uint64_t x = new_floats();
    for (int is_new = 0; is_new < 2; is_new++) {
        uint64_t out = is_new ? 77 : new_buffer();
        cut_finely();
        rig.stalled = true;
        struct rig_request *copy = is_new ? SEND(2, RUN "{3 " ON("copy") NEW_OUT, x)
                                          : SEND(2, RUN "{3 " ON("copy") OUT, x, out);
        uint64_t job = last_id;
        await_slices(copy);
        if (is_new)
            SEND(3, "command read buffer 77 size 4");
        rig_settle();
        assert_false(cancel(job));
        rig.stalled = false;
        rig_expect(copy, "ok");
        assert_memory_equal(contents(out), contents(x), BYTES);
    }
}

/* Only the last of the indices is out of range. */
TEST(a_fault_in_a_late_slice_stops_the_later_steps_and_no_later_job) {
    static const char zeroes[BYTES];
    uint64_t x = new_floats(), out = new_buffer();
    cut_finely();
    for (int start = 1; start >= 0; start--) {
        assert_memory_equal(contents(out), zeroes, BYTES);
        rig_expect(
            SEND(2,
                 "command run steps [3 {3 operation arange inputs {0 options {2 length " LENGTH
                 " start %d {2 operation gather inputs {2 indices {1 step 0 x " ARRAY
                 "{3 operation copy inputs {1 x {1 step 1 " OUT,
                 start, x, out),
            start ? "bad_argument" : "ok");
    }
    assert_memory_equal(contents(out), contents(x), BYTES);
}

/* This closes client 0 in the middle of a copy, and returns how many more slices are submitted. */
static uint64_t vanish_during_copy(uint64_t from, uint64_t to) {
    cut_finely();
    rig.stalled = true;
    struct rig_request *copy = SEND(2, RUN "{3 " ON("copy") OUT, from, to);
    uint64_t submitted = await_slices(copy);
    client_close(rig.clients[0]);
    rig.clients[0] = NULL;
    rig.stalled = false;
    while (!copy->ended)
        rig_settle();
    return scheduler()->submitted - submitted;
}

TEST(the_job_of_a_client_that_has_gone_stops) {
    assert_int_equal(vanish_during_copy(new_floats(), new_buffer()), 0);
}

TEST(a_client_that_has_gone_leaves_no_shared_buffer_half_written) {
    uint64_t x = new_floats();
    const char *floats = contents(x);
    int file = memfd_create("test", MFD_ALLOW_SEALING);
    assert_int_equal(ftruncate(file, MIB), 0);
    assert_int_equal(fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK), 0);
    rig.descriptor = &file;
    struct rig_request *share = SEND(2, "command share size %" PRIu64, MIB);
    rig.descriptor = NULL;
    assert_true(vanish_during_copy(x, rig_number(rig_expect(share, "ok"), "buffer")) > 0);
    static char written[BYTES];
    assert_int_equal(pread(file, written, BYTES, 0), BYTES);
    assert_memory_equal(written, floats, BYTES);
    close(file);
}

TEST(a_lost_device_fails_a_job_between_slices_once) {
    uint64_t x = new_floats();
    cut_finely();
    rig.stalled = true;
    struct rig_request *copy = SEND(2, RUN "{3 " ON("copy") OUT, x, x);
    await_slices(copy);
    rig.wait_fails = true;
    rig.stalled = false;
    rig_expect(copy, "device_lost");
    assert_int_equal(scheduler()->batcher.taken_slots, 0);
    contents(new_floats());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(slices_give_the_bits_of_the_whole),
        RIG_TEST(each_of_very_many_workgroups_runs_once),
        RIG_TEST(copies_and_zeroing_are_cut_too),
        RIG_TEST(a_small_job_passes_a_large_one_of_another_client),
        RIG_TEST(a_job_that_has_written_only_its_own_memory_is_cancelled),
        RIG_TEST(nothing_reads_the_half_written_result_of_an_expired_job),
        RIG_TEST(a_job_finishes_once_it_overwrites_or_another_relies_on_it),
        RIG_TEST(a_fault_in_a_late_slice_stops_the_later_steps_and_no_later_job),
        RIG_TEST(the_job_of_a_client_that_has_gone_stops),
        RIG_TEST(a_client_that_has_gone_leaves_no_shared_buffer_half_written),
        RIG_TEST(a_lost_device_fails_a_job_between_slices_once),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}

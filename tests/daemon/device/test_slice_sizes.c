/* How the batcher cuts large jobs, with a GPU's pacing and a device whose speed the test makes up.
 */
#include "daemon/device/batcher.h"
#include "proto/containers.h"
#include "tests/support/unit.h"

#define QUEUES (BATCHER_SLOTS + 2)
#define OTHER_USERS (QUEUES - 1) /* the queue of a second user */
#define FULL_GROUPS 512
#define GIB (1024 * MIB)

struct test_job {
    struct job job;
    struct gpu_command command;
    struct dispatch_args args;
};

static struct {
    const struct pacing *pacing;
    struct batcher batcher;
    struct user_queue users[2];
    struct job_queue queues[QUEUES];
    struct test_job jobs[2 * QUEUES];
    size_t count;
    struct batch batch;
    uint64_t now;
} world;

static int reset(void **state) {
    (void)state;
    memset(&world, 0, sizeof world);
    world.pacing = pacing_for(GPU_CLASS_OTHER);
    batcher_init(&world.batcher, world.pacing, FULL_GROUPS);
    for (int i = 0; i < QUEUES; i++)
        job_queue_init(&world.queues[i], &world.users[i == OTHER_USERS]);
    return 0;
}

static struct test_job *add(int client, uint32_t kernel, uint64_t bytes, uint32_t groups) {
    struct test_job *added = &world.jobs[world.count++];
    added->args.groups = groups;
    added->command =
        (struct gpu_command){.kernel_hash = kernel, .bytes = bytes, .args = &added->args};
    added->job = (struct job){.work = {&added->command, 1}, .cost = bytes};
    batcher_add(&world.batcher, &world.queues[client], &added->job);
    return added;
}

static const struct batch *take(struct backlog backlog) {
    batcher_take(&world.batcher, world.now, backlog, &world.batch);
    return &world.batch;
}

/* run() runs the next batch on a device of the given speed, and returns the time that it took. */
static uint64_t run(double bytes_per_ns) {
    const struct batch *batch = take((struct backlog){0});
    assert_int_not_equal(batch->count, 0);
    uint64_t cost = batch->is_slice ? batch->slice.cost : batch->cost;
    uint64_t ns = (uint64_t)((double)cost / bytes_per_ns) + batch->levels * world.pacing->level_ns;
    world.now += ns;
    if (batcher_can_learn(&world.batcher, batch))
        batcher_learn(&world.batcher, batch, ns);
    if (batch->is_slice)
        batcher_end_slice(&world.batcher, batch->jobs[0]);
    return ns;
}

static void assert_settles_at(double bytes_per_ns, uint64_t slice_ns) {
    for (int i = 0; i < 10; i++)
        run(bytes_per_ns);
    assert_in_range(run(bytes_per_ns), slice_ns * 9 / 10, slice_ns * 11 / 10);
}

TEST(slices_take_the_planned_time_at_any_speed) {
    static const double speeds[] = {2, 30, 3000};
    for (uint32_t kernel = 0; kernel < COUNT(speeds); kernel++) {
        struct test_job *job = add(0, kernel, (uint64_t)speeds[kernel] * GIB, 1U << 24);
        assert_settles_at(speeds[kernel], world.pacing->alone.slice_ns);
        assert_true(batcher_withdraw(&world.batcher, &job->job));
    }
    /* Each kernel's speed is remembered. */
    add(0, 0, GIB, 1U << 24);
    assert_in_range(run(speeds[0]), 0, world.pacing->alone.slice_ns * 11 / 10);
}

TEST(a_job_of_little_cost_is_cut_once_its_kernel_has_proved_slow) {
    add(0, 1, 8 * MIB, 1 << 16);
    run(1);
    assert_false(world.batch.is_slice);
    for (int i = 0; i < 3; i++)
        add(0, 1, 16 * MIB, 1 << 16);
    run(1);
    assert_true(world.batch.is_slice);
    assert_settles_at(1, world.pacing->alone.slice_ns);
}

TEST(slices_are_short_for_a_while_after_another_clients_small_job) {
    const struct pacing *pacing = world.pacing;
    add(0, 2, KIB, 1);
    add(0, 1, 128 * GIB, 1U << 24);
    assert_settles_at(1000, pacing->alone.slice_ns);
    for (int has_gone = 0; has_gone < 2; has_gone++) {
        struct test_job *small = add(1, 2, KIB, 1);
        assert_ptr_equal(take((struct backlog){.slices = 1, .ns = UINT32_MAX})->jobs[0],
                         &small->job);
        assert_settles_at(1000, pacing->in_company.slice_ns);
        if (has_gone)
            batcher_forget(&world.batcher, &world.queues[1]);
        else
            world.now += pacing->company_ns;
        assert_settles_at(1000, pacing->alone.slice_ns);
    }
}

TEST(a_slice_waits_until_the_last_is_about_to_end) {
    uint64_t lead_ns = world.pacing->alone.lead_ns;
    add(0, 1, 256 * GIB, 1U << 28);
    assert_int_equal(take((struct backlog){.slices = 1, .ns = lead_ns})->count, 0);
    assert_int_equal(take((struct backlog){.slices = 2})->count, 0);
    assert_int_equal(take((struct backlog){.slices = 1, .ns = lead_ns - 1})->count, 1);
}

TEST(a_slice_fills_the_device_but_needs_few_workgroups_to_fill_the_bus) {
    struct test_job *job = add(0, 1, 64 * GIB, 4 * FULL_GROUPS);
    assert_int_equal(take((struct backlog){0})->slice.to.done, FULL_GROUPS);
    job->command.host_bytes = job->command.bytes;
    assert_in_range(take((struct backlog){0})->slice.to.done - FULL_GROUPS, 1, FULL_GROUPS / 16);
}

TEST(a_long_chain_on_little_data_is_cut_between_its_commands) {
    static struct gpu_command commands[GPU_BATCH_COMMANDS];
    for (size_t i = 0; i < COUNT(commands); i++)
        commands[i] = (struct gpu_command){.kind = GPU_ZERO, .bytes = 4, .size = 4};
    struct job job = {.work = {commands, COUNT(commands)}, .cost = 4 * COUNT(commands)};
    batcher_add(&world.batcher, &world.queues[0], &job);
    size_t levels = 0;
    for (; job.is_waiting; levels += world.batch.levels)
        assert_in_range(run(1), 0, 2 * world.pacing->alone.slice_ns);
    assert_int_equal(levels, COUNT(commands));
}

TEST(one_user_cannot_take_every_slot_and_its_jobs_all_end) {
    for (int client = 0; client < OTHER_USERS; client++)
        add(client, 1, 16 * GIB, 1 << 20);
    for (int i = 0; i < 2 * QUEUES; i++)
        run(100);
    assert_int_equal(world.users[0].slots, BATCHER_SLOTS / 2);
    struct test_job *other = add(OTHER_USERS, 1, 16 * GIB, 1 << 20);
    run(100);
    run(100);
    assert_int_not_equal(other->job.slot, 0);
    batcher_withdraw(&world.batcher, TAILQ_FIRST(&TAILQ_FIRST(&world.batcher.parked)->jobs));
    while (world.batcher.waiting)
        run(100);
    assert_int_equal(world.batcher.taken_slots, 0);
    assert_true(TAILQ_EMPTY(&world.batcher.parked));
}

TEST(large_jobs_share_the_device_by_priority) {
    struct test_job *low = add(0, 1, 256 * GIB, 1U << 28), *high = add(1, 1, 256 * GIB, 1U << 28);
    high->job.priority = 2;
    for (int i = 0; i < 500; i++)
        run(100);
    assert_in_range(10 * high->job.cursor.done / low->job.cursor.done, 37, 43);
}

#define FRESH(name) cmocka_unit_test_setup(name, reset)

int main(void) {
    const struct CMUnitTest tests[] = {
        FRESH(slices_take_the_planned_time_at_any_speed),
        FRESH(a_job_of_little_cost_is_cut_once_its_kernel_has_proved_slow),
        FRESH(slices_are_short_for_a_while_after_another_clients_small_job),
        FRESH(a_slice_waits_until_the_last_is_about_to_end),
        FRESH(a_slice_fills_the_device_but_needs_few_workgroups_to_fill_the_bus),
        FRESH(a_long_chain_on_little_data_is_cut_between_its_commands),
        FRESH(one_user_cannot_take_every_slot_and_its_jobs_all_end),
        FRESH(large_jobs_share_the_device_by_priority),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

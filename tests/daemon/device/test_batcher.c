/* Which jobs the batcher takes, in what order and at which levels. */
#include "daemon/device/batcher.h"
#include "tests/support/unit.h"

#define JOBS 4000
#define QUEUES 16
#define ANY_COST UINT64_MAX
#define OTHER_USERS (QUEUES - 1) /* the queue of a second user */

static struct {
    struct pacing pacing;
    struct batcher batcher;
    struct user_queue users[2];
    struct job_queue queues[QUEUES];
    struct job jobs[JOBS];
    struct gpu_command commands[2 * JOBS];
    size_t command_count;
    struct access accesses[JOBS][2];
    int owners[JOBS];
    size_t count;
    struct batch batch;
} world;

static int reset(void **state) {
    (void)state;
    memset(&world, 0, sizeof world);
    /* Jobs take no time here, so none is cut. */
    world.pacing = (struct pacing){.batch_cost = ANY_COST, .alone = {1, 1}, .in_company = {1, 1}};
    batcher_init(&world.batcher, &world.pacing, 1);
    for (int i = 0; i < QUEUES; i++)
        job_queue_init(&world.queues[i], &world.users[i == OTHER_USERS]);
    return 0;
}

static struct job *add_at(int priority, int client, uint32_t commands, uint64_t cost) {
    struct job *job = &world.jobs[world.count];
    world.owners[world.count] = client;
    struct gpu_command *first = &world.commands[world.command_count];
    for (uint32_t i = 0; i < commands; i++)
        world.commands[world.command_count++] =
            (struct gpu_command){.kind = GPU_ZERO, .bytes = i ? 0 : cost, .size = 4};
    *job = (struct job){.work = {first, commands},
                        .cost = cost,
                        .priority = priority,
                        .accesses = world.accesses[world.count++]};
    batcher_add(&world.batcher, &world.queues[client], job);
    return job;
}

static struct job *add(int client, uint32_t commands, uint64_t cost) {
    return add_at(0, client, commands, cost);
}

static void flood(int client, int priority, int jobs, uint64_t cost) {
    while (jobs--)
        add_at(priority, client, 1, cost);
}

static struct job *touch(struct job *job, uint64_t address, uint64_t size, bool writes) {
    world.accesses[job - world.jobs][job->access_count++] =
        (struct access){.address = address, .size = size, .writes = writes};
    return job;
}

static const struct batch *take(uint64_t budget) {
    world.pacing.batch_cost = budget;
    batcher_take(&world.batcher, 0, (struct backlog){0}, &world.batch);
    return &world.batch;
}

/* Takes jobs one by one until their cost is `total`, and adds up each client's part. */
static void serve(uint64_t total, uint64_t served[QUEUES]) {
    memset(served, 0, QUEUES * sizeof *served);
    for (uint64_t sum = 0; sum < total; sum += world.batch.cost) {
        assert_int_equal(take(1)->count, 1);
        served[world.owners[world.batch.jobs[0] - world.jobs]] += world.batch.cost;
    }
}

TEST(only_conflicts_add_levels) {
    const struct job *write = touch(add(0, 2, 1), 0, 100, true);
    const struct job *reads[] = {touch(add(0, 3, 1), 0, 1, false),
                                 touch(add(0, 1, 1), 99, 1, false)};
    const struct job *rewrite = touch(add(0, 1, 1), 0, 100, true);
    const struct job *apart[] = {touch(add(0, 1, 1), 100, 8, true), add(1, 4, 1),
                                 touch(add(0, 1, 1), 50, 0, true)};
    assert_int_equal(take(100)->count, 7);
    assert_int_equal(world.batch.clients, 2);
    assert_int_equal(world.batch.follows, 0);
    assert_int_equal(
        write->work.level + apart[0]->work.level + apart[1]->work.level + apart[2]->work.level, 0);
    assert_int_equal(reads[0]->work.level, 2);
    assert_int_equal(reads[1]->work.level, 2);
    assert_int_equal(rewrite->work.level, 5);

    const struct job *later = touch(add(0, 1, 1), 0, 100, true);
    assert_int_equal(take(100)->clients, 1);
    assert_int_equal(later->work.level, 0);
    assert_int_equal(world.batch.follows, 1);
    add(2, 1, 1);
    assert_int_equal(take(100)->follows, 0);
}

/* The first level at which every earlier job that it conflicts with is over. */
static uint32_t earliest(const struct job *job) {
    uint32_t level = 0;
    for (const struct job *earlier = world.jobs; earlier < job; earlier++) {
        for (int i = 0; i < 4; i++) {
            if (accesses_conflict(&job->accesses[i / 2], &earlier->accesses[i % 2]) &&
                earlier->work.level + earlier->work.count > level)
                level = earlier->work.level + earlier->work.count;
        }
    }
    return level;
}

TEST(jobs_on_whole_slots_start_where_their_last_conflict_ends) {
    for (int i = 0; i < 300; i++)
        touch(touch(add(0, draw(4), 1), 8 * draw(40), 8, false), 8 * draw(40), 8, draw(3) == 0);
    assert_int_equal(take(1000)->count, 300);
    for (const struct job *job = world.jobs; job < world.jobs + world.count; job++)
        assert_int_equal(job->work.level, earliest(job));
}

TEST(no_job_starts_early_however_ranges_overlap_or_however_many_they_are) {
    for (int i = 0; i < GPU_BATCH_JOBS; i++)
        touch(touch(add(0, 1 + draw(3), 1), draw(200000), 1 + draw(60), false), draw(200000),
              1 + draw(60), draw(2));
    assert_int_equal(take(ANY_COST)->count, GPU_BATCH_JOBS);
    assert_int_equal(world.queues[0].hazards.count / 8, HAZARD_SPANS / 8);
    for (const struct job *job = world.jobs; job < world.jobs + world.count; job++)
        assert_true(job->work.level >= earliest(job));
}

TEST(small_jobs_pass_floods_and_never_share_a_batch_with_them) {
    world.pacing.batch_cost = 10;
    for (int client = 0; client < 12; client++)
        flood(client, 0, 10, 100000);
    for (int round = 0; round < 30; round++) {
        assert_int_equal(take(10)->cost, 100000);
        /* At most one more large job goes before each small one. */
        const struct job *small = add(12, 1, 1);
        if (take(10)->jobs[0] != small)
            assert_ptr_equal(take(10)->jobs[0], small);
        assert_int_equal(world.batch.count, 1);
    }
}

TEST(a_large_job_keeps_its_turn_until_there_is_room) {
    world.pacing.batch_cost = 10;
    flood(0, 0, 1000, 1);
    const struct job *large = add(1, 1, 100);
    size_t passed = 0;
    do {
        batcher_take(&world.batcher, 0, (struct backlog){.slices = 1, .ns = 1}, &world.batch);
        passed += world.batch.count;
    } while (world.batch.count);
    assert_in_range(passed, 99, 100);
    assert_ptr_equal(take(10)->jobs[0], large);
}

TEST(clients_get_equal_cost_and_idleness_earns_nothing) {
    uint64_t served[QUEUES];
    flood(0, 0, 2000, 10);
    flood(1, 0, 100, 300);
    serve(12000, served);
    assert_in_range(served[0], 5700, 6300);
    flood(2, 0, 1000, 20);
    serve(9000, served);
    for (int client = 0; client < 3; client++)
        assert_in_range(served[client], 2600, 3400);
}

TEST(priority_divides_only_its_users_share) {
    uint64_t served[QUEUES];
    flood(0, 4, 1000, 10);
    flood(1, 2, 1000, 10);
    flood(2, -4, 10, 10);
    flood(OTHER_USERS, -4, 1500, 10);
    serve(20000, served);
    assert_in_range(served[OTHER_USERS], 9990, 10010);
    assert_in_range(served[0], 7950, 8000);
    assert_in_range(served[1], 1970, 2000);
    assert_in_range(served[2], 30, 40);
}

TEST(more_clients_buy_no_larger_share) {
    uint64_t served[QUEUES];
    for (int client = 0; client < OTHER_USERS; client++)
        flood(client, 0, 100, 7);
    flood(OTHER_USERS, 0, 200, 50);
    serve(10000, served);
    assert_in_range(served[OTHER_USERS], 4950, 5050);
}

TEST(levels_cost_the_job_that_adds_them_and_no_other) {
    world.pacing.level_cost = 100;
    for (int i = 0; i < 50; i++)
        add(1, 3, 1);
    assert_int_equal(take(1000)->count, 50);
    assert_int_equal(world.batch.cost, 250);

    for (int i = 0; i < 200; i++)
        touch(add(0, 1, 1), 0, 4, true);
    assert_int_equal(take(1000)->count, 10);
    flood(2, 0, 1000, 1);
    take(500);
    take(500);
    size_t chained = 0;
    for (uint32_t i = 0; i < world.batch.count; i++)
        chained += world.batch.jobs[i]->access_count;
    assert_in_range(chained, 1, 4);
    assert_true(world.batch.count > 150);
}

TEST(long_chains_on_little_data_share_their_levels) {
    world.pacing.level_cost = 100;
    for (int client = 0; client < 8; client++)
        add(client, 40, 100);
    assert_int_equal(take(1000)->count, 5);
    assert_int_equal(world.batch.levels, 40);
    assert_int_equal(take(1000)->count, 3);

    add(0, 40, 1000);
    add(0, 40, 1);
    assert_int_equal(take(1000)->count, 1);
}

TEST(a_turn_takes_small_jobs_together_and_pays_for_them_all) {
    flood(0, 0, 1500, 1);
    flood(1, 0, 500, 30);
    assert_in_range(take(640)->cost, 611, 640);
    for (size_t i = 0; i < 20; i++)
        assert_ptr_equal(world.batch.jobs[i], &world.jobs[i]);
    assert_ptr_equal(world.batch.jobs[40], &world.jobs[1500]);
    uint64_t served[2] = {0};
    for (int round = 0; round < 3; round++) {
        for (uint32_t i = 0, count = take(640)->count; i < count; i++)
            served[world.owners[world.batch.jobs[i] - world.jobs]] += world.batch.jobs[i]->cost;
    }
    assert_in_range(served[0], served[1] - 60, served[1] + 60);
}

TEST(a_batch_stops_at_its_capacity) {
    flood(0, 0, GPU_BATCH_JOBS + 1, 1);
    const struct job *longest = add(0, GPU_BATCH_COMMANDS, 1);
    assert_int_equal(take(ANY_COST)->count, GPU_BATCH_JOBS);
    assert_int_equal(take(ANY_COST)->count, 1);
    assert_int_equal(take(ANY_COST)->count, 1);
    assert_ptr_equal(world.batch.jobs[0], longest);
    assert_int_equal(take(ANY_COST)->count, 0);
    assert_int_equal(world.batcher.batches, 3);
}

TEST(a_batch_stops_at_its_room_for_zeroes) {
    for (int i = 0; i < 3; i++)
        add(0, 1, 1)->work.zeroed_bytes = GPU_BATCH_ZEROES / 2;
    assert_int_equal(take(ANY_COST)->count, 2);
    assert_int_equal(take(ANY_COST)->count, 1);
}

TEST(withdrawn_jobs_do_not_run) {
    struct job *first = add(0, 1, 1), *stays = add(0, 1, 1), *last = add(0, 1, 1);
    struct job *only = add(OTHER_USERS, 1, 1);
    batcher_withdraw(&world.batcher, last);
    batcher_withdraw(&world.batcher, first);
    batcher_withdraw(&world.batcher, only);
    assert_int_equal(take(10)->count, 1);
    assert_ptr_equal(world.batch.jobs[0], stays);
}

#define FRESH(name) cmocka_unit_test_setup(name, reset)

int main(void) {
    const struct CMUnitTest tests[] = {
        FRESH(only_conflicts_add_levels),
        FRESH(jobs_on_whole_slots_start_where_their_last_conflict_ends),
        FRESH(no_job_starts_early_however_ranges_overlap_or_however_many_they_are),
        FRESH(small_jobs_pass_floods_and_never_share_a_batch_with_them),
        FRESH(a_large_job_keeps_its_turn_until_there_is_room),
        FRESH(clients_get_equal_cost_and_idleness_earns_nothing),
        FRESH(priority_divides_only_its_users_share),
        FRESH(more_clients_buy_no_larger_share),
        FRESH(levels_cost_the_job_that_adds_them_and_no_other),
        FRESH(long_chains_on_little_data_share_their_levels),
        FRESH(a_turn_takes_small_jobs_together_and_pays_for_them_all),
        FRESH(a_batch_stops_at_its_capacity),
        FRESH(a_batch_stops_at_its_room_for_zeroes),
        FRESH(withdrawn_jobs_do_not_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

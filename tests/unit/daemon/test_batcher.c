#include "daemon/core/batcher.h"
#include "tests/unit/daemon/unit.h"

#define JOBS 2000

static struct {
    struct batcher batcher;
    struct job_queue queues[3];
    struct hazard buffers[4];
    struct job jobs[JOBS];
    struct use uses[JOBS][2];
    size_t count;
    struct batch batch;
} world;

static int reset(void **state) {
    (void)state;
    memset(&world, 0, sizeof world);
    batcher_init(&world.batcher);
    for (size_t i = 0; i < COUNT(world.queues); i++)
        job_queue_init(&world.queues[i]);
    return 0;
}

static struct job *add(int client, uint32_t commands, uint64_t cost) {
    struct job *job = &world.jobs[world.count];
    *job = (struct job){.work.count = commands, .cost = cost, .uses = world.uses[world.count++]};
    batcher_add(&world.batcher, &world.queues[client], job);
    return job;
}

static struct job *touch(struct job *job, uint32_t buffer, bool writes) {
    world.uses[job - world.jobs][job->use_count++] = (struct use){&world.buffers[buffer], writes};
    return job;
}

static const struct batch *take(uint64_t budget) {
    batcher_take(&world.batcher, budget, &world.batch);
    return &world.batch;
}

TEST(only_conflicts_add_levels) {
    const struct job *write = touch(add(0, 2, 1), 0, true);
    const struct job *reads[] = {touch(add(0, 3, 1), 0, false), touch(add(0, 1, 1), 0, false)};
    const struct job *rewrite = touch(add(0, 1, 1), 0, true);
    const struct job *apart[] = {touch(add(0, 1, 1), 1, true), add(1, 4, 1)};
    assert_int_equal(take(100)->count, 6);
    assert_int_equal(world.batch.clients, 2);
    assert_int_equal(write->work.level + apart[0]->work.level + apart[1]->work.level, 0);
    assert_int_equal(reads[0]->work.level, 2);
    assert_int_equal(reads[1]->work.level, 2);
    assert_int_equal(rewrite->work.level, 5);

    const struct job *later = touch(add(0, 1, 1), 0, true);
    assert_int_equal(take(100)->clients, 1);
    assert_int_equal(later->work.level, 0);
}

static bool conflict(const struct job *a, const struct job *b) {
    bool found = false;
    for (int i = 0; i < 4; i++) {
        const struct use *x = &a->uses[i / 2], *y = &b->uses[i % 2];
        found |= x->hazard == y->hazard && (x->writes || y->writes);
    }
    return found;
}

TEST(each_job_starts_where_its_last_conflict_ends) {
    for (int i = 0; i < 300; i++)
        touch(touch(add(0, draw(4), 1), draw(4), false), draw(4), draw(3) == 0);
    assert_int_equal(take(1000)->count, 300);
    for (const struct job *job = world.jobs; job < world.jobs + world.count; job++) {
        uint32_t level = 0;
        for (const struct job *earlier = world.jobs; earlier < job; earlier++) {
            if (conflict(job, earlier) && earlier->work.level + earlier->work.count > level)
                level = earlier->work.level + earlier->work.count;
        }
        assert_int_equal(job->work.level, level);
    }
}

TEST(a_flood_does_not_starve_others) {
    for (int i = 0; i < 100; i++)
        add(0, 1, 1000);
    const struct job *small[] = {add(1, 1, 1), add(2, 1, 1)};
    assert_int_equal(take(10)->count, 1);
    assert_int_equal(world.batch.cost, 1000);
    assert_int_equal(take(10)->count, 3);
    assert_int_equal(world.batch.clients, 3);
    assert_memory_equal(world.batch.jobs, small, sizeof small);
    assert_ptr_equal(world.batch.jobs[2], &world.jobs[1]);
    assert_int_equal(world.batcher.waiting, 98);
}

TEST(a_batch_stops_at_its_capacity) {
    for (int i = 0; i < GPU_BATCH_JOBS + 1; i++)
        add(0, 1, 0);
    const struct job *longest = add(0, GPU_BATCH_COMMANDS, 0);
    assert_int_equal(take(1)->count, GPU_BATCH_JOBS);
    assert_int_equal(take(1)->count, 1);
    assert_int_equal(take(1)->count, 1);
    assert_ptr_equal(world.batch.jobs[0], longest);
    assert_int_equal(take(1)->count, 0);
}

TEST(withdrawn_jobs_do_not_run) {
    const struct job *gone = add(0, 1, 1), *stays = add(1, 1, 1);
    assert_ptr_equal(batcher_withdraw(&world.batcher, &world.queues[0]), gone);
    assert_null(batcher_withdraw(&world.batcher, &world.queues[0]));
    assert_int_equal(take(10)->count, 1);
    assert_ptr_equal(world.batch.jobs[0], stays);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(only_conflicts_add_levels, reset),
        cmocka_unit_test_setup(each_job_starts_where_its_last_conflict_ends, reset),
        cmocka_unit_test_setup(a_flood_does_not_starve_others, reset),
        cmocka_unit_test_setup(a_batch_stops_at_its_capacity, reset),
        cmocka_unit_test_setup(withdrawn_jobs_do_not_run, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

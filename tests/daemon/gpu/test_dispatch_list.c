/* Tests which commands of a batch are fused into one dispatch. */
#include "daemon/gpu/dispatch_list.h"
#include "tests/support/unit.h"

#define JOBS 200
#define MAX_COMMANDS 3

static struct dispatch_list list;
static struct gpu_job jobs[JOBS];
static struct gpu_command commands[JOBS][MAX_COMMANDS];
static struct dispatch_args args[JOBS][MAX_COMMANDS];

/* Only a pipeline's address matters here. */
static const struct gpu_pipeline *pipeline(uint32_t index) {
    static const max_align_t places[3];
    return (const void *)&places[index];
}

static void set_dispatch(uint32_t job, uint32_t command, uint32_t index, uint32_t groups) {
    args[job][command].groups = groups;
    commands[job][command] = (struct gpu_command){
        .kind = GPU_DISPATCH, .pipeline = pipeline(index), .args = &args[job][command]};
    jobs[job] = (struct gpu_job){commands[job], .count = command + 1};
}

TEST(jobs_fuse_if_they_are_small_or_of_like_size) {
    const uint32_t pairs[][3] = {
        /* Each row has two jobs' workgroups, and the dispatches that they take. */
        {1, 8, 1}, {9, 1, 2}, {200, 100, 1}, {100, 201, 2}, {1024, 1024, 1}, {1025, 1025, 2},
    };
    for (size_t i = 0; i < COUNT(pairs); i++) {
        set_dispatch(0, 0, 0, pairs[i][0]);
        set_dispatch(1, 0, 0, pairs[i][1]);
        dispatch_list_build(&list, jobs, 2);
        assert_int_equal(list.dispatch_count, pairs[i][2]);
    }
}

TEST(interleaved_small_jobs_take_one_dispatch_for_each_pipeline) {
    for (uint32_t job = 0; job < JOBS; job++)
        set_dispatch(job, 0, job % 3, 1 + draw(8));
    dispatch_list_build(&list, jobs, JOBS);
    assert_int_equal(list.fused_count, 3);
}

/* Checks the commands that were fused, and marks them in `seen`. */
static void check_fused(const struct fused_command *fused, bool seen[JOBS][MAX_COMMANDS]) {
    assert_true(fused->pipeline || fused->count == 1);
    for (uint32_t i = fused->first; i < fused->first + fused->count; i++) {
        const struct placed_command *placed = &list.order[i];
        const struct gpu_command *command = placed->command;
        ptrdiff_t index = command - commands[placed->job];
        assert_int_equal(fused->level, jobs[placed->job].level + index);
        assert_ptr_equal(fused->pipeline, command->kind == GPU_DISPATCH ? command->pipeline : NULL);
        assert_true(command->kind != GPU_DISPATCH || command->args->groups <= fused->groups);
        assert_false(seen[placed->job][index]);
        seen[placed->job][index] = true;
    }
}

TEST(every_command_runs_once_at_its_level_with_enough_workgroups) {
    uint32_t total = 0;
    for (uint32_t job = 0; job < JOBS; job++) {
        for (uint32_t i = 0, count = 1 + draw(MAX_COMMANDS); i < count; i++, total++) {
            set_dispatch(job, i, draw(3), 1 + draw(1U << draw(13)));
            if (draw(5) == 0)
                commands[job][i] = (struct gpu_command){.kind = GPU_COPY};
        }
        jobs[job].level = draw(3);
    }
    dispatch_list_build(&list, jobs, JOBS);
    bool seen[JOBS][MAX_COMMANDS] = {0};
    for (uint32_t i = 0; i < list.fused_count; i++) {
        assert_true(i == 0 || list.fused[i - 1].level <= list.fused[i].level);
        check_fused(&list.fused[i], seen);
        total -= list.fused[i].count;
    }
    assert_int_equal(total, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_fuse_if_they_are_small_or_of_like_size),
        cmocka_unit_test(interleaved_small_jobs_take_one_dispatch_for_each_pipeline),
        cmocka_unit_test(every_command_runs_once_at_its_level_with_enough_workgroups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

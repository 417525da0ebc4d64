/* One client's jobs that fit in the device's memory only in turn. The daemon has 28 MiB. */
#include "tests/library/support/support.h"

/* This many u32 are just too many for a message through either transport. */
#define LARGE (2 * MIB + 77)

/* The results alone are more than the daemon has, and none is collected until all are sent. */
static void jobs_that_are_submitted_together_free_memory_for_each_other(void **state) {
    enum { JOBS = 4 };
    uint32_t *values = varied_values(LARGE), *sums = calloc(JOBS * LARGE, sizeof *sums);
    vkm_job *jobs[JOBS];
    for (size_t i = 0; i < JOBS; i++) {
        vkm_tensor x = vkm_vector(VKM_U32, values + i, LARGE - i);
        vkm_tensor out = vkm_vector(VKM_U32, sums + i * LARGE, LARGE - i);
        assert_ok(vkm_submit(*state, &STEP("scan", &x, &out), 1, NULL, &jobs[i]));
    }
    vkm_buffer_free(resident_vector(*state, 5 * MIB).buffer);
    assert_int_equal(sums[9], 0);
    vkm_job_free(jobs[0]);
    for (size_t i = 1; i < JOBS; i++) {
        assert_ok(vkm_wait(jobs[i], -1));
        assert_running_sum(values + i, sums + i * LARGE, LARGE - i);
        vkm_job_free(jobs[i]);
    }
    free(sums);
    free(values);
}

/* The second job's strided input takes scratch, for which the first's result leaves no memory. */
static void a_blocking_call_frees_memory_for_its_scratch(void **state) {
    uint32_t *values = varied_values(4 * MIB), total = 1;
    vkm_tensor x = vkm_vector(VKM_U32, values, 4 * MIB), zeroes = resident_vector(*state, 1);
    vkm_tensor out = {.dtype = VKM_U32, .data = &total};
    zeroes.shape[0] = 4 * MIB;
    zeroes.flags = VKM_TENSOR_STRIDED;
    vkm_job *job = NULL;
    const uint32_t second = values[0] + values[1];
    assert_ok(vkm_submit(*state, &STEP("scan", &x, &x), 1, NULL, &job));
    assert_ok(vkm_reduce(*state, &zeroes, &out, NULL));
    assert_int_equal(total, 0);
    assert_ok(vkm_wait(job, -1));
    assert_int_equal(values[1], second);
    vkm_job_free(job);
    assert_int_equal(status_number(*state, "spill_memory.spilled_bytes"), 0);
    vkm_buffer_free(zeroes.buffer);
    free(values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        client_test(jobs_that_are_submitted_together_free_memory_for_each_other),
        client_test(a_blocking_call_frees_memory_for_its_scratch),
    };
    return run_through_both_transports(tests);
}

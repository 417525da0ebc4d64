/* Jobs that do not fit in the device's memory give the bits that they give there. The daemon has
 * 24 MiB, which a test first uses and then fills with a resident buffer. */
#include "tests/library/support/support.h"

/* This many f32 are just too many for a message through either transport. */
#define LENGTH (2 * MIB + 77)
#define BYTES (LENGTH * sizeof(float))

static float *varied_floats(void) {
    uint32_t *values = varied_values(LENGTH);
    float *floats = malloc(BYTES);
    for (size_t i = 0; i < LENGTH; i++)
        floats[i] = (float)(values[i] % 2001) / 300 - 3;
    free(values);
    return floats;
}

static uint64_t spilled(vkm_client *client) {
    return status_number(client, "spill_memory.spilled_bytes");
}

/* compare() runs the step with the device's memory free, and then with all of it taken. */
static void compare(vkm_client *client, const vkm_step *step, void *result, size_t size) {
    uint64_t before = spilled(client);
    assert_ok(vkm_run(client, step, 1, NULL));
    assert_int_equal(spilled(client), before);
    void *expected = memcpy(malloc(size), result, size);
    memset(result, 0xA5, size);
    vkm_buffer *filler = resident_vector(client, 6 * MIB).buffer;
    assert_ok(vkm_run(client, step, 1, NULL));
    assert_true(spilled(client) > before);
    assert_int_equal(memcmp(result, expected, size), 0);
    vkm_buffer_free(filler);
    free(expected);
}

static void arrays_in_ordinary_memory(void **state) {
    float *values = varied_floats(), *results = malloc(BYTES), total = 0;
    vkm_tensor x = vkm_vector(VKM_F32, values, LENGTH), out = vkm_vector(VKM_F32, results, LENGTH);
    vkm_tensor sum = {.dtype = VKM_F32, .data = &total};
    uint64_t before = spilled(*state);
    compare(*state, &STEP("scan", &x, &out), results, BYTES);
    assert_true(spilled(*state) - before < BYTES + MIB); /* The result replaced the input's copy. */
    compare(*state, &STEP("reduce", &x, &sum), &total, sizeof total);
    free(results);
    free(values);
}

/* The arrays need no device memory, but the softmax's scratch does. */
static void arrays_in_shared_buffers(void **state) {
    if (!on_lane)
        skip();
    vkm_tensor x = vkm_vector(VKM_F32, NULL, LENGTH / 8);
    assert_ok(vkm_buffer_alloc_shared(*state, 2 * BYTES, &x.buffer));
    vkm_tensor out = x;
    out.offset = BYTES;
    float *values = varied_floats(), *shared = vkm_buffer_data(x.buffer);
    memcpy(shared, values, BYTES);
    compare(*state, &STEP("softmax", &x, &out), shared + LENGTH, LENGTH / 8 * sizeof(float));
    vkm_buffer_free(x.buffer);
    free(values);
}

/* Each job's result is in spill memory when the next job starts. */
static void jobs_that_are_submitted_together(void **state) {
    enum { JOBS = 2 };
    vkm_buffer *filler = resident_vector(*state, 5 * MIB).buffer, *refused = NULL;
    uint32_t *values = varied_values(LENGTH), *sums[JOBS];
    vkm_job *jobs[JOBS];
    for (size_t i = 0; i < JOBS; i++) {
        sums[i] = varied_values(LENGTH);
        vkm_tensor x = vkm_vector(VKM_U32, sums[i], LENGTH);
        assert_ok(vkm_submit(*state, &STEP("scan", &x, &x), 1, NULL, &jobs[i]));
    }
    assert_fails(vkm_buffer_alloc(*state, BYTES, &refused), VKM_NO_MEMORY, "device's memory");
    for (size_t i = 0; i < JOBS; i++) {
        assert_ok(vkm_wait(jobs[i], -1));
        assert_running_sum(values, sums[i], LENGTH);
        vkm_job_free(jobs[i]);
        free(sums[i]);
    }
    vkm_buffer_free(filler);
    await_status(*state, "user.spill_bytes", 0);
    free(values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        client_test(arrays_in_ordinary_memory),
        client_test(arrays_in_shared_buffers),
        client_test(jobs_that_are_submitted_together),
    };
    return run_through_both_transports(tests);
}

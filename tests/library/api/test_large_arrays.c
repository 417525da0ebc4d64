/* Arrays that are larger than a message. The daemon has 256 MiB. */
#include <sys/mman.h>

#include "tests/library/support/support.h"

/* 20 MiB and a bit, so that the last piece is short. */
#define LARGE (5 * MIB + 77)

static void a_buffer_moves_any_number_of_bytes(void **state) {
    const uint64_t size = LARGE * sizeof(uint32_t) - 1;
    uint32_t *values = varied_values(LARGE);
    uint8_t *back = malloc(size + 5);
    vkm_buffer *buffer = NULL;
    assert_ok(vkm_buffer_alloc(*state, size + 5, &buffer));
    assert_int_equal(vkm_buffer_size(buffer), size + 5);
    assert_ok(vkm_buffer_write(buffer, 3, values, size));
    assert_fails(vkm_buffer_write(buffer, 6, values, size), VKM_BAD_ARGUMENT, "offset 6");
    assert_fails(vkm_buffer_read(buffer, 2, back, UINT64_MAX), VKM_BAD_ARGUMENT, "past a buffer");
    assert_fails(vkm_buffer_read(buffer, 0, NULL, 1), VKM_BAD_ARGUMENT, "data is NULL");
    assert_ok(vkm_buffer_write(buffer, size + 5, NULL, 0));

    assert_ok(vkm_buffer_read(buffer, 0, back, size + 5));
    assert_memory_equal(back, "\0\0\0", 3);
    assert_int_equal(memcmp(back + 3, values, size), 0);
    assert_memory_equal(back + 3 + size, "\0\0", 2);
    vkm_buffer_free(buffer);
    free(back);
    free(values);
}

static void scans_work_on_both_sides_of_the_threshold(void **state) {
    const size_t threshold = on_lane ? MIB : 2 * MIB;
    /* On the lane the first goes inline, and has staging grow for the second. */
    const size_t lengths[] = {threshold, threshold, threshold + 1, LARGE};
    uint32_t *values = varied_values(LARGE);
    uint32_t *sums = malloc((LARGE + 1) * sizeof *sums);
    for (size_t i = 0; i < LENGTH_OF(lengths); i++) {
        vkm_tensor x = vkm_vector(VKM_U32, values, lengths[i]);
        vkm_tensor out = vkm_vector(VKM_U32, sums, lengths[i]);
        memset(sums, (uint8_t)UNTOUCHED, (LARGE + 1) * sizeof *sums);
        assert_ok(vkm_scan(*state, &x, &out, NULL));
        assert_running_sum(values, sums, lengths[i]);
        assert_int_equal(sums[lengths[i]], UNTOUCHED);
    }
    free(sums);
    free(values);
}

static void pieces_give_the_bits_that_a_buffer_gives(void **state) {
    uint32_t *values = varied_values(LARGE);
    float *floats = malloc(LARGE * sizeof *floats);
    for (size_t i = 0; i < LARGE; i++)
        floats[i] = (float)values[i] / 3;
    vkm_tensor resident = resident_vector(*state, LARGE);
    resident.dtype = VKM_F32;
    assert_ok(vkm_buffer_write(resident.buffer, 0, floats, LARGE * sizeof *floats));
    assert_ok(vkm_scan(*state, &resident, &resident, NULL));
    assert_ok(vkm_buffer_read(resident.buffer, 0, values, LARGE * sizeof *floats));
    vkm_buffer_free(resident.buffer);

    vkm_tensor x = vkm_vector(VKM_F32, floats, LARGE);
    assert_ok(vkm_scan(*state, &x, &x, NULL));
    assert_int_equal(memcmp((void *)floats, values, LARGE * sizeof *floats), 0);
    free(floats);
    free(values);
}

static void work_in_place_takes_one_buffer(void **state) {
    uint32_t *values = varied_values(LARGE);
    vkm_tensor x = vkm_vector(VKM_U32, values, LARGE);
    vkm_job *job = NULL;
    assert_ok(vkm_submit(*state, &STEP("scan", &x, &x), 1, NULL, &job));
    assert_int_equal(status_number(*state, "buffers"), on_lane ? 2 : 1); /* with staging */
    vkm_job_free(job);
    uint32_t *original = varied_values(LARGE);
    assert_int_equal(memcmp(values, original, LARGE * sizeof *values), 0);
    free(original);
    free(values);
}

static void small_steps_that_are_large_together(void **state) {
    enum { STEPS = 64, EACH = 80000 };
    uint32_t *values = varied_values(STEPS * EACH);
    uint32_t *sums = calloc(STEPS * EACH, sizeof *sums);
    vkm_tensor tensors[STEPS][2];
    vkm_arg args[STEPS][3] = {0};
    vkm_step steps[STEPS];
    for (size_t i = 0; i < STEPS; i++) {
        tensors[i][0] = vkm_vector(VKM_U32, values + i * EACH, EACH);
        tensors[i][1] = vkm_vector(VKM_U32, sums + i * EACH, EACH);
        args[i][0] = vkm_input("x", &tensors[i][0]);
        args[i][1] = vkm_output("out", &tensors[i][1]);
        steps[i] = (vkm_step){"scan", args[i]};
    }
    assert_ok(vkm_run(*state, steps, STEPS, NULL));
    for (size_t i = 0; i < STEPS; i++)
        assert_running_sum(values + i * EACH, sums + i * EACH, EACH);
    free(sums);
    free(values);
}

/* The memory cannot be read, so any upload would crash. */
static void a_refused_request_uploads_nothing(void **state) {
    const uint64_t size = 16384 * MIB;
    char *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(memory != MAP_FAILED);
    vkm_tensor huge = vkm_vector(VKM_U32, memory, size / sizeof(uint32_t));
    assert_fails(vkm_scan(*state, &huge, &huge, VKM_ARGS(vkm_int("axis", 1))), VKM_BAD_ARGUMENT,
                 "axis");
    assert_fails(vkm_scan(*state, &huge, &huge, NULL), VKM_NO_MEMORY, "");

    /* The input fits on the device, and then the output fits neither there nor in spill memory. */
    vkm_tensor x = vkm_vector(VKM_U32, memory, 40 * MIB);
    vkm_tensor out = vkm_vector(VKM_U64, memory + size / 2, 40 * MIB);
    const vkm_arg *widens = VKM_ARGS(vkm_text("out_dtype", "u64"));
    assert_fails(vkm_scan(*state, &x, &out, widens), VKM_NO_MEMORY, "--max-spill");
    out.shape[0]--;
    assert_fails(vkm_scan(*state, &x, &out, widens), VKM_BAD_ARGUMENT, "shape");
    assert_int_equal(munmap(memory, size), 0);
    assert_serves(*state);
}

/* The keys fit on the device, and no second copy of them does, there or in spill memory. */
static void a_sort_without_memory_for_its_scratch_is_refused(void **state) {
    uint32_t first[] = {3, 1, 2};
    vkm_tensor x = resident_vector(*state, 36 * MIB);
    assert_ok(vkm_buffer_write(x.buffer, 0, first, sizeof first));
    assert_fails(vkm_sort(*state, &x, &x, NULL), VKM_NO_MEMORY, "");
    assert_ok(vkm_buffer_read(x.buffer, 0, first, sizeof first));
    assert_memory_equal(first, ((uint32_t[]){3, 1, 2}), sizeof first);
    assert_serves(*state);
    vkm_buffer_free(x.buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        client_test(a_buffer_moves_any_number_of_bytes),
        client_test(scans_work_on_both_sides_of_the_threshold),
        client_test(pieces_give_the_bits_that_a_buffer_gives),
        client_test(work_in_place_takes_one_buffer),
        client_test(small_steps_that_are_large_together),
        client_test(a_refused_request_uploads_nothing),
        client_test(a_sort_without_memory_for_its_scratch_is_refused),
    };
    return run_through_both_transports(tests);
}

/* Layouts and overlaps in the caller's memory. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/library/support/support.h"

static vkm_tensor strided(vkm_tensor tensor, uint64_t first, uint64_t second) {
    tensor.flags = VKM_TENSOR_STRIDED;
    tensor.strides[0] = first;
    tensor.strides[1] = second;
    return tensor;
}

/* The daemon lays the same tensor out in a buffer with code of its own, and must agree on every
 * byte: elements, padding and gaps. The layout fits in `span` elements. */
static void assert_layout_agrees(vkm_client *client, vkm_tensor layout, size_t span) {
    const size_t size = span * vkm_dtype_size(layout.dtype);
    const size_t words = size / sizeof(uint32_t) + 1;
    uint32_t *values = varied_values(words);
    char *ours = malloc(size);
    char *theirs = malloc(size);
    vkm_tensor dense = {.dtype = layout.dtype, .ndim = layout.ndim, .data = values};
    memcpy(dense.shape, layout.shape, sizeof dense.shape);
    vkm_tensor resident = layout;
    layout.data = memset(ours, (uint8_t)UNTOUCHED, size);
    assert_ok(vkm_buffer_alloc(client, size, &resident.buffer));
    assert_ok(vkm_buffer_write(resident.buffer, 0, ours, size));

    assert_ok(vkm_copy(client, &dense, &layout, NULL));
    assert_ok(vkm_copy(client, &dense, &resident, NULL));
    assert_ok(vkm_buffer_read(resident.buffer, 0, theirs, size));
    assert_int_equal(memcmp(ours, theirs, size), 0);

    dense.data = memcpy(theirs, values, size);
    memset(theirs, 0, vkm_dtype_size(layout.dtype) * layout.shape[0] * layout.shape[1]);
    assert_ok(vkm_copy(client, &layout, &dense, NULL));
    assert_int_equal(memcmp(theirs, values, size), 0);
    vkm_buffer_free(resident.buffer);
    free(theirs);
    free(ours);
    free(values);
}

static void layouts_agree_with_the_daemons(void **state) {
    const vkm_dtype types[] = {VKM_U8, VKM_F16, VKM_U32, VKM_U64};
    for (size_t i = 0; i < LENGTH_OF(types); i++) {
        vkm_tensor tensor = vkm_matrix(types[i], NULL, 5, 11);
        assert_layout_agrees(*state, strided(tensor, 40, 3), 200);
        assert_layout_agrees(*state, strided(tensor, 1, 5), 55);
        tensor.pack_lanes = 4;
        assert_layout_agrees(*state, tensor, 88);
        assert_layout_agrees(*state, strided(tensor, 4, 12), 132);
        tensor.pack_axis = -1;
        tensor.pack_lanes = 8;
        assert_layout_agrees(*state, tensor, 80);
        assert_layout_agrees(*state, strided(tensor, 30, 9), 150);
    }
}

/* No piece ends where a row or a packed group does. */
static void large_layouts_agree_with_the_daemons(void **state) {
    vkm_tensor tensor = vkm_matrix(VKM_U64, NULL, 1031, 1021);
    assert_layout_agrees(*state, strided(tensor, 1, 1033), 1033 * 1021);
    tensor.pack_axis = 1;
    tensor.pack_lanes = 8;
    assert_layout_agrees(*state, tensor, 1031 * 1024);
}

static void padding_is_zeroed_and_gaps_are_kept(void **state) {
    const uint32_t u = UNTOUCHED;
    uint32_t memory[] = {1, 1, 1, 1, u, 1, u, u, u, u};
    vkm_tensor x = strided(vkm_vector(VKM_U32, memory, 5), 5, 0);
    x.pack_lanes = 4;
    assert_ok(vkm_scan(*state, &x, &x, NULL));
    assert_memory_equal(memory, ((uint32_t[]){1, 2, 3, 4, u, 5, 0, 0, 0, u}), sizeof memory);
}

/* Only the pages of the elements can be touched, and they lie further apart than 32 bits reach. */
static void a_sparse_span_costs_only_its_elements(void **state) {
    const uint64_t stride = 2048 * MIB;
    const size_t size = 4 * stride * sizeof(uint32_t);
    uint32_t *memory =
        mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(memory != MAP_FAILED);
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(mprotect(memory + i * stride, getpagesize(), PROT_READ | PROT_WRITE), 0);
        memory[i * stride] = 10;
    }
    vkm_tensor x = strided(vkm_vector(VKM_U32, memory, 4), stride, 0);
    assert_ok(vkm_scan(*state, &x, &x, NULL));
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(memory[i * stride], 10 * (i + 1));
    assert_int_equal(munmap(memory, size), 0);
}

static void a_zero_stride_broadcasts(void **state) {
    const uint32_t values[] = {1, 0, 2, 0, 3};
    uint32_t sums[3];
    vkm_tensor out = vkm_vector(VKM_U32, sums, 3);
    vkm_tensor x = strided(vkm_matrix(VKM_U32, values, 1000, 3), 0, 2);
    assert_ok(vkm_reduce(*state, &x, &out, VKM_ARGS(vkm_int("axis", 0))));
    assert_memory_equal(sums, ((uint32_t[]){1000, 2000, 3000}), sizeof sums);
    x = strided(vkm_matrix(VKM_U32, values, 3, 7), 2, 0);
    assert_ok(vkm_reduce(*state, &x, &out, VKM_ARGS(vkm_int("axis", 1))));
    assert_memory_equal(sums, ((uint32_t[]){7, 14, 21}), sizeof sums);
}

static void only_the_first_input_may_be_the_output(void **state) {
    float memory[8] = {0};
    vkm_tensor x = vkm_matrix(VKM_F32, memory, 2, 2);
    vkm_tensor out = vkm_matrix(VKM_F32, memory + 3, 2, 2);
    assert_fails(vkm_scan(*state, &x, &out, NULL), VKM_BAD_ARGUMENT, "out overlaps x");
    out = strided(x, 1, 2);
    assert_fails(vkm_copy(*state, &x, &out, NULL), VKM_BAD_ARGUMENT, "out overlaps x");
    out = vkm_matrix(VKM_F32, memory + 4, 2, 2);
    assert_fails(vkm_softmax(*state, &x, &out, VKM_ARGS(vkm_input("mask", &out))), VKM_BAD_ARGUMENT,
                 "out overlaps mask");
    assert_ok(vkm_softmax(*state, &x, &out, VKM_ARGS(vkm_input("mask", &x))));
}

static void a_step_sees_what_an_earlier_one_wrote(void **state) {
    const uint32_t ones[] = {1, 1, 1};
    uint32_t middle[] = {0, UNTOUCHED, 0, UNTOUCHED, 0};
    uint32_t total = 0;
    vkm_tensor x = vkm_vector(VKM_U32, ones, 3);
    vkm_tensor between = strided(vkm_vector(VKM_U32, middle, 3), 2, 0);
    vkm_tensor out = {.dtype = VKM_U32, .data = &total};
    const vkm_step steps[] = {STEP("scan", &x, &between), STEP("scan", &between, &between),
                              STEP("reduce", &between, &out)};
    assert_ok(vkm_run(*state, steps, LENGTH_OF(steps), NULL));
    assert_memory_equal(middle, ((uint32_t[]){1, UNTOUCHED, 3, UNTOUCHED, 6}), sizeof middle);
    assert_int_equal(total, 10);

    vkm_tensor part = vkm_vector(VKM_U32, middle + 2, 1);
    const vkm_step stale[] = {STEP("scan", &x, &between), STEP("reduce", &part, &out)};
    assert_fails(vkm_run(*state, stale, 2, NULL), VKM_BAD_ARGUMENT, "that step 0 writes");
}

static void the_last_step_to_write_wins(void **state) {
    uint32_t first[] = {1, 2, 3};
    uint32_t second[3];
    uint32_t nine = 9;
    vkm_tensor a = vkm_vector(VKM_U32, first, 3);
    vkm_tensor b = vkm_vector(VKM_U32, second, 3);
    vkm_tensor one = vkm_vector(VKM_U32, &nine, 1);
    vkm_tensor within_a = vkm_vector(VKM_U32, first + 1, 1);
    const vkm_step steps[] = {STEP("scan", &a, &b), STEP("scan", &b, &a),
                              STEP("copy", &one, &within_a)};
    assert_ok(vkm_run(*state, steps, LENGTH_OF(steps), NULL));
    assert_memory_equal(second, ((uint32_t[]){1, 3, 6}), sizeof second);
    assert_memory_equal(first, ((uint32_t[]){1, 9, 10}), sizeof first);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        client_test(layouts_agree_with_the_daemons),
        client_test(large_layouts_agree_with_the_daemons),
        client_test(padding_is_zeroed_and_gaps_are_kept),
        client_test(a_sparse_span_costs_only_its_elements),
        client_test(a_zero_stride_broadcasts),
        client_test(only_the_first_input_may_be_the_output),
        client_test(a_step_sees_what_an_earlier_one_wrote),
        client_test(the_last_step_to_write_wins),
    };
    return run_through_both_transports(tests);
}

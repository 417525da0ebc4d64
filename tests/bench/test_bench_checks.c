/* The benchmark's checks pass right results, and catch wrong ones. Buffers are plain memory here,
 * and this file works out the right results by itself. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "tests/bench/cases/check.h"
#include "tests/bench/cases/names.h"
#include "tests/model/large/chunks.h"
#include "tests/model/reference.h"

struct vkm_buffer {
    unsigned char *bytes;
};

/* These two take the place of libvkmill's. */
vkm_status vkm_buffer_read(vkm_buffer *buffer, uint64_t offset, void *data, uint64_t size) {
    memcpy(data, buffer->bytes + offset, size);
    return VKM_OK;
}

vkm_status vkm_buffer_write(vkm_buffer *buffer, uint64_t offset, const void *data, uint64_t size) {
    memcpy(buffer->bytes + offset, data, size);
    return VKM_OK;
}

static vkm_buffer input_buffer, output_buffer, offsets_buffer;
static const struct buffers buffers = {&input_buffer, &output_buffer, &offsets_buffer};

/* The case under test, and its tensors. `payload` is the indices or the values of a sort. */
static struct bench_case c;
static struct case_inputs inputs;
static vkm_tensor x, second, offsets, out, payload;

static void *elements(vkm_tensor tensor) {
    return tensor.buffer->bytes + tensor.offset;
}

static uint64_t get(vkm_tensor tensor, uint64_t index) {
    return load_bits(tensor.dtype, elements(tensor), index);
}

static void set(vkm_tensor tensor, uint64_t index, uint64_t bits) {
    store_bits(tensor.dtype, elements(tensor), index, bits);
}

static real value(vkm_tensor tensor, uint64_t index) {
    return load(tensor.dtype, elements(tensor), index);
}

static int stable_order(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    real difference = value(x, left) - value(x, right);
    if (difference == 0)
        return (left > right) - (left < right);
    return (difference < 0) == (c.work == WORK_TOPK) ? 1 : -1;
}

/* Gives the output's element `to` the input's element `from`. */
static void move(uint64_t to, uint64_t from) {
    set(out, to, get(x, from));
    if (c.work == WORK_PAIRS)
        set(payload, to, get(second, from));
    else if (c.work != WORK_SORT)
        set(payload, to, from / case_lines(&c).inner % case_lines(&c).length);
}

/* Sorts each line, and leaves out its first `skipped` keys. */
static void sort_lines(uint64_t skipped) {
    uint64_t length = case_lines(&c).length, stride = case_lines(&c).inner;
    uint64_t kept = c.work == WORK_TOPK ? c.k : length;
    uint64_t *order = test_malloc(length * sizeof *order);
    for (uint64_t line = 0; line < case_count(&c) / length; line++) {
        for (uint64_t i = 0; i < length; i++)
            order[i] = (line / stride * length + i) * stride + line % stride;
        qsort(order, length, sizeof *order, stable_order);
        for (uint64_t i = 0; i < kept; i++)
            move((line / stride * kept + i) * stride + line % stride, order[i + skipped]);
    }
    test_free(order);
}

/* Sorts within the segments that were uploaded. */
static void sort_segments(void) {
    uint64_t *order = test_malloc(case_count(&c) * sizeof *order);
    for (uint64_t i = 0; i < case_count(&c); i++)
        order[i] = i;
    for (uint64_t i = 0; i + 1 < tensor_count(&offsets); i++)
        qsort(order + get(offsets, i), get(offsets, i + 1) - get(offsets, i), sizeof *order,
              stable_order);
    for (uint64_t i = 0; i < case_count(&c); i++)
        move(i, order[i]);
    test_free(order);
}

static int free_buffers(void **state) {
    (void)state;
    free(input_buffer.bytes);
    free(output_buffer.bytes);
    free(offsets_buffer.bytes);
    inputs_free(&inputs);
    return 0;
}

/* Makes the named case the one under test, with its inputs filled and its outputs zero. */
static void prepare(const char *name) {
    struct error error;
    assert_true(case_parse(name, &c, &error));
    free_buffers(NULL);
    input_buffer.bytes = allocate(case_extents(&c).input, 1);
    output_buffer.bytes = allocate(case_extents(&c).output, 1);
    offsets_buffer.bytes = allocate(case_extents(&c).offsets, 1);
    inputs_init(&inputs, &c);
    struct case_tensors tensors = case_tensors(&c, buffers);
    for (enum input input = INPUT_X; input < INPUTS; input++)
        assert_true(tensor_fill(&tensors.inputs[input], &inputs.sources[input], &error));
    x = tensors.inputs[INPUT_X];
    second = tensors.inputs[INPUT_SECOND];
    offsets = tensors.inputs[INPUT_SEGMENTS];
    out = tensors.outputs[OUT];
    payload = tensors.outputs[c.work == WORK_PAIRS ? MOVED_VALUES : INDICES];
}

static void assert_passes(const char *name) {
    struct error error;
    if (!case_check(&inputs, buffers, &error))
        fail_msg("%s: %s", name, error.message);
}

static void assert_caught(const char *cause) {
    struct error error;
    assert_false(case_check(&inputs, buffers, &error));
    if (!strstr(error.message, cause))
        fail_msg("%s", error.message);
}

/* Gives a case that takes keys its right result. */
static void run_correctly(const char *name) {
    prepare(name);
    if (case_has_segments(&c))
        sort_segments();
    else if (c.work != WORK_HISTOGRAM)
        sort_lines(0);
    for (uint64_t i = 0; c.work == WORK_HISTOGRAM && i < case_count(&c); i++) {
        uint64_t bin = get(x, i) % 256;
        set(out, bin, get(out, bin) + 1);
    }
    assert_passes(name);
}

static void swap(vkm_tensor tensor, uint64_t a, uint64_t b) {
    uint64_t bits = get(tensor, a);
    set(tensor, a, get(tensor, b));
    set(tensor, b, bits);
}

static void every_type_and_kind_passes(void **state) {
    (void)state;
    for (int type = 0; type < TYPES; type++) {
        for (int kind = 0; key_kind_names[kind]; kind++) {
            char name[CASE_NAME_SIZE];
            snprintf(name, sizeof name, "argsort:%s:2x500x3:axis=1:keys=%s:offset=8",
                     vkm_dtype_name(all_types[type]), key_kind_names[kind]);
            run_correctly(name);
            for (uint64_t i = 0; i < case_count(&c); i++) {
                assert_true(isfinite(value(x, i)));
                assert_true(kind != KEYS_SORTED || i == 0 || value(x, i - 1) <= value(x, i));
            }
        }
    }
}

static void disorder_is_caught_between_chunks(void **state) {
    (void)state;
    run_correctly("sort:u32:3x100000");
    swap(out, CHUNK_ELEMENTS - 1, CHUNK_ELEMENTS);
    assert_caught("the keys are out of order");
    run_correctly("sort:f32:2x300000:axis=0");
    swap(out, 299999, 599999);
    assert_caught("the keys are out of order");
}

static void ordered_keys_that_are_not_the_input_are_caught(void **state) {
    (void)state;
    run_correctly("sort:u64:1000");
    set(out, 500, get(out, 499));
    assert_caught("not the input's");
    run_correctly("sort:u32:2x1");
    swap(out, 0, 1);
    assert_caught("not the input's");
}

static void an_unstable_sort_is_caught(void **state) {
    (void)state;
    run_correctly("pairs:u32:1000:keys=few");
    swap(payload, 0, 1);
    assert_caught("equal keys are out of order");
}

static void a_payload_of_another_key_or_line_is_caught(void **state) {
    (void)state;
    run_correctly("argsort:f32:1000");
    swap(payload, 10, 11);
    assert_caught("does not go with its key");
    run_correctly("pairs:u8:100x2:axis=0:keys=equal");
    swap(payload, 10, 11);
    assert_caught("does not go with its key");
}

static void a_topk_that_misses_the_greatest_is_caught(void **state) {
    (void)state;
    run_correctly("topk:f16:3x1000x2:axis=1:k=5");
    sort_lines(1);
    assert_caught("is missing");
}

static void a_wrong_count_is_caught(void **state) {
    (void)state;
    run_correctly("histogram:u16:300000");
    set(out, 255, 0);
    assert_caught("element 255");
}

static void a_sort_across_segments_is_caught(void **state) {
    (void)state;
    run_correctly("sort:u32:300000:segments=power-law");
    sort_lines(0);
    assert_caught("not the input's");
    run_correctly("pairs:u32:1000:segments=huge:i64:keys=few");
    sort_lines(0);
    assert_caught("does not go with its key");
}

static void the_power_law_has_empty_tiny_and_huge_segments(void **state) {
    (void)state;
    prepare("sort:u8:2^20:segments=power-law");
    uint64_t empty = 0, in_tiny = 0, in_huge = 0;
    for (uint64_t i = 0; i < inputs.segments; i++) {
        uint64_t length = inputs.offsets[i + 1] - inputs.offsets[i];
        empty += length == 0;
        in_tiny += length < 16 ? length : 0;
        in_huge += length >= case_count(&c) / 256 ? length : 0;
    }
    assert_true(empty > 0 && in_tiny > case_count(&c) / 10 && in_huge > case_count(&c) / 10);
    assert_int_equal(inputs.offsets[inputs.segments], case_count(&c));
}

/* Gives a compact or a runs its right result, and returns the result's length. */
static uint64_t select_correctly(const char *name) {
    prepare(name);
    memset(output_buffer.bytes, 0xff, case_extents(&c).output);
    uint64_t length = 0;
    for (uint64_t i = 0; i < tensor_count(&out); i++) {
        if (c.work == WORK_COMPACT && get(second, i))
            set(out, length++, get(x, i));
        if (c.work == WORK_RUNS && (i % case_count(&c) == 0 || value(x, i - 1) != value(x, i)))
            set(out, length++, i);
    }
    assert_passes(name);
    return length;
}

static void a_selection_too_long_or_too_short_is_caught(void **state) {
    (void)state;
    const char *const names[] = {"compact:u32:300000:keep=50", "runs:u32:1001:run=4"};
    for (int i = 0; i < 2; i++) {
        uint64_t length = select_correctly(names[i]);
        set(out, length, 0);
        assert_caught("it has over");
        set(out, length - 1, UINT64_MAX);
        assert_caught("at element");
    }
}

static uint64_t right_element(uint64_t i) {
    uint64_t below = 0;
    switch (c.work) {
    case WORK_ADD:
        return encode(VKM_F32, value(x, i) + value(second, i));
    case WORK_LT:
        return value(x, i) < 0.5;
    case WORK_GATHER:
        return get(x, get(second, i));
    default:
        while (below < tensor_count(&x) && get(x, below) < get(second, i))
            below++;
        return below;
    }
}

static void one_wrong_bit_in_a_later_chunk_is_caught(void **state) {
    (void)state;
    const char *const names[] = {"add:f32:300000", "lt:f32:300000", "gather:f16:300000:table=999",
                                 "searchsorted:u32:300000:table=7"};
    for (size_t n = 0; n < COUNT(names); n++) {
        prepare(names[n]);
        for (uint64_t i = 0; i < case_count(&c); i++)
            set(out, i, right_element(i));
        assert_passes(names[n]);
        set(out, 299998, get(out, 299998) ^ 1);
        assert_caught("at element 299998");
    }
}

/* The closed forms for a periodic input accept what the model's reference does. */
static void a_scan_that_drops_a_term_is_caught(void **state) {
    (void)state;
    const char *const names[] = {"scan:f32:5000:offset=4", "scan:i8:5000"};
    for (size_t n = 0; n < COUNT(names); n++) {
        prepare(names[n]);
        real sum = 0;
        for (uint64_t i = 0; i < case_count(&c); i++) {
            sum += value(x, i);
            store(out.dtype, elements(out), i, sum);
        }
        assert_passes(names[n]);
        struct op op = case_op(&c);
        struct outcome outcome = {{array_source(x.dtype, elements(x))}, .outputs = {elements(out)}};
        struct error error;
        assert_true(reference_check(&op, &outcome, &error));
        set(out, 4999, get(out, 4998));
        assert_caught("at element 4999");
        assert_false(reference_check(&op, &outcome, &error));
    }
}

static void a_wrong_copy_is_caught(void **state) {
    (void)state;
    prepare("copy:bf16:3x5000:offset=6");
    memcpy(elements(out), elements(x), tensor_bytes(&x));
    assert_passes("copy");
    set(out, 14999, get(out, 14999) ^ 1);
    assert_caught("at element 14999");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_and_kind_passes),
        cmocka_unit_test(disorder_is_caught_between_chunks),
        cmocka_unit_test(ordered_keys_that_are_not_the_input_are_caught),
        cmocka_unit_test(an_unstable_sort_is_caught),
        cmocka_unit_test(a_payload_of_another_key_or_line_is_caught),
        cmocka_unit_test(a_topk_that_misses_the_greatest_is_caught),
        cmocka_unit_test(a_wrong_count_is_caught),
        cmocka_unit_test(a_sort_across_segments_is_caught),
        cmocka_unit_test(the_power_law_has_empty_tiny_and_huge_segments),
        cmocka_unit_test(a_selection_too_long_or_too_short_is_caught),
        cmocka_unit_test(one_wrong_bit_in_a_later_chunk_is_caught),
        cmocka_unit_test(a_scan_that_drops_a_term_is_caught),
        cmocka_unit_test(a_wrong_copy_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, free_buffers);
}

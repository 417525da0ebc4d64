/* The benchmark passes right sorts and selections, and catches wrong ones. Its buffers are plain
 * memory here. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "check_keys.h"
#include "chunks.h"
#include "elements.h"
#include "key_data.h"
#include "names.h"
#include "selection.h"

struct vkm_buffer {
    unsigned char *bytes;
};

vkm_status vkm_buffer_read(vkm_buffer *buffer, uint64_t offset, void *data, uint64_t size) {
    memcpy(data, buffer->bytes + offset, size);
    return VKM_OK;
}

vkm_status vkm_buffer_write(vkm_buffer *buffer, uint64_t offset, const void *data, uint64_t size) {
    memcpy(buffer->bytes + offset, data, size);
    return VKM_OK;
}

const char *vkm_last_error(void) {
    return "";
}

static struct bench_case c;
static struct regions regions;
static struct segments segments;
static vkm_buffer input, output, offsets;

static uint64_t get(vkm_buffer buffer, struct region region, uint64_t index) {
    return element_get(buffer.bytes + region.offset, dtype_size(region.dtype), index);
}

static void set(struct region region, uint64_t index, uint64_t bits) {
    element_set(output.bytes + region.offset, dtype_size(region.dtype), index, bits);
}

static long double key_value(uint64_t index) {
    union {
        uint64_t bits;
        float f32;
        double f64;
    } key = {get(input, regions.x, index)};
    unsigned unused = 64 - 8 * dtype_size(c.dtype);
    if (dtype_is_signed_integer(c.dtype))
        return (int64_t)(key.bits << unused) >> unused;
    if (!dtype_is_float(c.dtype))
        return key.bits;
    if (dtype_size(c.dtype) == 2)
        return (c.dtype == VKM_F16 ? half_to_double : bfloat_to_double)((uint16_t)key.bits);
    return c.dtype == VKM_F32 ? key.f32 : key.f64;
}

static int stable_order(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    long double difference = key_value(left) - key_value(right);
    if (difference == 0)
        return (left > right) - (left < right);
    return (difference < 0) == (c.work == WORK_TOPK) ? 1 : -1;
}

/* Gives the output's element `to` the input's element `from`. */
static void move(uint64_t to, uint64_t from) {
    set(regions.out, to, get(input, regions.x, from));
    if (c.work == WORK_PAIRS)
        set(regions.payload, to, get(input, regions.values, from));
    else if (c.work != WORK_SORT)
        set(regions.payload, to, from / case_stride(&c) % case_length(&c));
}

/* Leaves out the first `skipped` keys of each line. */
static void sort_lines(uint64_t skipped) {
    uint64_t length = case_length(&c), kept = case_out_length(&c), stride = case_stride(&c);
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

/* Sorts in the segments that were uploaded. */
static void sort_segments(void) {
    uint64_t *order = test_malloc(regions.x.count * sizeof *order);
    for (uint64_t i = 0; i < regions.x.count; i++)
        order[i] = i;
    for (uint64_t i = 0; i + 1 < regions.segments.count; i++) {
        uint64_t start = get(offsets, regions.segments, i);
        qsort(order + start, get(offsets, regions.segments, i + 1) - start, sizeof *order,
              stable_order);
    }
    for (uint64_t i = 0; i < regions.x.count; i++)
        move(i, order[i]);
    test_free(order);
}

static int free_buffers(void **state) {
    (void)state;
    free(input.bytes);
    free(output.bytes);
    free(offsets.bytes);
    free(segments.offsets);
    segments = (struct segments){0};
    return 0;
}

static bool passes(struct error *error) {
    if (case_is_selection(&c))
        return selection_check(&c, &output, error);
    return check_keys(&c, case_has_segments(&c) ? &segments : NULL, &output, error);
}

static void prepare(const char *name) {
    struct error error;
    assert_true(case_parse(name, &c, &error));
    regions = case_regions(&c);
    free_buffers(NULL);
    input.bytes = calloc(1, case_in_extent(&c));
    output.bytes = calloc(1, case_out_extent(&c));
    offsets.bytes = calloc(1, case_segments_extent(&c) + 1);
    assert_true((case_is_selection(&c) ? selection_fill : key_data_fill)(&c, &input, &error));
    assert_true(!case_has_segments(&c) || segments_fill(&segments, &c, &offsets, &error));
}

static void run_rightly(const char *name) {
    struct error error;
    prepare(name);
    if (case_has_segments(&c))
        sort_segments();
    else if (c.work != WORK_HISTOGRAM)
        sort_lines(0);
    for (uint64_t i = 0; c.work == WORK_HISTOGRAM && i < regions.x.count; i++) {
        uint64_t bin = get(input, regions.x, i) % HISTOGRAM_BINS;
        set(regions.out, bin, get(output, regions.out, bin) + 1);
    }
    if (!passes(&error))
        fail_msg("%s: %s", name, error.message);
}

static void assert_caught(const char *cause) {
    struct error error;
    assert_false(passes(&error));
    if (!strstr(error.message, cause))
        fail_msg("%s", error.message);
}

static void swap(struct region region, uint64_t a, uint64_t b) {
    uint64_t bits = get(output, region, a);
    set(region, a, get(output, region, b));
    set(region, b, bits);
}

static void every_type_and_kind_passes(void **state) {
    (void)state;
    for (int dtype = 0; dtype_names[dtype]; dtype++) {
        for (int kind = 0; key_kind_names[kind]; kind++) {
            char name[CASE_NAME_SIZE];
            snprintf(name, sizeof name, "argsort:%s:2x500x3:axis=1:keys=%s:offset=8",
                     dtype_names[dtype], key_kind_names[kind]);
            run_rightly(name);
            for (uint64_t i = 0; i < regions.x.count; i++) {
                assert_true(key_value(i) * 0 == 0);
                assert_true(kind != KEYS_SORTED || i == 0 || key_value(i - 1) <= key_value(i));
            }
        }
    }
}

static void disorder_is_caught_between_chunks(void **state) {
    (void)state;
    run_rightly("sort:u32:3x100000");
    swap(regions.out, CHUNK_ELEMENTS - 1, CHUNK_ELEMENTS);
    assert_caught("the keys are out of order");
    run_rightly("sort:f32:2x300000:axis=0");
    swap(regions.out, 299999, 599999);
    assert_caught("the keys are out of order");
}

static void ordered_keys_that_are_not_the_input_are_caught(void **state) {
    (void)state;
    run_rightly("sort:u64:1000");
    set(regions.out, 500, get(output, regions.out, 499));
    assert_caught("not the input's");
    run_rightly("sort:u32:2x1");
    swap(regions.out, 0, 1);
    assert_caught("not the input's");
}

static void an_unstable_sort_is_caught(void **state) {
    (void)state;
    run_rightly("pairs:u32:1000:keys=few");
    swap(regions.payload, 0, 1);
    assert_caught("equal keys are out of order");
}

static void a_payload_of_another_key_or_line_is_caught(void **state) {
    (void)state;
    run_rightly("argsort:f32:1000");
    swap(regions.payload, 10, 11);
    assert_caught("does not go with its key");
    run_rightly("pairs:u8:100x2:axis=0:keys=equal");
    swap(regions.payload, 10, 11);
    assert_caught("does not go with its key");
}

static void a_topk_that_misses_the_greatest_is_caught(void **state) {
    (void)state;
    run_rightly("topk:f16:3x1000x2:axis=1:k=5");
    sort_lines(1);
    assert_caught("is missing");
}

static void a_wrong_count_is_caught(void **state) {
    (void)state;
    run_rightly("histogram:u16:300000");
    set(regions.out, 255, 0);
    assert_caught("element 255");
}

static void a_sort_across_segments_is_caught(void **state) {
    (void)state;
    run_rightly("sort:u32:300000:segments=power-law");
    sort_lines(0);
    assert_caught("not the input's");
    run_rightly("pairs:u32:1000:segments=huge:i64:keys=few");
    sort_lines(0);
    assert_caught("does not go with its key");
}

static void the_power_law_has_empty_tiny_and_huge_segments(void **state) {
    (void)state;
    prepare("sort:u8:2^20:segments=power-law");
    uint64_t empty = 0, in_tiny = 0, in_huge = 0;
    for (uint64_t i = 0; i < segments.count; i++) {
        uint64_t length = segments_length(&segments, i);
        empty += length == 0;
        in_tiny += length < 16 ? length : 0;
        in_huge += length >= regions.x.count / 256 ? length : 0;
    }
    assert_true(empty > 0 && in_tiny > regions.x.count / 10 && in_huge > regions.x.count / 10);
    assert_int_equal(segments.offsets[segments.count], regions.x.count);
}

/* compact or runs. Gives the result's length. */
static uint64_t select_rightly(const char *name) {
    prepare(name);
    memset(output.bytes, 0xff, case_out_extent(&c));
    uint64_t length = 0;
    for (uint64_t i = 0; i < regions.out.count; i++) {
        if (c.work == WORK_COMPACT && get(input, regions.values, i))
            set(regions.out, length++, get(input, regions.x, i));
        if (c.work == WORK_RUNS && (i % regions.x.count == 0 || key_value(i - 1) != key_value(i)))
            set(regions.out, length++, i);
    }
    struct error error;
    assert_true(passes(&error));
    return length;
}

static void a_selection_too_long_or_too_short_is_caught(void **state) {
    (void)state;
    const char *const names[] = {"compact:u32:300000:keep=50", "runs:u32:1001:run=4"};
    for (int i = 0; i < 2; i++) {
        uint64_t length = select_rightly(names[i]);
        set(regions.out, length, 0);
        assert_caught("it has over");
        set(regions.out, length - 1, UINT64_MAX);
        assert_caught("at element");
    }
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
    };
    return cmocka_run_group_tests(tests, NULL, free_buffers);
}

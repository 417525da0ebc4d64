#include "check.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "data.h"
#include "elements.h"
#include "regions.h"

#define WINDOWS 24
#define WINDOW_ELEMENTS 4096
/* The CPU finds a maximum by looking, so long lines get narrower windows. */
#define MAX_READS_PER_WINDOW (1 << 18)
/* Exponentials are summed in fixed point with this many steps to 1. */
#define EXP_SCALE 0x1p26
/* Of a softmax, and of the size that a random sum of that length has. For long sums this is far
 * stricter than the documented bound, which would pass a kernel that drops a whole tile. */
#define TOLERANCE 1e-4

/* Steps of one stride visit each place of the repeating block once before they return. With the
 * running sum along that walk, the sum of any part of any line takes a subtraction. */
static struct {
    uint64_t step, total;
    struct {
        uint64_t rank, sum_before;
    } places[PERIOD];
} walk;

/* The case's geometry, and the state that one window's elements share. */
struct checker {
    const struct bench_case *c;
    const struct segments *segments;
    struct region out;
    uint64_t first, length, stride; /* in elements of the input buffer */
    uint64_t digits, digits_sum;    /* sort-offset: the sum of the columns before `digits` */
};

/* The line that an element of the output belongs to, and its place in that. */
struct line {
    uint64_t start, length, along;
};

/* Integers are compared as `bits`, floats as `value`. */
struct answer {
    uint64_t bits;
    double value, tolerance;
};

static double exponential(vkm_dtype dtype, uint64_t index) {
    return exp((double)data_level(dtype, index) * data_unit(dtype)) * EXP_SCALE;
}

static void prepare_walk(const struct checker *k) {
    vkm_dtype dtype = k->c->dtype;
    walk.step = k->stride % PERIOD;
    walk.total = 0;
    for (uint64_t rank = 0, place = 0; rank < PERIOD; rank++) {
        walk.places[place].rank = rank;
        walk.places[place].sum_before = walk.total;
        walk.total += k->c->work == WORK_SOFTMAX ? (uint64_t)llround(exponential(dtype, place))
                                                 : (uint64_t)data_level(dtype, place);
        place = (place + walk.step) % PERIOD;
    }
}

/* The sum of `count` terms of a line, from the tensor's element `start` on. */
static uint64_t line_sum(const struct checker *k, uint64_t start, uint64_t count) {
    uint64_t from = (k->first + start) % PERIOD, to = (from + count * walk.step) % PERIOD;
    uint64_t laps = (walk.places[from].rank + count) / PERIOD;
    return laps * walk.total + walk.places[to].sum_before - walk.places[from].sum_before;
}

struct maximum {
    uint64_t index;
    int64_t level;
};

static struct maximum line_maximum(const struct checker *k, struct line line) {
    uint64_t start = line.start;
    uint64_t peak = data_peak_index(k->c);
    int64_t peak_level = data_peak_level(k->c->dtype);
    if (peak >= start && (peak - start) % k->stride == 0 &&
        (peak - start) / k->stride < line.length)
        return (struct maximum){(peak - start) / k->stride, peak_level};
    struct maximum best = {UINT64_MAX, INT64_MIN};
    for (uint64_t i = 0; i < smaller(line.length, PERIOD) && best.level < peak_level - 1; i++) {
        int64_t level = data_level(k->c->dtype, k->first + start + i * k->stride);
        if (level > best.level)
            best = (struct maximum){i, level};
    }
    return best;
}

static uint64_t sum_of_lower_digits(struct checker *k, uint64_t digit) {
    if (digit < k->digits)
        k->digits = k->digits_sum = 0;
    for (; k->digits < digit; k->digits++)
        k->digits_sum += line_sum(k, k->digits, k->length);
    return k->digits_sum;
}

static struct answer sum_answer(const struct checker *k, uint64_t levels, uint64_t terms) {
    double value = (double)(int64_t)levels * data_unit(k->c->dtype);
    return (struct answer){levels, value, TOLERANCE * (fabs(value) + 2 * sqrt((double)terms))};
}

static struct answer exact_answer(const struct checker *k, int64_t level) {
    return (struct answer){(uint64_t)level, (double)level * data_unit(k->c->dtype), 0};
}

static struct line find_line(const struct checker *k, uint64_t index) {
    if (k->segments) {
        uint64_t segment = case_reduces(k->c) ? index : segments_find(k->segments, index);
        uint64_t start = k->segments->offsets[segment];
        return (struct line){start, segments_length(k->segments, segment),
                             case_reduces(k->c) ? 0 : index - start};
    }
    uint64_t out_length = case_reduces(k->c) ? 1 : k->length, row = index / k->stride;
    return (struct line){row / out_length * k->length * k->stride + index % k->stride, k->length,
                         row % out_length};
}

static struct answer expect(struct checker *k, uint64_t index) {
    struct line line = find_line(k, index);
    uint64_t inner = index % k->stride, start = line.start, along = line.along;
    switch (k->c->work) {
    case WORK_COPY:
        return exact_answer(k, data_level(k->c->dtype, k->first + index));
    case WORK_SCAN:
        return sum_answer(k, line_sum(k, start, along + 1), along + 1);
    case WORK_SUM:
        return sum_answer(k, line_sum(k, start, line.length), line.length);
    case WORK_SORT_OFFSET:
        return sum_answer(k, sum_of_lower_digits(k, inner) + line_sum(k, start, along),
                          inner * k->length + along);
    case WORK_MAX:
        return exact_answer(k, line_maximum(k, line).level);
    case WORK_ARGMAX:
        return (struct answer){.bits = line_maximum(k, line).index};
    default:
        break;
    }
    double share =
        exponential(k->c->dtype, k->first + index) / (double)line_sum(k, start, line.length);
    return (struct answer){.value = share, .tolerance = TOLERANCE * share};
}

static bool compare(vkm_dtype dtype, const void *element, struct answer want, struct error *error) {
    union {
        uint64_t bits;
        float f32;
        double f64;
    } got = {0};
    memcpy(&got, element, dtype_size(dtype));
    if (!dtype_is_float(dtype)) {
        uint64_t bits = want.bits & UINT64_MAX >> (64 - 8 * dtype_size(dtype));
        return got.bits == bits ||
               FAIL(error, VKM_FAILED, "%" PRIu64 " in place of %" PRIu64, got.bits, bits);
    }
    double value = dtype == VKM_F32 ? got.f32 : got.f64;
    double low = want.value - want.tolerance, high = want.value + want.tolerance;
    if (dtype_size(dtype) == 2) {
        double (*widen)(uint16_t) = dtype == VKM_F16 ? half_to_double : bfloat_to_double;
        uint16_t (*narrow)(double) = dtype == VKM_F16 ? half_from_double : bfloat_from_double;
        value = widen((uint16_t)got.bits);
        low = widen(narrow(low));
        high = widen(narrow(high));
    }
    return (value >= low && value <= high) ||
           FAIL(error, VKM_FAILED, "%.9g in place of %.9g", value, want.value);
}

static bool check_window(struct checker *k, vkm_buffer *output, uint64_t start, uint64_t width,
                         struct error *error) {
    unsigned char bytes[WINDOW_ELEMENTS * sizeof(uint64_t)];
    vkm_dtype dtype = k->out.dtype;
    uint64_t size = dtype_size(dtype);
    if (!region_read(output, k->out, start, width, bytes, error))
        return false;
    for (uint64_t i = 0; i < width; i++) {
        if (!compare(dtype, bytes + i * size, expect(k, start + i), error)) {
            error_prefix(error, "wrong result at element %" PRIu64, start + i);
            return false;
        }
    }
    return true;
}

/* Few of a reduction's results are of long segments, so random windows would miss them. */
static uint64_t end_of_longest(const struct checker *k) {
    uint64_t next = segments_longest(k->segments) + 1;
    return case_reduces(k->c) ? next : k->segments->offsets[next];
}

bool check_output(const struct bench_case *c, const struct segments *segments, vkm_buffer *output,
                  struct error *error) {
    struct checker k = {.c = c,
                        .segments = segments,
                        .out = case_regions(c).out,
                        .first = c->offset / dtype_size(c->dtype),
                        .length = case_length(c),
                        .stride = case_stride(c)};
    if (k.stride % PERIOD == 0)
        return FAIL(error, VKM_BAD_ARGUMENT, "the stride is a multiple of the data's period, %d",
                    PERIOD);
    uint64_t count = k.out.count, width = smaller(count, WINDOW_ELEMENTS);
    if (c->work == WORK_MAX || c->work == WORK_ARGMAX)
        width = smaller(width, 1 + MAX_READS_PER_WINDOW / (case_count(c) / count));
    else if (c->work != WORK_COPY)
        prepare_walk(&k);
    uint64_t last = count - width;
    for (uint64_t i = 0; i < WINDOWS - 1 && last > 0; i++)
        if (!check_window(&k, output, i == 0 ? 0 : scramble(i) % last, width, error))
            return false;
    if (segments &&
        !check_window(&k, output, larger(end_of_longest(&k), width) - width, width, error))
        return false;
    return check_window(&k, output, last, width, error);
}

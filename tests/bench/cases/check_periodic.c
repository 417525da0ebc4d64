#include "tests/bench/cases/check_periodic.h"

#include <inttypes.h>

#include "tests/bench/cases/periodic.h"
#include "tests/model/large/chunks.h"
#include "tests/model/reference.h"

#define WINDOWS 24
#define WINDOW_ELEMENTS 4096
/* The CPU finds a maximum by looking, so long lines get narrower windows. */
#define MAX_READS_PER_WINDOW (1 << 18)
/* Exponentials are summed in fixed point with this many steps to 1. */
#define EXP_SCALE 0x1p26
/* The error allowed, relative to a softmax's result or to the size that a random sum of that length
 * has. For long sums this is far stricter than the documented bound, which would pass a kernel that
 * drops a whole tile. */
#define TOLERANCE 1e-4

/* Steps of one stride visit each place of the repeating block once before they return. With the
 * running sum along that walk, the sum of any part of any line takes one subtraction. */
static struct {
    uint64_t step, total;
    struct {
        uint64_t rank, sum_before;
    } places[PERIOD];
} walk;

struct checker {
    const struct bench_case *c;
    const struct case_inputs *inputs;
    const vkm_tensor *out;
    uint64_t first;              /* the index of x's first element in the input buffer */
    uint64_t length, stride;     /* of a line of x */
    uint64_t digits, digits_sum; /* sort-offset: the sum of the first `digits` columns */
};

/* The line of x that an element of the output belongs to, and the element's position along it. */
struct line {
    uint64_t start, length, along;
};

/* An integer output must have `bits`, and a float one must be within `slack` of `value`. */
struct answer {
    uint64_t bits;
    double value, slack;
};

static double exponential(vkm_dtype dtype, uint64_t index) {
    return exp((double)periodic_level(dtype, index) * periodic_unit(dtype)) * EXP_SCALE;
}

static void prepare_walk(const struct checker *checker) {
    vkm_dtype dtype = checker->c->dtype;
    walk.step = checker->stride % PERIOD;
    walk.total = 0;
    for (uint64_t rank = 0, place = 0; rank < PERIOD; rank++) {
        walk.places[place].rank = rank;
        walk.places[place].sum_before = walk.total;
        walk.total += checker->c->work == WORK_SOFTMAX
                          ? (uint64_t)llround(exponential(dtype, place))
                          : (uint64_t)periodic_level(dtype, place);
        place = (place + walk.step) % PERIOD;
    }
}

/* Returns the sum of `count` terms of a line, from x's element `start` on. */
static uint64_t line_sum(const struct checker *checker, uint64_t start, uint64_t count) {
    uint64_t from = (checker->first + start) % PERIOD, to = (from + count * walk.step) % PERIOD;
    uint64_t laps = (walk.places[from].rank + count) / PERIOD;
    return laps * walk.total + walk.places[to].sum_before - walk.places[from].sum_before;
}

struct maximum {
    uint64_t index;
    int64_t level;
};

static struct maximum line_maximum(const struct checker *checker, struct line line) {
    vkm_dtype dtype = checker->c->dtype;
    uint64_t start = line.start, stride = checker->stride, peak = periodic_peak_index(checker->c);
    int64_t peak_level = periodic_peak_level(dtype);
    if (peak >= start && (peak - start) % stride == 0 && (peak - start) / stride < line.length)
        return (struct maximum){(peak - start) / stride, peak_level};
    struct maximum best = {UINT64_MAX, INT64_MIN};
    for (uint64_t i = 0; i < smaller(line.length, PERIOD) && best.level < peak_level - 1; i++) {
        int64_t level = periodic_level(dtype, checker->first + start + i * stride);
        if (level > best.level)
            best = (struct maximum){i, level};
    }
    return best;
}

static uint64_t sum_of_lower_digits(struct checker *checker, uint64_t digit) {
    if (digit < checker->digits)
        checker->digits = checker->digits_sum = 0;
    for (; checker->digits < digit; checker->digits++)
        checker->digits_sum += line_sum(checker, checker->digits, checker->length);
    return checker->digits_sum;
}

static struct answer exact_answer(const struct checker *checker, int64_t level) {
    return (struct answer){(uint64_t)level, (double)level * periodic_unit(checker->c->dtype), 0};
}

static struct answer sum_answer(const struct checker *checker, uint64_t levels, uint64_t terms) {
    struct answer answer = exact_answer(checker, (int64_t)levels);
    answer.slack = TOLERANCE * (fabs(answer.value) + 2 * sqrt((double)terms));
    return answer;
}

static struct line find_line(const struct checker *checker, uint64_t index) {
    const struct case_inputs *inputs = checker->inputs;
    bool reduces = case_reduces(checker->c);
    if (inputs->offsets) {
        uint64_t segment =
            reduces ? index
                    : segment_holding(&inputs->sources[INPUT_SEGMENTS], inputs->segments, index);
        uint64_t start = inputs->offsets[segment];
        return (struct line){start, inputs->offsets[segment + 1] - start,
                             reduces ? 0 : index - start};
    }
    uint64_t length = checker->length, stride = checker->stride;
    uint64_t out_length = reduces ? 1 : length, row = index / stride;
    return (struct line){row / out_length * length * stride + index % stride, length,
                         row % out_length};
}

static struct answer find_answer(struct checker *checker, uint64_t index) {
    struct line line = find_line(checker, index);
    uint64_t inner = index % checker->stride, start = line.start, along = line.along;
    switch (checker->c->work) {
    case WORK_SCAN:
        return sum_answer(checker, line_sum(checker, start, along + 1), along + 1);
    case WORK_SUM:
        return sum_answer(checker, line_sum(checker, start, line.length), line.length);
    case WORK_SORT_OFFSET:
        return sum_answer(checker,
                          sum_of_lower_digits(checker, inner) + line_sum(checker, start, along),
                          inner * checker->length + along);
    case WORK_MAX:
        return exact_answer(checker, line_maximum(checker, line).level);
    case WORK_ARGMAX:
        return (struct answer){.bits = line_maximum(checker, line).index};
    default:
        break;
    }
    double share = exponential(checker->c->dtype, checker->first + index) /
                   (double)line_sum(checker, start, line.length);
    return (struct answer){.value = share, .slack = TOLERANCE * share};
}

static bool check_window(struct checker *checker, uint64_t start, uint64_t width,
                         struct error *error) {
    uint64_t elements[WINDOW_ELEMENTS];
    if (!tensor_read(checker->out, start, width, elements, error))
        return false;
    if (checker->c->work == WORK_COPY) {
        struct op op = case_op(checker->c);
        struct outcome outcome = {{checker->inputs->sources[INPUT_X]}, .outputs = {elements}};
        return reference_check_window(&op, &outcome, start, width, error);
    }
    vkm_dtype type = checker->out->dtype;
    for (uint64_t i = 0; i < width; i++) {
        struct answer answer = find_answer(checker, start + i);
        real got = load(type, elements, i);
        real want = is_float(type) ? answer.value : wrap(type, answer.bits);
        if (is_float(type) ? !is_within(got, type, VKM_F64, want, answer.slack) : got != want)
            return FAIL(error, VKM_FAILED,
                        "wrong result at element %" PRIu64 ": %.20Lg in place of %.20Lg", start + i,
                        got, want);
    }
    return true;
}

/* Returns where the longest segment's results end. Few of a reduction's results are of long
 * segments, so random windows would miss them. */
static uint64_t end_of_longest_segment(const struct checker *checker) {
    const uint32_t *offsets = checker->inputs->offsets;
    uint64_t longest = 0;
    for (uint64_t i = 1; i < checker->inputs->segments; i++)
        if (offsets[i + 1] - offsets[i] > offsets[longest + 1] - offsets[longest])
            longest = i;
    return case_reduces(checker->c) ? longest + 1 : offsets[longest + 1];
}

bool check_periodic(const struct case_inputs *inputs, const vkm_tensor *out, struct error *error) {
    const struct bench_case *c = inputs->c;
    struct checker checker = {.c = c,
                              .inputs = inputs,
                              .out = out,
                              .first = c->offset / type_size(c->dtype),
                              .length = case_lines(c).length,
                              .stride = case_lines(c).inner};
    if (checker.stride % PERIOD == 0)
        return FAIL(error, VKM_BAD_ARGUMENT, "the stride is a multiple of the data's period, %d",
                    PERIOD);
    uint64_t count = tensor_count(out), width = smaller(count, WINDOW_ELEMENTS);
    if (c->work == WORK_MAX || c->work == WORK_ARGMAX)
        width = smaller(width, 1 + MAX_READS_PER_WINDOW / (case_count(c) / count));
    else if (c->work != WORK_COPY)
        prepare_walk(&checker);
    uint64_t last = count - width;
    for (uint64_t i = 0; i < WINDOWS - 1 && last > 0; i++)
        if (!check_window(&checker, i == 0 ? 0 : scramble(i) % last, width, error))
            return false;
    if (inputs->offsets &&
        !check_window(&checker, larger(end_of_longest_segment(&checker), width) - width, width,
                      error))
        return false;
    return check_window(&checker, last, width, error);
}

#include "tests/bench/runner/suite.h"

#include <regex.h>

#include "tests/bench/cases/names.h"
#include "tests/bench/runner/random_cases.h"

/* This copy measures the memory's bandwidth. It is so large that neither the cache nor the launch
 * shows in its speed. */
#define COPY_LIMIT "copy:u32:2^28"

#define RANDOM_TARGET 0.4

/* Each shape of the grid is timed under three operations, with one target, as a share of the
 * limit, for softmax and another for the others. */
// clang-format off
#define GRID(shape, softmax, others) \
    {"softmax:f32:" shape, {.peer = 1, .limit = (softmax)}}, \
    {"sum:f32:" shape, {.peer = 1, .limit = (others)}}, \
    {"scan:f32:" shape, {.peer = 1, .limit = (others)}}
#define SEGMENTED(pattern) \
    {"scan:f32:2^26:segments=" pattern, {.limit = 0.5}}, \
    {"sum:f32:2^26:segments=" pattern, {.limit = 0.5}}, \
    {"argmax:f32:2^26:segments=" pattern, {.peer = 0}}, \
    {"softmax:f32:2^26:segments=" pattern, {.peer = 0}}
// clang-format on
/* The target of a softmax along a last axis of up to 32,768. */
#define ON_CHIP 0.85

static const struct {
    const char *name;
    struct targets targets;
} standard[] = {
    {"scan:u32:2^28", {.peer = 1.08}},
    {"scan:f32:2^28", {.peer = 1.05}},
    {"sum:f32:2^28", {.peer = 1}},
    {"argmax:f32:2^28", {.peer = 1}},
    {"scan:u32:2^24", {.peer = 1}},
    {"scan:u32:2^20", {.peer = 1}},
    {"scan:f32:2^24", {.peer = 1}},
    {"scan:f32:2^20", {.peer = 1}},
    {"sum:f32:2^24", {.peer = 1}},
    {"sum:f32:2^20", {.peer = 1}},
    {"sort-offset:u32:65536x256", {.peer = 0.5}},
    {"pairs:u32:2^28", {.peer = 0.85}},
    {"sort:u32:2^28", {.peer = 0.85}},
    {"histogram:u32:2^28", {.peer = 0}},
    {"sort:u32:2^28:keys=equal", {.uniform = 0.8}},
    {"sort:u32:2^28:keys=few", {.uniform = 0.8}},
    {"sort:u32:2^28:keys=low-entropy", {.uniform = 0.8}},
    {"sort:u32:2^28:keys=zipf", {.uniform = 0.8}},
    {"sort:u32:2^28:keys=sorted", {.uniform = 0.8}},
    {"sort:u32:2^24", {.peer = 0.8}},
    {"sort:u32:2^20", {.peer = 0.8}},
    {"sort:u64:2^27", {.peer = 0.8}},
    {"argsort:f32:64x131072", {.peer = 1.5}},
    {"topk:f32:64x131072:k=50", {.peer = 1.5}},
    {"topk:f32:64x131072:k=50:keys=normal", {.peer = 1.5}},
    GRID("2^24x3:axis=1", ON_CHIP, 0.6),
    GRID("2^21x32:axis=1", ON_CHIP, 0.6),
    GRID("65536x1024:axis=1", ON_CHIP, 0.6),
    GRID("16384x4096:axis=1", ON_CHIP, 0.6),
    GRID("2048x32768:axis=1", ON_CHIP, 0.6),
    GRID("512x131072:axis=1", 0.6, 0.6),
    GRID("8x131072:axis=1", 0, 0),
    GRID("1x2^26:axis=1", 0.6, 0.6),
    GRID("8192x8192:axis=0", 0.6, 0.6),
    GRID("64x21x65536:axis=1", 0.6, 0.6),
    GRID("2^22x16:axis=0", 0.6, 0.6),
    {"softmax:f16:2^24x3", {.limit = ON_CHIP}},
    {"softmax:f16:2^21x32", {.limit = ON_CHIP}},
    {"softmax:f16:65536x1024", {.limit = ON_CHIP}},
    {"softmax:f16:16384x4096", {.limit = ON_CHIP}},
    {"softmax:f16:2048x32768", {.limit = ON_CHIP}},
    SEGMENTED("4"),
    SEGMENTED("huge"),
    SEGMENTED("power-law"),
    /* 64-bit accumulators are the first to suffer when a compiler keeps values in memory. */
    {"sum:f64:2^25:segments=50", {.peer = 0}},
    {"scan:f64:2^25:segments=50", {.peer = 0}},
    {"argmax:f64:2^24", {.peer = 0}},
    {"pairs:u32:2^26:segments=4", {.peer = 0}},
    {"pairs:u32:2^26:segments=huge", {.peer = 0}},
    {"pairs:u32:2^26:segments=power-law", {.peer = 0}},
    {"sort:u32:2^26:segments=4", {.peer = 1}},
    {"sort:u32:2^26:segments=huge", {.peer = 1}},
    {"sort:u32:2^26:segments=power-law", {.peer = 1}},
    {"sort:u32:2^26:segments=100", {.peer = 0}},
    {"sort:u32:2^26:segments=3000", {.peer = 0}},
    {"compact:u32:2^26:keep=50", {.peer = 0.7}},
    {"compact:u32:2^26:keep=1", {.peer = 0.7}},
    {"compact:u32:2^26:keep=99", {.peer = 0.7}},
    {"runs:u32:2^26:run=4", {.peer = 0}},
    {"runs:u32:2^26:run=100", {.peer = 0}},
    {"add:f32:2^26", {.peer = 0}},
    {"lt:f32:2^26", {.peer = 0}},
    {"gather:u32:2^26", {.peer = 0}},
    {"gather:u32:2^26:table=2^20", {.peer = 0}},
    {"searchsorted:u32:2^26", {.peer = 0}},
    {"searchsorted:u32:2^26:table=2^20", {.peer = 0}},
};

/* Halves the longest axis each time, so that a shape keeps its character. */
static void shrink(struct bench_case *c, uint64_t factor) {
    for (; factor > 1; factor /= 2) {
        c->table = (c->table + 1) / 2;
        uint32_t longest = 0;
        for (uint32_t i = 1; i < c->shape.ndim; i++)
            if (c->shape.dims[i] > c->shape.dims[longest])
                longest = i;
        c->shape.dims[longest] = (c->shape.dims[longest] + 1) / 2;
    }
    c->k = smaller(c->k, case_lines(c).length);
}

static bool add(struct suite *suite, struct bench_case c, struct error *error) {
    if (suite->count == SUITE_MAX_CASES)
        return FAIL(error, VKM_TOO_LARGE, "a run takes at most %d cases", SUITE_MAX_CASES);
    suite->cases[suite->count++] = c;
    return true;
}

/* Adds the case at the odd sizes just below and above, and at an offset that spoils wide loads. */
static bool add_neighbours(struct suite *suite, struct bench_case c, struct error *error) {
    c.neighbour = true;
    c.targets = (struct targets){0};
    struct bench_case below = c, above = c, moved = c;
    for (uint32_t i = 0; i < c.shape.ndim; i++) {
        if (c.shape.dims[i] % 2 == 0) {
            below.shape.dims[i]--;
            above.shape.dims[i]++;
        }
    }
    below.k = smaller(c.k, case_lines(&below).length);
    moved.offset += type_size(c.dtype) > 4 ? 8 : 4;
    return add(suite, below, error) && add(suite, above, error) && add(suite, moved, error);
}

static bool has_case(const struct suite *suite, const struct bench_case *c) {
    char wanted[CASE_NAME_SIZE], name[CASE_NAME_SIZE];
    case_name(c, wanted);
    for (size_t i = 0; i < suite->count; i++) {
        case_name(&suite->cases[i], name);
        if (!suite->cases[i].neighbour && strcmp(name, wanted) == 0)
            return true;
    }
    return false;
}

/* Adds what a case's speed is compared with: a copy of sort-offset's counts, or uniform keys. */
static bool add_comparison(struct suite *suite, struct bench_case c, struct error *error) {
    c.targets = (struct targets){0};
    if (c.work == WORK_SORT_OFFSET) {
        c.work = WORK_COPY;
        c.axis = ALL_AXES;
        return add(suite, c, error);
    }
    bool skewed = c.keys != KEYS_UNIFORM;
    c.keys = KEYS_UNIFORM;
    return !skewed || has_case(suite, &c) || add(suite, c, error);
}

struct selector {
    const struct selection *selection;
    regex_t filter;
    struct suite *suite;
};

static bool add_if_matching(struct selector *selector, struct bench_case c, struct error *error) {
    char name[CASE_NAME_SIZE];
    case_name(&c, name);
    if (regexec(&selector->filter, name, 0, NULL, 0) != 0)
        return true;
    shrink(&c, selector->selection->shrink);
    return (!selector->selection->limits || add_comparison(selector->suite, c, error)) &&
           add(selector->suite, c, error) &&
           (!selector->selection->neighbours || c.random ||
            add_neighbours(selector->suite, c, error));
}

static bool add_named(struct selector *selector, struct error *error) {
    bool given = !selector->selection->standard;
    size_t count = given ? selector->selection->name_count : COUNT(standard);
    for (size_t i = 0; i < count; i++) {
        struct bench_case c;
        if (!case_parse(given ? selector->selection->names[i] : standard[i].name, &c, error)) {
            error_prefix(error, "case %zu", i + 1);
            return false;
        }
        if (!given)
            c.targets = standard[i].targets;
        if (!add_if_matching(selector, c, error))
            return false;
    }
    return true;
}

/* The cases are added type by type, so that each type's input is made once. */
static bool add_random(struct selector *selector, struct error *error) {
    for (int dtype = 1; dtype <= TYPES; dtype++) {
        for (uint64_t i = 0; i < selector->selection->random_count; i++) {
            struct bench_case c = random_case(selector->selection->seed, i);
            c.targets.limit = RANDOM_TARGET;
            if (c.dtype == (vkm_dtype)dtype && !add_if_matching(selector, c, error))
                return false;
        }
    }
    return true;
}

bool suite_select(const struct selection *selection, struct suite *suite, struct error *error) {
    suite->count = 0;
    if (selection->limits) {
        if (!case_parse(COPY_LIMIT, &suite->cases[suite->count++], error))
            return false;
        shrink(&suite->cases[0], selection->shrink);
    }
    struct selector selector = {.selection = selection, .suite = suite};
    if (regcomp(&selector.filter, selection->filter ? selection->filter : "^",
                REG_EXTENDED | REG_NOSUB))
        return FAIL(error, VKM_BAD_ARGUMENT, "the filter is not a regular expression");
    size_t before = suite->count;
    bool ok = add_named(&selector, error) && add_random(&selector, error);
    regfree(&selector.filter);
    return ok &&
           (suite->count > before || FAIL(error, VKM_BAD_ARGUMENT, "no case matches the filter"));
}

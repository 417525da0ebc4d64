#include "suite.h"

#include <regex.h>

/* Large enough that neither the cache nor the launch shows in its speed. */
#define COPY_LIMIT "copy:u32:2^28"

/* Each shape of the grid is timed under three operations. */
// clang-format off
#define GRID(shape) {"softmax:f32:" shape, 0.9}, {"sum:f32:" shape, 0.9}, {"scan:f32:" shape, 0.9}
// clang-format on

static const struct {
    const char *spec;
    double first_bar;
} standard[] = {
    {"scan:u32:2^28", 1.0},
    {"scan:f32:2^28", 1.0},
    {"sum:f32:2^28", 0.95},
    {"argmax:f32:2^28", 0.95},
    {"scan:u32:2^24", 0},
    {"scan:u32:2^20", 0},
    {"scan:f32:2^24", 0},
    {"scan:f32:2^20", 0},
    {"sum:f32:2^24", 0},
    {"sum:f32:2^20", 0},
    {"sort-offset:u32:65536x256", 0.4},
    GRID("2^24x3:axis=1"),
    GRID("2^21x32:axis=1"),
    GRID("65536x1024:axis=1"),
    GRID("16384x4096:axis=1"),
    GRID("2048x32768:axis=1"),
    GRID("512x131072:axis=1"),
    GRID("8x131072:axis=1"),
    GRID("1x2^26:axis=1"),
    GRID("8192x8192:axis=0"),
    GRID("64x21x65536:axis=1"),
    GRID("2^22x16:axis=0"),
    {"softmax:f16:16384x4096:axis=1", 0},
};

/* Halves the longest axis each time, so that a shape keeps its character. */
static void shrink(struct bench_case *c, uint64_t factor) {
    for (; factor > 1; factor /= 2) {
        uint32_t longest = 0;
        for (uint32_t i = 1; i < c->ndim; i++)
            if (c->shape[i] > c->shape[longest])
                longest = i;
        c->shape[longest] = (c->shape[longest] + 1) / 2;
    }
}

static bool add(struct suite *suite, struct bench_case c, struct error *error) {
    if (suite->count == SUITE_MAX_CASES)
        return FAIL(error, VKM_TOO_LARGE, "a run takes at most %d cases", SUITE_MAX_CASES);
    suite->cases[suite->count++] = c;
    return true;
}

/* The odd sizes just below and just above, and an offset that spoils wide loads. */
static bool add_neighbours(struct suite *suite, struct bench_case c, struct error *error) {
    c.neighbour = true;
    c.first_bar = 0;
    struct bench_case below = c, above = c, moved = c;
    for (uint32_t i = 0; i < c.ndim; i++) {
        if (c.shape[i] % 2 == 0) {
            below.shape[i]--;
            above.shape[i]++;
        }
    }
    moved.offset += dtype_size(c.dtype) > 4 ? 8 : 4;
    return add(suite, below, error) && add(suite, above, error) && add(suite, moved, error);
}

static bool add_selected(const struct selection *selection, struct suite *suite,
                         struct bench_case c, struct error *error) {
    shrink(&c, selection->shrink);
    if (selection->limits && c.work == WORK_SORT_OFFSET) {
        struct bench_case copy = c;
        copy.work = WORK_COPY;
        copy.axis = ALL_AXES;
        copy.first_bar = 0;
        if (!add(suite, copy, error))
            return false;
    }
    return add(suite, c, error) && (!selection->neighbours || add_neighbours(suite, c, error));
}

static bool add_matching(const struct selection *selection, const regex_t *filter,
                         struct suite *suite, struct error *error) {
    bool given = selection->spec_count > 0;
    size_t count = given ? selection->spec_count : sizeof standard / sizeof *standard;
    size_t before = suite->count;
    for (size_t i = 0; i < count; i++) {
        struct bench_case c;
        if (!case_parse(given ? selection->specs[i] : standard[i].spec, &c, error)) {
            error_prefix(error, "case %zu", i + 1);
            return false;
        }
        c.first_bar = given ? 0 : standard[i].first_bar;
        char name[CASE_NAME_SIZE];
        case_name(&c, name);
        if (regexec(filter, name, 0, NULL, 0) == 0 && !add_selected(selection, suite, c, error))
            return false;
    }
    return suite->count > before || FAIL(error, VKM_BAD_ARGUMENT, "no case matches the filter");
}

bool suite_select(const struct selection *selection, struct suite *suite, struct error *error) {
    suite->count = 0;
    if (selection->limits) {
        if (!case_parse(COPY_LIMIT, &suite->cases[suite->count++], error))
            return false;
        shrink(&suite->cases[0], selection->shrink);
    }
    regex_t filter;
    if (regcomp(&filter, selection->filter ? selection->filter : "^", REG_EXTENDED | REG_NOSUB))
        return FAIL(error, VKM_BAD_ARGUMENT, "the filter is not a regular expression");
    bool ok = add_matching(selection, &filter, suite, error);
    regfree(&filter);
    return ok;
}

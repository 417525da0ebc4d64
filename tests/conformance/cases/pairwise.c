#include "tests/conformance/cases/pairwise.h"

#include <stdlib.h>
#include <string.h>

#include "tests/conformance/fixtures/fixture.h"

enum {
    CANDIDATES = 48, /* rows compared for each one taken; more would save few cases */
    ATTEMPTS = 2000, /* levels that fit in none of this many random rows do not go together */
};

/* In a row of fixed levels, this lets a factor take any level. */
#define FREE UINT32_MAX

/* Which levels, and which pairs of levels, a group's cases have had so far. */
struct covering {
    struct suite *suite;
    const struct design *design;
    struct spec base;
    bool seen[MAX_FACTORS][MAX_LEVELS];
    bool met[MAX_FACTORS][MAX_LEVELS][MAX_FACTORS][MAX_LEVELS];
};

/* Counts the pairs that the row would be the first to hold, and with `take` marks them. */
static unsigned new_pairs(struct covering *covering, const unsigned *row, bool take) {
    unsigned count = 0;
    for (unsigned a = 0; a < MAX_FACTORS; a++) {
        for (unsigned b = a + 1; b < MAX_FACTORS; b++) {
            bool *met = &covering->met[a][row[a]][b][row[b]];
            count += !*met;
            *met = *met || take;
        }
    }
    return count;
}

/* This is new_pairs() for single levels. */
static unsigned new_levels(struct covering *covering, const unsigned *row, bool take) {
    unsigned count = 0;
    for (unsigned f = 0; f < MAX_FACTORS; f++) {
        bool *seen = &covering->seen[f][row[f]];
        count += !*seen;
        *seen = *seen || take;
    }
    return count;
}

/* Adds the best of some random rows that agree with `fixed` wherever it is not FREE. */
static void add_row(struct covering *covering, const unsigned *fixed, unsigned candidates) {
    struct random *random = &covering->suite->random;
    unsigned row[MAX_FACTORS], best_row[MAX_FACTORS], found = 0, best_gain = 0;
    struct spec best = covering->base;
    for (unsigned attempt = 0; attempt < ATTEMPTS && found < candidates; attempt++) {
        for (unsigned f = 0; f < MAX_FACTORS; f++)
            row[f] = fixed[f] != FREE ? fixed[f]
                                      : (unsigned)random_below(random, covering->design->levels[f]);
        struct spec spec = covering->base;
        if (!covering->design->build(row, random, &spec))
            continue;
        unsigned gain = MAX_FACTORS * MAX_FACTORS * new_levels(covering, row, false) +
                        new_pairs(covering, row, false);
        if (found++ == 0 || gain > best_gain) {
            best = spec;
            best_gain = gain;
            memcpy(best_row, row, sizeof row);
        }
    }
    if (found) {
        new_pairs(covering, best_row, true);
        struct suite *suite = covering->suite;
        unsigned sampled = covering->design->sampled;
        suite->optional = new_levels(covering, best_row, true) == 0 ||
                          (sampled && suite->count - suite->group_start >= sampled);
        suite_add(suite, check_spec, best);
    }
}

static void free_all(unsigned *fixed) {
    for (unsigned f = 0; f < MAX_FACTORS; f++)
        fixed[f] = FREE;
}

static void cover_levels(struct covering *covering) {
    unsigned fixed[MAX_FACTORS];
    for (unsigned f = 0; f < MAX_FACTORS; f++) {
        free_all(fixed);
        for (fixed[f] = 0; fixed[f] < covering->design->levels[f]; fixed[f]++)
            if (!covering->seen[f][fixed[f]])
                add_row(covering, fixed, CANDIDATES);
    }
}

static void cover_pair(struct covering *covering, unsigned a, unsigned b) {
    const unsigned *levels = covering->design->levels;
    unsigned fixed[MAX_FACTORS];
    free_all(fixed);
    for (fixed[a] = 0; fixed[a] < levels[a]; fixed[a]++)
        for (fixed[b] = 0; fixed[b] < levels[b]; fixed[b]++)
            if (!covering->met[a][fixed[a]][b][fixed[b]])
                add_row(covering, fixed, CANDIDATES);
}

/* Adds a row for every combination of the design's `crossed` first factors. */
static void cross(struct covering *covering) {
    const struct design *design = covering->design;
    unsigned fixed[MAX_FACTORS];
    free_all(fixed);
    for (unsigned combination = 0;; combination++) {
        unsigned rest = combination;
        for (unsigned f = 0; f < design->crossed; f++) {
            unsigned levels = design->levels[f] ? design->levels[f] : 1;
            fixed[f] = rest % levels;
            rest /= levels;
        }
        if (rest)
            return;
        add_row(covering, fixed, 1);
    }
}

static void cover_from(struct suite *suite, const char *group, const struct design *design,
                       const struct spec *base) {
    suite_begin(suite, group);
    struct covering *covering = allocate(1, sizeof *covering);
    covering->suite = suite;
    covering->design = design;
    covering->base = *base;
    cover_levels(covering);
    /* The factors with most levels need most rows, which then cover many other pairs too. */
    for (unsigned pairs = MAX_LEVELS * MAX_LEVELS;
         pairs > 0 && (suite->full || !design->pairs_need_full); pairs--)
        for (unsigned a = 0; a < MAX_FACTORS; a++)
            for (unsigned b = a + 1; b < MAX_FACTORS; b++)
                if (design->levels[a] * design->levels[b] == pairs)
                    cover_pair(covering, a, b);
    if (suite->full)
        cross(covering);
    free(covering);
}

void add_design(struct suite *suite, const char *group, const struct design *design,
                enum op_kind operation) {
    cover_from(suite, group, design, &(struct spec){.op.kind = operation});
}

void add_segmented_design(struct suite *suite, const char *group, const struct design *design,
                          enum op_kind operation) {
    struct design smaller_design = *design;
    smaller_design.crossed = 0;
    smaller_design.sampled = 1;
    smaller_design.pairs_need_full = true;
    cover_from(suite, group, &smaller_design,
               &(struct spec){.op = {.kind = operation, .segments.dtype = VKM_I64}});
}

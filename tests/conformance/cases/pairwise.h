/* Chooses which combinations of a job's factors to run. */
#ifndef CONFORMANCE_CASES_PAIRWISE_H
#define CONFORMANCE_CASES_PAIRWISE_H

#include "tests/conformance/suite.h"

enum { MAX_FACTORS = 20, MAX_LEVELS = 16 };

struct design {
    unsigned levels[MAX_FACTORS]; /* how many values each factor has; 0 counts as 1 */
    unsigned crossed;             /* a full run has every combination of this many first factors */
    unsigned sampled; /* if not 0, a sample need have only this many cases, not every level */
    bool thin;        /* only a full run has the pairs; others have every level once */
    /* Fills in a spec from a level of each factor, or says that they do not go together. */
    bool (*build)(const unsigned *row, struct random *random, struct spec *spec);
};

/* Adds a group of cases in which every two levels of different factors meet, if they can. The first
 * few have every level once, and the rest are optional. */
void add_design(struct suite *suite, const char *group, const struct design *design,
                enum op_kind operation);
/* A thin cover of the same design, whose `build` is given a spec that has segments. */
void add_segmented_design(struct suite *suite, const char *group, const struct design *design,
                          enum op_kind operation);

#endif

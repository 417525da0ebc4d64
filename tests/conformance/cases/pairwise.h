/* Pairwise testing: chooses which combinations of a job's factors to run. A factor is something
 * that varies, such as the type; a level is one of its values; a row has a level of each factor. */
#pragma once

#include "tests/conformance/suite.h"

enum { MAX_FACTORS = 20, MAX_LEVELS = MAPS };

struct design {
    unsigned levels[MAX_FACTORS]; /* how many values each factor has; 0 counts as 1 */
    unsigned crossed;             /* a full run has every combination of this many first factors */
    unsigned sampled;     /* if not 0, a sample need have only this many cases, not every level */
    bool pairs_need_full; /* only a full run has the pairs; others have every level once */
    /* Fills in a spec from a row. Returns false if the row's levels do not go together. */
    bool (*build)(const unsigned *row, struct random *random, struct spec *spec);
};

/* Adds a group of cases in which every two levels of different factors meet, if they can. The first
 * few have every level once, and the rest are optional. */
void add_design(struct suite *suite, const char *group, const struct design *design,
                enum op_kind operation);
/* Adds a smaller group from the same design, whose `build` is given a spec that has segments. Only
 * a full run has its pairs, and a sample need have only one case. */
void add_segmented_design(struct suite *suite, const char *group, const struct design *design,
                          enum op_kind operation);

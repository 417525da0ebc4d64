/* Building the pipelines of the commonest jobs before a client needs them. */
#ifndef CORE_WARM_UP_H
#define CORE_WARM_UP_H

#include "daemon/core/recipe.h"

#define WARM_UP_MAX_RECIPES 32

/* Starts as zeroes. */
struct warm_up {
    struct recipe *recipes[WARM_UP_MAX_RECIPES]; /* whose pipelines are not all built */
    unsigned count;
};

/* What cannot be planned or built is left to the job that needs it. */
void warm_up_start(struct warm_up *warm_up, const struct tuning *tuning);
/* Returns whether it has ended. */
bool warm_up_advance(struct warm_up *warm_up, struct pipelines *pipelines);
void warm_up_drop(struct warm_up *warm_up);

#endif

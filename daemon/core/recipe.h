/* A recipe: what follows from a request's bytes alone, whatever its client's buffers hold. */
#ifndef CORE_RECIPE_H
#define CORE_RECIPE_H

#include "daemon/core/pipelines.h"
#include "daemon/ops/plan.h"
#include "daemon/ops/tuning.h"
#include "proto/request.h"

/* Tasks may share one. Its ids, deadline, handles and offsets are those of the latest. */
struct recipe {
    unsigned references;
    struct request request;
    uint64_t reply_bytes; /* of data */

    /* Of a `run`. */
    struct plan *plans;                    /* one for each step */
    const struct gpu_pipeline **pipelines; /* one for each dispatch */
    uint32_t dispatches;
    bool has_pipelines;
    uint64_t cost, scratch_size;

    struct pattern *pattern; /* of one that is remembered; a single allocation */
};

/* These fill in a decoded recipe, in this order. Only a `run` is planned. */
bool recipe_check(struct recipe *recipe, const struct tuning *tuning, struct error *error);
bool recipe_plan(struct recipe *recipe, const struct tuning *tuning, struct error *error);
enum progress recipe_find_pipelines(struct recipe *recipe, struct pipelines *pipelines,
                                    bool needed_now, struct error *error);

void recipe_release(struct recipe *recipe);

#endif

/* A recipe: what follows from a request's bytes alone, whatever its client's buffers hold. */
#ifndef CORE_RECIPE_H
#define CORE_RECIPE_H

#include "daemon/core/pipelines.h"
#include "daemon/core/placement.h"
#include "daemon/ops/common/plan.h"
#include "daemon/ops/common/tuning.h"
#include "proto/request.h"

/* A step's plan, and its parts of the job's scratch. */
struct planned {
    struct plan plan;
    struct slot scratch, kept[OPERATION_MAX_OUTPUTS];
};

/* Only a plan that was made again, once its lengths were known, can have. */
static inline bool outgrew_its_scratch(const struct planned *step) {
    return step->plan.scratch_size > step->scratch.size;
}

/* The steps that go to the device together: up to the first that needs a length which they find. */
struct phase {
    uint32_t first, end;
    struct kernel_entry **kernels; /* one for each dispatch, or NULL until it is asked for */
    uint32_t dispatches;
    uint64_t cost;
};

/* Tasks may share one, unless it `varies`. Its ids, deadline, handles and offsets are those of the
 * latest. */
struct recipe {
    unsigned references;
    struct request request;
    uint64_t reply_bytes; /* of data */
    uint64_t footprint;   /* roughly the host memory of its steps and plans */
    bool varies;          /* a length depends on the data, so its task changes it on the way */
    bool has_results;     /* an output has a new buffer */
    bool follows_places;  /* as one of its plans does */
    bool may_fail; /* on the device, or it varies: either leaves bytes of its outputs unwritten */

    /* Of a request with steps. */
    struct planned *steps;
    struct phase phase;
    uint64_t scratch_size;

    struct pattern *pattern; /* of one that is remembered; a single allocation */
};

/* Where the output that a linked input names is kept. */
static inline struct slot *recipe_source(const struct recipe *recipe, const struct operand *input) {
    return &recipe->steps[input->source_step].kept[input->source_output];
}

/* These fill in a decoded recipe, in this order. Only a request with steps is planned. */
bool recipe_check(struct recipe *recipe, const struct tuning *tuning, struct error *error);
bool recipe_plan(struct recipe *recipe, const struct tuning *tuning, struct error *error);
/* Waits until each kernel of its phase has a pipeline that can run it. */
enum progress recipe_prepare_kernels(struct recipe *recipe, struct pipelines *pipelines,
                                     struct error *error);

/* Moves on to steps whose plans are exact. */
bool recipe_set_phase(struct recipe *recipe, uint32_t first, uint32_t end, struct error *error);

void recipe_release(struct recipe *recipe);

#endif

/* Fusion joins a request's elementwise steps to the steps that read them. A reader then computes
 * its input from an expression, and the elementwise step neither runs nor has its result stored. */
#pragma once

#include "daemon/ops/common/tuning.h"
#include "proto/request.h"

struct fusion {
    uint64_t fused_steps;     /* a bit for each step that need not run */
    uint64_t footprint;       /* the bytes of the expressions */
    bool depends_on_aliasing; /* The choices hold only while the same operands share memory. */
};

/* fusion_join() gives an expression to each input of the checked request that is better computed
 * than stored. It fails only for lack of memory. fusion_free() frees the expressions. */
bool fusion_join(const struct request *request, const struct tuning *tuning, struct fusion *fusion);
void fusion_free(const struct request *request);

/* fusion_renew() rewrites the expressions of a step's inputs, once the step and those before it
 * have been checked with their true lengths. */
bool fusion_renew(const struct request *request, uint32_t step, const struct tuning *tuning,
                  struct error *error);

/* A plan: the dispatches of one step as plain data, which is made without a device. */
#pragma once

#include "daemon/gpu/kernel.h"
#include "proto/operations.h"
#include "shaders/expressions/args.h"

#define PLAN_SCRATCH_ALIGNMENT 256

/* The memory that an address in a dispatch's arguments is an offset into. */
enum plan_base {
    BASE_NONE,
    BASE_SCRATCH,
    /* The first input, in a place where no client can rewrite it. That is the input itself if it is
     * resident, and otherwise the scratch at snapshot_offset, which a kernel fills. */
    BASE_SNAPSHOT,
    BASE_LENGTH, /* a u64 that the host can read, for the length that the step finds */
    BASE_INPUT,  /* plus the input's position */
    BASE_OUTPUT = BASE_INPUT + OPERATION_MAX_INPUTS, /* plus the output's position */
    BASE_KEPT = BASE_OUTPUT + OPERATION_MAX_OUTPUTS, /* likewise, where later steps read it */
    BASE_COUNT = BASE_KEPT + OPERATION_MAX_OUTPUTS
};

/* In place of a step's index, this means the step that is being planned. */
#define OWN_STEP UINT8_MAX

/* The expression of a fused kernel. To run it, add the device address of bases[i] of step steps[i]
 * to args.address[i]. Only the inputs of another step are ever named. */
struct planned_expression {
    struct expression_args args;
    uint64_t elements;
    uint8_t steps[MAX_SOURCES], bases[MAX_SOURCES];
};

/* One kernel launch. To run it, add the device address of bases[i] to args.address[i], set
 * args.status and args.step, and launch at least args.groups workgroups, which is never 0. */
struct dispatch {
    struct kernel kernel;
    struct dispatch_args args;
    uint8_t bases[ARG_ADDRESSES];
    bool checks;        /* The kernel checks data that the later dispatches rely on. */
    bool is_costly;     /* The kernel may compute for longer than the bus moves its data. */
    uint8_t expression; /* 1 plus its index among the plan's expressions, or 0 if it has none */
    uint32_t kernel_hash;
    uint64_t cost; /* the dispatch's part of the plan's cost, and never 0 */
};

/* A plan owns its dispatches, each of which needs a barrier after the one before. Together they
 * write every element of each output, padding included, and read no scratch byte that they have not
 * written. Their zeroes come to at most ARG_MAX_ZEROES. */
struct plan {
    struct dispatch *dispatches;
    struct planned_expression *expressions;
    uint32_t count, expression_count;
    uint64_t scratch_size, snapshot_offset;
    uint64_t cost;                /* roughly the bytes that the kernels read and write */
    bool depends_on_host_outputs; /* The plan suits only outputs whose `in_host` is the same. */
    bool may_fail;                /* A kernel checks its data, or waits for another workgroup. */
    /* This is the extra cost of interpreting the plan's expressions on a CPU device. */
    uint64_t interpreting_cost;
};

static inline const struct planned_expression *plan_expression(const struct plan *plan,
                                                               const struct dispatch *dispatch) {
    return dispatch->expression ? &plan->expressions[dispatch->expression - 1] : NULL;
}

/* Returns the mean cost of a dispatch, plus the cost of interpreting. That decides when its kernel
 * is specialised. The plan must have at least one dispatch. */
static inline uint64_t plan_dispatch_cost(const struct plan *plan) {
    return (plan->count == 1 ? plan->cost : plan->cost / plan->count) + plan->interpreting_cost;
}

void plan_free(struct plan *plan);

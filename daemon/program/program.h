/* A program is a request in decoded, checked and planned form. It follows from the request's bytes,
 * whatever the client's buffers hold. A request with no steps has a program too, with no plans. */
#pragma once

#include "daemon/device/pipelines.h"
#include "daemon/memory/buffers.h"
#include "daemon/ops/common/plan.h"
#include "daemon/program/placement.h"
#include "proto/request.h"

/* A planned step has its plan, its own scratch, and the outputs that later steps read. */
struct planned_step {
    struct plan plan;
    struct scratch_slot scratch, kept[OPERATION_MAX_OUTPUTS];
    uint8_t given; /* a bit for each operand that the step has */
    bool is_fused; /* Later steps compute its result as they need it, so its plan is empty. */
};

/* A step can outgrow its scratch only when it is planned again, with its true lengths. */
static inline bool outgrew_its_scratch(const struct planned_step *step) {
    return step->plan.scratch_size > step->scratch.size;
}

/* A phase is the steps that go to the device together. It ends before the first step that needs a
 * length which a step of the phase finds. */
struct phase {
    uint32_t first, end;
    struct kernel_entry **kernels; /* one for each dispatch, or NULL until it is asked for */
    uint32_t dispatches;
    uint64_t cost;
};

/* These have a bit for each earlier use that starts at the same byte as one use, and for each that
 * overlaps it. */
struct aliasing {
    uint64_t together, overlaps;
};

/* A use is an operand that lies in a buffer. It repeats what every job needs of the operand, in far
 * fewer cache lines. */
struct buffer_use {
    uint64_t span;
    uint16_t index; /* see request_operand() */
    uint8_t position, element_size;
    bool writes, replaces, in_host;
    /* The plan cache sets these two. `rivals` has a bit for each earlier use whose aliasing with
     * this one could change a check or a plan. */
    uint64_t rivals;
    struct aliasing aliasing;
};

/* Tasks and the plan cache hold references to a program. The runs of a prepared program share one,
 * whose request is then that of the first run: each task has its own ids, handles and offsets. */
struct program {
    unsigned references;
    bool varies;          /* A length depends on the data, so the program changes as it runs. */
    bool creates_buffers; /* The job makes a new buffer for an output. */
    bool has_inline_operands;
    bool depends_on_host_outputs; /* A plan depends on which outputs lie in host memory. */
    bool depends_on_aliasing;     /* Fusion has looked at which operands share memory. */
    bool may_fail; /* The job may leave output bytes unwritten, by failing or varying. */
    uint32_t use_count;
    uint64_t reply_bytes; /* the bytes of data in the reply */
    uint64_t footprint;   /* roughly the host memory of the steps and plans */

    struct buffer_use *uses; /* in the operands' order */
    struct planned_step *steps;
    struct phase phase;
    uint64_t scratch_size;
    struct request request;
};

/* handle_is_shared() is true if the handle is that of a buffer in host memory. */
static inline bool handle_is_shared(const struct buffer_table *buffers, uint64_t handle) {
    const struct buffer *buffer = buffers_peek(buffers, handle);
    return buffer && buffer->mapping;
}

/* program_source() returns the slot of the output that a linked input reads. */
static inline struct scratch_slot *program_source(const struct program *program,
                                                  const struct operand *input) {
    return &program->steps[input->source_step].kept[input->source_output];
}

/* program_create() returns a program with one reference, or NULL if host memory runs out. The
 * caller decodes a request into it, checks it, marks its host outputs, and plans it if it has
 * steps. */
struct program *program_create(void);
bool program_check(struct program *program, const struct tuning *tuning, struct error *error);
/* program_mark_host_outputs() marks the outputs that lie in host memory, given the client's
 * buffers. */
void program_mark_host_outputs(struct program *program, const struct buffer_table *buffers);
bool program_plan(struct program *program, const struct tuning *tuning, struct error *error);
void program_release(struct program *program);

/* program_set_phase() makes steps whose plans are exact the current phase. */
bool program_set_phase(struct program *program, uint32_t first, uint32_t end, struct error *error);
/* program_prepare_kernels() waits until each kernel of the phase has a pipeline that can run it. */
enum progress program_prepare_kernels(struct program *program, struct pipelines *pipelines,
                                      struct error *error);

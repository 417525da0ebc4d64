/* A step: one operation of a job, with its operands and options, decoded from a request. */
#pragma once

#include "proto/layout.h"
#include "proto/operations.h"

struct expression;
struct msgpack_object;

/* A number that keeps all 64 bits of an integer, as the client sent it. */
struct number {
    enum { NUMBER_UNSIGNED, NUMBER_NEGATIVE, NUMBER_FLOAT } kind;
    union {
        uint64_t u;
        int64_t i;
        double f;
    };
};

/* The bits from `low` up to, not including, `high`. The least significant bit is bit 0. */
struct bit_range {
    uint32_t low, high;
};

/* The value of one option. It is all zeroes if the option was left out. */
struct option_value {
    bool given;
    union {
        struct number number;
        int64_t integer;
        struct bit_range bits;
        unsigned choice; /* a position in the option's choices */
        bool flag;
    };
};

/* One input or output of a step. */
struct operand {
    bool given;
    bool has_shape;        /* An output may omit its shape, and its dtype (VKM_NO_DTYPE). */
    uint8_t position;      /* in a prepared program, where a run lists the handle and the offset */
    uint32_t stride_count; /* checked against the result if an output has strides but no shape */
    struct layout layout;
    uint64_t buffer; /* a handle; 0 when the data travels in the messages */
    uint64_t offset;
    const void *data; /* an input's inline bytes: inside the message, and unaligned */
    uint64_t data_size;

    /* A linked input is an earlier step's output, and lies where that output is kept. If the input
     * has a shape, it is a view of those bytes from `offset`. */
    bool linked;
    uint8_t source_step, source_output;
    /* A fused input is a linked one that is never stored. The daemon's program owns the expression
     * that computes it. */
    struct expression *expression;
    /* The next five fields are for outputs. An output is `given` if the step computes it. */
    bool is_new;   /* The job creates the output's buffer. */
    bool in_host;  /* The output is in host memory, which affects only the choice of plan. */
    bool kept;     /* A later step reads the output, so a dense copy stays on the device. */
    bool unlisted; /* The output is only kept: it has no buffer, and is not in the reply. */
    uint32_t
        capacity_axes; /* a bit for each axis that has ever varied, whose length is a capacity */
};

/* A step belongs to its request. Its inputs and outputs are in the order of the operation's
 * description. */
struct step {
    const struct operation *operation;
    struct operand inputs[OPERATION_MAX_INPUTS];
    struct operand outputs[OPERATION_MAX_OUTPUTS];
    struct option_value options[OPTION_COUNT];
    bool in_place; /* True, after ops_check(), if an output overwrites an input. */
};

/* True if the operand's bytes travel in the request or the reply. */
static inline bool operand_is_inline(const struct operand *operand) {
    return operand->given && !operand->buffer && !operand->linked && !operand->unlisted;
}

/* True if two operands start at the same byte of one buffer, or of one kept output. */
static inline bool operands_start_together(const struct operand *a, const struct operand *b) {
    if (a->linked && b->linked)
        return a->source_step == b->source_step && a->source_output == b->source_output &&
               a->offset == b->offset;
    return a->buffer && a->buffer == b->buffer && a->offset == b->offset;
}

static inline bool ranges_overlap(uint64_t a, uint64_t a_size, uint64_t b, uint64_t b_size) {
    return a_size && b_size && (a <= b ? b - a < a_size : a - b < b_size);
}

/* True if two resolved operands span a common byte of one buffer. */
static inline bool operands_overlap(const struct operand *a, const struct operand *b) {
    return a->buffer && a->buffer == b->buffer &&
           ranges_overlap(a->offset, a->layout.span, b->offset, b->layout.span);
}

#define STEP_OPERANDS (OPERATION_MAX_INPUTS + OPERATION_MAX_OUTPUTS)

/* step_operand() returns operand i of STEP_OPERANDS, counting the inputs and then the outputs. */
static inline struct operand *step_operand(struct step *step, int i) {
    return i < OPERATION_MAX_INPUTS ? &step->inputs[i] : &step->outputs[i - OPERATION_MAX_INPUTS];
}

/* How the tensors of a request's steps say where they are. */
enum step_form {
    STEP_TO_RUN,      /* with data, or a buffer and an offset */
    STEP_TO_DESCRIBE, /* likewise, or not at all */
    /* with a position in each run's operands. Until then, each position has a handle of its own. */
    STEP_TO_PREPARE
};

/* step_decode() decodes one entry of a request's `steps` into steps[index], which must be zeroed,
 * and marks the earlier steps' outputs that it reads. */
bool step_decode(const struct msgpack_object *map, struct step *steps, uint32_t index,
                 enum step_form form, struct error *error);

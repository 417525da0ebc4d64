/* One decoded step of a request. */
#ifndef PROTO_STEP_H
#define PROTO_STEP_H

#include "proto/layout.h"
#include "proto/operations.h"

struct number {
    enum { NUMBER_UNSIGNED, NUMBER_NEGATIVE, NUMBER_FLOAT } kind;
    union {
        uint64_t u;
        int64_t i;
        double f;
    };
};

/* From bit `low` up to, not including, bit `high`; the least significant is bit 0. */
struct bit_range {
    uint32_t low, high;
};

/* An option that was left out is all zeroes. */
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

struct operand {
    bool given;
    bool has_shape;        /* an output may leave out its shape, and its dtype (VKM_NO_DTYPE) */
    uint32_t stride_count; /* of an output with strides and no shape, to check against the result */
    struct layout layout;
    uint64_t buffer; /* a handle; 0 when the data travels in the messages */
    uint64_t offset;
    const void *data; /* an input's inline bytes: inside the message, and unaligned */
    uint64_t data_size;

    /* An input that is an earlier step's output, and so lies where that one is kept. With a shape,
     * it is a view of those bytes from `offset`. */
    bool linked;
    uint8_t source_step, source_output;
    /* Of an output, which is `given` if the step computes it. */
    bool is_new;        /* The job makes its buffer. */
    bool in_host;       /* It lies in host memory. That bears only on which plan is quickest. */
    bool kept;          /* densely, on the device, because a later step reads it */
    bool unlisted;      /* it is only kept: it has no buffer, and no place in the reply */
    uint32_t room_axes; /* those that have ever been varying, on which its own shape is only room */

    const char *buffer_at, *offset_at; /* as field_wide_at() gives them */
};

/* Inputs and outputs are in the order of the operation's table entry. */
struct step {
    const struct operation *operation;
    struct operand inputs[OPERATION_MAX_INPUTS];
    struct operand outputs[OPERATION_MAX_OUTPUTS];
    struct option_value options[OPTION_COUNT];
    bool in_place; /* once checked: an output is one of the inputs */
};

/* Whether its bytes are in the request or the reply. */
static inline bool operand_is_inline(const struct operand *operand) {
    return operand->given && !operand->buffer && !operand->linked && !operand->unlisted;
}

#define STEP_OPERANDS (OPERATION_MAX_INPUTS + OPERATION_MAX_OUTPUTS)

/* Operand i of STEP_OPERANDS: the inputs, then the outputs. */
static inline struct operand *step_operand(struct step *step, int i) {
    return i < OPERATION_MAX_INPUTS ? &step->inputs[i] : &step->outputs[i - OPERATION_MAX_INPUTS];
}

#endif

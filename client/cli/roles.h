/* What each input is to its operation, and what follows from that for a file's type and shape. */
#ifndef CLI_ROLES_H
#define CLI_ROLES_H

#include "client/cli/arguments.h"

enum role {
    ROLE_MAIN,    /* the first input */
    ROLE_PEER,    /* numbers of the main input's kind, to combine or compare with it */
    ROLE_OFFSETS, /* a vector of integers */
    ROLE_INDICES,
    ROLE_MASK,  /* keeps where it is not zero, or is added if it is a float; broadcasts */
    ROLE_TANDEM /* has an element for each of the main input's */
};

/* `operation` may be NULL for input 0. */
enum role role_of(const struct operation *operation, size_t input);

/* Gives the other inputs what the main input's file and options imply for them. */
void roles_imply(struct arguments *arguments);

/* Makes a softmax's mask of integers a u8, which keeps; one of floats is added. Refuses text that
 * could be meant either way. `logits` is the main input's --dtype, if it has one. */
bool roles_settle_mask(struct array *mask, vkm_dtype logits, struct error *error);

/* Gives a single row or column the shape that the operation needs. Refuses, and reports, text whose
 * shape or precision could be meant in two ways. */
bool roles_fit_inputs(const struct arguments *arguments, struct array inputs[]);

#endif

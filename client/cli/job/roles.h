/* Infers each input's type and shape from its role in the operation (enum input_role), and refuses
 * text that could be meant in two ways. */
#pragma once

#include "client/cli/arguments.h"

/* True if an input of this role is read as the main input's --dtype, unless it has its own. */
static inline bool role_follows_dtype(enum input_role role) {
    return role == ROLE_OPERAND || role == ROLE_QUERIES;
}

/* roles_main_input() returns the position of the input with ROLE_MAIN, or 0 if there is none. */
size_t roles_main_input(const struct operation *operation);

/* roles_imply() gives the other inputs what the first input's file and flags imply for them. */
void roles_imply(struct arguments *arguments);

/* roles_resolve_mask() converts a ROLE_MASK of integers to u8, which selects, and leaves one of
 * floats, which is added. `main_dtype` is the first input's --dtype, if it has one. */
bool roles_resolve_mask(struct array *mask, vkm_dtype main_dtype, struct error *error);

/* roles_fit_inputs() gives a single row or column the shape that the operation needs. It refuses,
 * and reports, text whose shape or precision is ambiguous. */
bool roles_fit_inputs(const struct arguments *arguments, struct array inputs[]);

/* The outputs of sort and topk, and the copies that turn their tensors into dense rows and back. */
#pragma once

#include "daemon/ops/common/keys.h"

/* Checks the axis's length, and sets the results `keys` and `indices` to have `kept` along it. */
bool check_ordered_results(const struct step *step, uint64_t kept, struct layout *results,
                           struct error *error);

/* Returns the ordering of the step's first input, with every key kept. */
struct ordering step_ordering(const struct step *step, bool descending);

/* Returns an input as dense rows along the step's axis. */
struct array rows_input(struct builder *builder, const struct step *step, unsigned input);
/* rows_output() returns where to write such rows of an output, or NO_ARRAY if the step lacks it.
 * deliver_rows() then copies them to the output if they are in scratch. */
struct array rows_output(struct builder *builder, const struct step *step, unsigned output,
                         vkm_dtype dtype);
void deliver_rows(struct builder *builder, const struct step *step, unsigned output,
                  struct array rows);

/* What sort and topk share: their outputs, and seeing tensors as dense rows along the axis. */
#ifndef OPS_ROWS_H
#define OPS_ROWS_H

#include "daemon/ops/common/keys.h"

/* Checks the axis's length, and gives the results `keys` and `indices` with `kept` along it. */
bool check_ordered_results(const struct step *step, uint64_t kept, struct layout *results,
                           struct error *error);

/* Of the first input, keeping every key. */
struct ordering step_ordering(const struct step *step, bool descending);

/* An input with its axis last, and dense. */
struct array rows_input(struct builder *builder, const struct step *step, unsigned input);
/* Where to write such rows of an output, or none if the step lacks it; then hand it to
 * deliver_rows(), which takes rows from anywhere. */
struct array rows_output(struct builder *builder, const struct step *step, unsigned output,
                         vkm_dtype dtype);
void deliver_rows(struct builder *builder, const struct step *step, unsigned output,
                  struct array rows);

#endif

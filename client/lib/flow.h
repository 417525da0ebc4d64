/* How the tensors of a request bear on each other: which inputs are earlier outputs, and which
 * overlaps are allowed. The first three take the last binding so far. */
#ifndef LIB_FLOW_H
#define LIB_FLOW_H

#include "client/lib/bindings.h"
#include "proto/operations.h"

/* Makes the latest output that is `tensor` the input's source. False if there is none. */
bool flow_link(const struct bindings *bindings, struct binding *input, const vkm_tensor *tensor);
/* Sees that an input with memory of its own gets what earlier steps write there. */
bool flow_relate_input(const struct bindings *bindings, struct binding *input, struct error *error);
/* `operation` is NULL if this library does not know it. */
bool flow_relate_output(const struct bindings *bindings, struct binding *output,
                        const struct operation *operation, struct error *error);

/* The daemon does not hear of an intermediate that no step reads. Once all steps are bound, this
 * refuses a step that cannot do without such an output. */
bool flow_check_unread(const struct bindings *bindings, size_t step, const vkm_arg *args,
                       struct error *error);

#endif

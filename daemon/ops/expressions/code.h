/* Translates an expression into the code and the arguments that a kernel takes. */
#pragma once

#include "daemon/ops/expressions/expression.h"

/* code_write() fills in `planned` for an expression that fits and has elements. */
void code_write(const struct expression *expression, struct planned_expression *planned);

/* Returns what it costs a general kernel on lavapipe to interpret a dispatch's expression, if it
 * has one. A job of high enough cost waits for its specialised kernel. */
uint64_t code_cost_on_lavapipe(const struct plan *plan, const struct dispatch *dispatch);

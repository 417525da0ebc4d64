/* Translates an expression into the code and the arguments that a kernel takes. */
#pragma once

#include "daemon/ops/expressions/expression.h"

/* code_write() fills in `planned` for an expression that fits and has elements. */
void code_write(const struct expression *expression, struct planned_expression *planned);

/* Returns roughly the bytes that an element's sources take. */
uint64_t code_element_cost(const struct planned_expression *planned);
/* Returns the most turns that a general kernel's loops take for one element, leaving out the
 * repeats of an operator with a loop. */
uint64_t code_general_turns(const struct planned_expression *planned);

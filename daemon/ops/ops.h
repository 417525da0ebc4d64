/* Checking and planning a step, whatever its operation. */
#ifndef OPS_OPS_H
#define OPS_OPS_H

#include "daemon/ops/common/plan.h"
#include "daemon/ops/common/tuning.h"
#include "proto/step.h"

/* Checks a decoded step's layouts, types and options, and that no output overlaps an input other
 * than by being it. Resolves every layout, giving the outputs their dtype and shape, and marks as
 * given the outputs that the step has by default. It is left to the caller to check that each
 * operand's span lies within its bytes or buffer.
 *
 * Varying inputs are given the benefit of the doubt. Check such a step again, once and when they
 * all have their lengths: its outputs then shrink, and vary only if it finds a length itself. */
bool ops_check(struct step *step, const struct tuning *tuning, struct error *error);

/* Whether a checked step would still pass, after a change to its operands' buffers and offsets.
 * Plans do not depend on those, except that only the plan of a step in place allows for that. */
bool ops_places_fit(struct step *step);

/* Plans a checked step. A step with nothing to write has no dispatch. It fails only for want of
 * memory, and then leaves nothing to free. With varying inputs, the plan is good only as a guess at
 * the scratch that the step will need. */
bool ops_plan(const struct step *step, const struct tuning *tuning, struct plan *plan,
              struct error *error);

/* The error for the fault that a step left in its status word. */
void ops_explain_fault(const struct step *step, uint32_t fault, struct error *error);

#endif

/* Checks and plans a step of any operation. None of these functions calls Vulkan or keeps state. */
#pragma once

#include "daemon/ops/common/plan.h"
#include "daemon/ops/common/tuning.h"
#include "proto/step.h"

/* ops_check() checks a decoded step's layouts, types and options, and that an output overlaps an
 * input only to replace it element for element. It resolves every layout, gives the outputs their
 * dtype and shape, and marks the default outputs as given. The caller must check that each
 * operand's span lies within its bytes or buffer.
 *
 * An input whose length varies passes if some length would. Check such a step once more when all
 * its inputs have their lengths: its outputs then shrink, and vary only if it finds a length
 * itself. */
bool ops_check(struct step *step, const struct tuning *tuning, struct error *error);

/* ops_plan() plans a checked step. A step with nothing to write has no dispatch. It fails only for
 * lack of memory, and then leaves nothing to free. If an input's length varies, the plan is only an
 * estimate of the scratch that the step will need. */
bool ops_plan(const struct step *step, const struct tuning *tuning, struct plan *plan,
              struct error *error);

/* ops_explain_fault() sets the error for the fault that a step's kernel left in its status word. */
void ops_explain_fault(const struct step *step, uint32_t fault, struct error *error);

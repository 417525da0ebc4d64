/* Turns the fault that a kernel reported into an error for the client. */
#include <inttypes.h>

#include "daemon/ops/common/operation.h"
#include "daemon/ops/ops.h"

void ops_explain_fault(const struct step *step, uint32_t fault, struct error *error) {
    if (fault == FAULT_FIRST_OFFSET)
        error_set(error, VKM_BAD_ARGUMENT, "segments must start with 0");
    else if (fault == FAULT_LAST_OFFSET)
        error_set(error, VKM_BAD_ARGUMENT, "segments must end with the length of x, %" PRIu64,
                  step_length(step));
    else if (fault == FAULT_OFFSET_ORDER)
        error_set(error, VKM_BAD_ARGUMENT,
                  "segments must be ascending offsets from 0 to %" PRIu64
                  ", but one falls or lies outside those",
                  step_length(step));
    else if (fault == FAULT_LOOK_BACK)
        error_set(error, VKM_DEVICE_ERROR,
                  "a single-pass kernel gave up waiting for an earlier workgroup; "
                  "start vkmilld with --tune look_back=0 for this driver");
    else if (operation_codes[step->operation->id]->explain_fault)
        operation_codes[step->operation->id]->explain_fault(step, error);
    else
        error_set(error, VKM_DEVICE_ERROR, "a kernel reported an unknown fault");
}

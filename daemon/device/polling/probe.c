#include "daemon/device/polling/probe.h"

#include "daemon/ops/ops.h"

/* Multiples of this differ in all their bytes. */
#define GOLDEN_RATIO 0x9e3779b9U

static struct operand vector(void) {
    return (struct operand){.given = true,
                            .has_shape = true,
                            .layout = {.dtype = VKM_U32, .ndim = 1, .shape = {PROBE_ELEMENTS}}};
}

bool probe_plan(struct probe *probe, const struct tuning *tuning, struct error *error) {
    struct step step = {
        .operation = &operations[OPERATION_SCAN], .inputs = {vector()}, .outputs = {vector()}};
    struct plan plan;
    if (!ops_check(&step, tuning, error) || !ops_plan(&step, tuning, &plan, error))
        return false;
    probe->dispatch = plan.dispatches[0];
    bool suits = plan.count == 1 && !plan.may_fail;
    plan_free(&plan);
    return suits || FAIL(error, VKM_UNSUPPORTED, "the tuning splits a short scan");
}

void probe_pack(struct probe *probe, struct mailbox *mailbox) {
    for (uint32_t i = 0; i < PROBE_ELEMENTS; i++)
        probe->input[i] = (probe->passed * PROBE_ELEMENTS + i) * GOLDEN_RATIO;
    mailbox->parcel = (struct parcel){
        .output = (char *)probe->output,
        .output_size = sizeof probe->output,
        .input_count = 1,
        .inputs = {{(const char *)probe->input, sizeof probe->input}},
        .command = {.args = &probe->dispatch.args,
                    .address = {[ARG_IN] = mailbox->address + parcel_inputs_offset(false),
                                [ARG_OUT] = mailbox->address + MAILBOX_OUTPUT}}};
}

bool probe_check(const struct probe *probe) {
    uint32_t sum = 0, right = 0;
    for (uint32_t i = 0; i < PROBE_ELEMENTS; i++) {
        sum += probe->input[i];
        right += probe->output[i] == sum;
    }
    return right == PROBE_ELEMENTS;
}

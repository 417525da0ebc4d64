/* The probe is a series of scans whose answers the host knows. A polling kernel serves clients only
 * once it has got them all right, and in time. */
#pragma once

#include "daemon/device/polling/mailbox.h"
#include "daemon/ops/common/plan.h"
#include "daemon/ops/common/tuning.h"

#define PROBE_JOBS 16
#define PROBE_ELEMENTS 256

/* The probe starts as zeroes. */
struct probe {
    struct dispatch dispatch;
    uint32_t passed;
    uint32_t input[PROBE_ELEMENTS], output[PROBE_ELEMENTS];
};

bool probe_plan(struct probe *probe, const struct tuning *tuning, struct error *error);
/* probe_pack() makes the next job the mailbox's parcel. Each has other numbers in the same place.
 */
void probe_pack(struct probe *probe, struct mailbox *mailbox);
/* probe_check() is true if the job's result is right. */
bool probe_check(const struct probe *probe);

/* The daemon's metrics in Prometheus's text format. Anyone on the machine can read them, so none is
 * about a single user. */
#pragma once

#include <stdio.h>

#include "daemon/device/device.h"
#include "daemon/stats/counters.h"

void metrics_write(FILE *out, const struct counters *counters, const struct device *device,
                   uint64_t max_clients);

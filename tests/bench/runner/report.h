/* Prints results as they come: a table, or JSON Lines with the device on the first line. */
#pragma once

#include "tests/bench/runner/measure.h"

struct report {
    bool json;
    double base_speed; /* of the latest case that is not a neighbour, or 0 if that failed */
};

vkm_status report_device(const struct report *report, vkm_client *client);
void report_timing(struct report *report, const struct bench_case *c, const struct timing *timing);
void report_failure(struct report *report, const struct bench_case *c, const char *message);

/* Runs cases on several threads, each with a client of its own on every transport. */
#pragma once

#include "tests/conformance/suite.h"

enum { MAX_TRANSPORTS = 3 };

/* What to run, and how. The threads only read it. */
struct runner {
    /* The first transport is checked against the reference, and the others against the first. */
    const struct transport *transports;
    size_t transport_count;
    const struct test_case *const *cases;
    size_t count;
    unsigned threads;
    const vkm_arg *hello;    /* the daemon's answer to `hello`, which describes the device */
    bool allow_device_error; /* a job that the device gives up on does not fail its case */
    bool verbose;
};

/* Prints each failure and the totals. Returns true if some case passed and none failed. */
bool runner_run(const struct runner *runner);

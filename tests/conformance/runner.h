/* Runs cases on several threads, each with a client of its own at every transport. */
#ifndef CONFORMANCE_RUNNER_H
#define CONFORMANCE_RUNNER_H

#include "tests/conformance/suite.h"

enum { MAX_TRANSPORTS = 3 };

struct runner {
    const struct transport
        *transports; /* the first is checked against the reference, the rest against it */
    size_t transport_count;
    const struct test_case *const *cases;
    size_t count;
    unsigned threads;
    const vkm_arg *hello;    /* the daemon's, which lists the device's types */
    bool allow_device_error; /* a job that the device gives up on does not fail its case */
    bool verbose;
};

/* Prints each failure and the totals. True if some case passed and none failed. */
bool runner_run(const struct runner *runner);

#endif

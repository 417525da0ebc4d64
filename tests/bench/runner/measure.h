/* Times cases through a daemon, by their gpu_ns, on resident data. */
#pragma once

#include "tests/bench/runner/suite.h"

#define MAX_REPEATS 1000

/* A connection and the buffers that its cases share. Only one thread may use it. */
struct bench {
    vkm_client *client;
    struct buffers buffers; /* are large enough for every case */
    struct bench_case
        filled;        /* the case whose data is in the input buffer; has no type if none is */
    uint64_t warm_ns;  /* how long a case runs before it is timed */
    vkm_buffer *probe; /* for the probe, a small job whose time follows the device's clock */
    uint64_t probe_ns; /* the probe's least time so far, or 0 */
};

struct timing {
    uint64_t median_ns, least_ns;
    unsigned repeats;
};

/* Connects and allocates the buffers. Call bench_close() whether or not this succeeds. */
vkm_status bench_open(struct bench *bench, const char *address, const struct suite *suite,
                      uint64_t warm_ns);
void bench_close(struct bench *bench);

/* Has the daemon specialise every case's kernels, so that no build leaves the device idle between
 * two timings. What fails here fails again in bench_measure(). */
void bench_build_pipelines(struct bench *bench, const struct suite *suite);

/* Times a case and checks it. Fails if the daemon refuses it or its output is wrong. */
bool bench_measure(struct bench *bench, const struct bench_case *c, unsigned repeats,
                   struct timing *timing, struct error *error);

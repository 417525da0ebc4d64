/* Times cases through a daemon, by the device's timestamps, on resident data. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <vkmill.h>

#include "segments.h"
#include "suite.h"

#define MAX_REPEATS 1000

struct bench {
    vkm_client *client;
    vkm_buffer *input, *output; /* large enough for every case */
    vkm_buffer *offsets;        /* likewise; NULL if no case has segments */
    struct segments segments;   /* what those are */
    struct bench_case filled;   /* the case whose data is in the input; no type if none is */
    uint64_t warm_ns;           /* how long a case runs before it is timed */
    vkm_buffer *probe;          /* for a small job whose time follows the device's clock */
    uint64_t probe_ns;          /* its least time so far, or 0 */
};

struct timing {
    uint64_t median_ns, least_ns;
    unsigned repeats;
};

/* Call bench_close() whether or not this succeeds. */
vkm_status bench_open(struct bench *bench, const char *address, const struct suite *suite,
                      uint64_t warm_ns);
void bench_close(struct bench *bench);

/* Has the daemon specialise every case's kernels, so that no build leaves the device idle between
 * two timings. What fails here fails again in bench_measure(). */
void bench_build_pipelines(struct bench *bench, const struct suite *suite);

/* Fails if the daemon refuses the case or its output is wrong. */
bool bench_measure(struct bench *bench, const struct bench_case *c, unsigned repeats,
                   struct timing *timing, struct error *error);

#endif

/* Pacing is the sizes and waits that suit one kind of device. A cost is roughly bytes moved. */
#pragma once

#include <stdint.h>

#include "daemon/gpu/kernel.h"

/* A small job that comes beside a large one waits for at most the sum of these two. */
struct slice_times {
    uint64_t slice_ns; /* the time that a slice is planned to take */
    uint64_t lead_ns;  /* A slice is submitted this long before the last one should end. */
};

struct pacing {
    uint64_t host_cost;  /* the extra cost of a byte in host memory */
    uint64_t batch_cost; /* the limit for a batch, whose jobs all end together */
    uint64_t level_cost; /* the cost of a barrier and the dispatch after it */
    uint64_t level_ns;   /* the time of those */
    /* The first holds for a kernel that has not been measured. No kernel is taken to beat the
     * second, as one that had nothing to do on its last data might seem to. */
    float guessed_ns_per_cost, least_ns_per_cost;
    /* The first times suit a large job that has the device to itself. The second hold for
     * `company_ns` after another client's small job. */
    struct slice_times alone, in_company;
    uint64_t company_ns;
    uint64_t brief_ns; /* A batch up to this long is polled for, and raises no interrupt. */
    /* A busy device could not start a batch anyway, so the next submission comes this long after
     * one was made or ended, and the clients just answered can join it. The best value is between
     * half and all of the device's shortest time for a submission. */
    uint64_t gather_ns;
    /* The loop spins for this long after anything happened, with work in flight and without. */
    uint64_t busy_spin_ns, idle_spin_ns;
    /* Clients spin this long before they sleep: usually, and when there are cores to spare. */
    uint32_t client_spin_ns, ample_client_spin_ns;
};

const struct pacing *pacing_for(enum gpu_class device_class);

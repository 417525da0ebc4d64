#include "daemon/device/pacing.h"

#define MIB (UINT64_C(1) << 20)

/* On a fast GPU a full batch takes about 0.1 ms. The first guess at a kernel's speed suits a slow
 * GPU. Being woken takes some tens of microseconds, which a short spin saves. */
static const struct pacing gpu_pacing = {.host_cost = 32,
                                         .batch_cost = 256 * MIB,
                                         .level_cost = 8 * MIB,
                                         .level_ns = 3000,
                                         .guessed_ns_per_cost = 0.01F,
                                         .least_ns_per_cost = 0.0001F,
                                         .alone = {2000000, 300000},
                                         .in_company = {100000, 25000},
                                         .company_ns = 1000000000,
                                         .brief_ns = 400000,
                                         .gather_ns = 10000,
                                         .busy_spin_ns = 2000000,
                                         .idle_spin_ns = 200000,
                                         .client_spin_ns = 100000,
                                         .ample_client_spin_ns = 2000000};
/* A CPU device needs the cores itself. So the loop sleeps, and a slice goes at once or only when
 * the last has ended. */
static const struct pacing cpu_pacing = {.batch_cost = 4 * MIB,
                                         .level_cost = MIB / 8,
                                         .level_ns = 30000,
                                         .guessed_ns_per_cost = 1,
                                         .least_ns_per_cost = 0.02F,
                                         .alone = {4000000, 1000000000},
                                         .in_company = {2000000, 0},
                                         .company_ns = 1000000000,
                                         .brief_ns = 2000000,
                                         .busy_spin_ns = 20000,
                                         .idle_spin_ns = 20000,
                                         .client_spin_ns = 10000,
                                         .ample_client_spin_ns = 10000};

const struct pacing *pacing_for(enum gpu_class device_class) {
    return device_class == GPU_CLASS_CPU ? &cpu_pacing : &gpu_pacing;
}

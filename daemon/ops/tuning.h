/* The values that fit kernels to a class of device. */
#ifndef OPS_TUNING_H
#define OPS_TUNING_H

#include "daemon/gpu/kernel.h"
#include "proto/error.h"

struct tuning {
    uint32_t subgroup_size;
    bool has_f64;
};

/* The table's row for the device, within the device's limits. */
struct tuning tuning_for(const struct gpu_traits *traits);
/* Applies "NAME=VALUE[,NAME=VALUE...]", the argument of `vkmilld --tune`. */
bool tuning_override(struct tuning *tuning, const struct gpu_traits *traits, const char *settings,
                     struct error *error);
/* Whether long scans take one pass, with look-back. */
bool tuning_single_pass(const struct tuning *tuning);

#endif

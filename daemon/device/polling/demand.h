/* Demand records which kernels recent small jobs have asked for, and from that how many workgroups
 * each gets in the next launch. Only the event loop may use it. */
#pragma once

#include "daemon/device/pipelines.h"

#define DEMAND_KERNELS 32
#define LAUNCH_WORKGROUPS 32

struct polled_kernel {
    struct kernel_entry *polled; /* the entry of the kernel's polled form */
    uint64_t asked_at, asks;
    uint32_t busy, peak; /* its jobs in mailboxes: now, and the most since the last launch */
    uint32_t granted;    /* its workgroups in the last launch */
    uint32_t launches;   /* how many launches still refer to it */
};

/* The demand starts as zeroes but for its first four fields. */
struct demand {
    struct pipelines *pipelines;
    uint64_t memory_ns; /* A kernel that no job asks for in this time is forgotten. */
    bool is_serial; /* The device runs one dispatch at a time, so only the latest kernel is wanted.
                     */
    uint32_t capacity; /* a launch's most workgroups, up to LAUNCH_WORKGROUPS */
    uint32_t count, latest;
    struct kernel_entry *submitted[DEMAND_KERNELS]; /* the entries by which jobs know the kernels */
    struct polled_kernel kernels[DEMAND_KERNELS];
};

/* demand_ask() notes a job of a kernel that has a polled form, and whose own entry is `entry`. It
 * returns NULL if there is no space for another kernel. */
struct polled_kernel *demand_ask(struct demand *demand, const struct kernel *kernel,
                                 const struct kernel_entry *entry, uint64_t now);
/* demand_insist() counts the kernel as one that recurs. It is true if its pipeline is built. */
bool demand_insist(struct polled_kernel *kernel);
/* demand_share() sets each kernel's workgroups for a new launch, and has the pipelines of kernels
 * that recur built. It is true if some kernel would get more than it was last granted. */
bool demand_share(struct demand *demand, uint64_t now, uint32_t workgroups[DEMAND_KERNELS]);
/* demand_grant() records a launch with these workgroups. */
void demand_grant(struct demand *demand, const uint32_t *workgroups);
/* demand_clear() releases every entry. */
void demand_clear(struct demand *demand);

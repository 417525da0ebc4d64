/* What the device can be asked to do, as plain data. */
#pragma once

#include "daemon/gpu/block.h"
#include "daemon/gpu/pipeline.h"
#include "shaders/expressions/args.h"

/* The capacity of one submission. */
#define GPU_BATCH_JOBS 1024
#define GPU_BATCH_COMMANDS 4096
#define GPU_BATCH_ZEROES (128 * ARG_MAX_ZEROES)
/* Fewer workgroups than this cannot keep the bus busy, however much each loads. */
#define LEAST_LOADING_GROUPS 4

/* One dispatch, copy or fill. */
struct gpu_command {
    enum { GPU_DISPATCH, GPU_COPY, GPU_ZERO } kind;
    /* These three serve to predict the command's time. */
    uint32_t kernel_hash;       /* only for a dispatch */
    uint64_t bytes, host_bytes; /* roughly what the command moves, and what crosses the bus */
    union {
        struct {
            const struct gpu_pipeline *pipeline;
            const uint32_t *constants; /* the kernel's if the pipeline is general, or else NULL */
            const struct dispatch_args
                *args; /* complete but for the next two and the status word */
            /* If the arguments ask for zeroed bytes, and ARG_CARRY is 0, the queue has them. */
            uint64_t address[ARG_ADDRESSES];
            uint32_t step;
            bool waits_for_bus; /* The kernel writes to host memory, and computes little. */
            const struct expression_args *expression; /* complete but for its addresses, or NULL */
            uint64_t sources[MAX_SOURCES];
        };
        struct {
            struct gpu_place from, to;
            uint64_t size; /* Never 0. For GPU_ZERO, it and the offset are multiples of 4. */
        };
    };
};

/* Returns a dispatch's complete arguments, given the address of its job's status word. No kernel
 * gets a null address, so `readable` fills the empty slots: see has_array() in kernel.glsl. */
static inline struct dispatch_args command_args(const struct gpu_command *command, uint64_t status,
                                                uint64_t readable) {
    struct dispatch_args args = *command->args;
    args.step = command->step;
    args.status = status;
    for (int slot = 0; slot < ARG_ADDRESSES; slot++) {
        args.flags |= command->address[slot] ? FLAG_HAS_ARRAY << slot : 0;
        args.address[slot] = command->address[slot] ? command->address[slot] : readable;
    }
    return args;
}

/* Returns how many of a dispatch's workgroups move `bus_bytes` together, or 0 if they get no such
 * limit. A limit would slow a general kernel, or one with costly arithmetic. `host_bytes` includes
 * the gaps of a strided array, which never cross the bus, so the result follows `bytes`. */
static inline uint32_t command_loading_groups(const struct gpu_command *command,
                                              uint64_t bus_bytes) {
    if (!bus_bytes || !command->waits_for_bus || command->constants ||
        command->bytes <= bus_bytes || command->host_bytes <= command->bytes / 2)
        return 0;
    uint64_t groups = bus_bytes * command->args->groups / command->bytes;
    return groups < LEAST_LOADING_GROUPS ? LEAST_LOADING_GROUPS : (uint32_t)groups;
}

/* A job's commands. Command i runs at level + i. The commands of one level run together, whatever
 * their jobs, and see all that lower levels and earlier submissions wrote. */
struct gpu_job {
    const struct gpu_command *commands;
    uint32_t count;
    uint32_t level;
    uint32_t zeroed_bytes; /* the sum of dispatch_args.zeroed_bytes over its commands */

    /* Only a slice of a longer job has these. A first or last command that is a dispatch runs from
     * the workgroup `first_group`, or up to `end_group` unless that is 0. */
    uint32_t first_group, end_group;
    uint64_t status; /* the address of the status word, in place of one that the queue provides */
};

/* A batch of jobs, which go to the device together. */
struct gpu_submission {
    const struct gpu_job *jobs;
    uint32_t count;
    uint32_t bus_bytes; /* for command_loading_groups() */
    bool timed;
    bool brief;   /* true if it will probably end while the caller still polls */
    bool follows; /* true if it may depend on a submission that may not have finished */
};

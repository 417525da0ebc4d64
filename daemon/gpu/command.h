/* What the device can be asked to do, as plain data. */
#ifndef GPU_COMMAND_H
#define GPU_COMMAND_H

#include "daemon/gpu/block.h"
#include "daemon/gpu/pipeline.h"
#include "shaders/args.h"

/* What one submission has room for. */
#define GPU_BATCH_JOBS 1024
#define GPU_BATCH_COMMANDS 4096
#define GPU_BATCH_ZEROES (128 * ARG_MAX_ZEROES)

struct gpu_command {
    enum { GPU_DISPATCH, GPU_COPY, GPU_ZERO } kind;
    union {
        struct {
            const struct gpu_pipeline *pipeline;
            const uint32_t *constants; /* the kernel's, if the pipeline is general; or NULL */
            const struct dispatch_args *args; /* whole but for these, and its status word */
            uint64_t address[ARG_ADDRESSES];
            uint32_t step;
        };
        struct {
            struct gpu_place from, to;
            uint64_t size; /* not 0; for GPU_ZERO, a multiple of 4 like its offset */
        };
    };
};

/* Command i runs at level + i. The commands of one level run together, whatever their jobs, and see
 * all that lower levels and earlier submissions wrote. */
struct gpu_job {
    const struct gpu_command *commands;
    uint32_t count;
    uint32_t level;
    uint32_t zeroes; /* the sum of its records' */
};

struct gpu_submission {
    const struct gpu_job *jobs;
    uint32_t count;
    bool timed;
    bool brief;   /* it will probably end while the caller still polls */
    bool follows; /* it may depend on an earlier submission that is not known to have finished */
};

#endif

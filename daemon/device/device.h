/* The device: the open GPU, and everything that is lost with it. */
#pragma once

#include "daemon/device/clock_keeper.h"
#include "daemon/device/pipelines.h"
#include "daemon/device/polling/polling.h"
#include "daemon/device/scheduler.h"

/* A progress mark records what the device had finished at some time. It starts as zeroes. */
struct progress_mark {
    uint64_t submissions, allocations;
};

struct device_settings {
    struct tuning tuning;
    const char *cache_dir; /* NULL for no pipeline cache on disk */
    bool no_import, warms_up, holds_clock;
    uint64_t hang_ms; /* the longest that the device may finish nothing, or take to come back */
};

/* A daemon that abandons its device passes this state to the process that takes its place. */
struct restart_state {
    uint64_t resets;
    uint64_t first_handle; /* 0 if there was no such daemon */
};

/* These are the most bytes of device memory, of spare device memory, of shared memory, and of
 * spill memory in all and for one user. */
struct device_limits {
    uint64_t memory, spare_memory, shared, spill, user_spill;
};

/* The device calls these on the event loop, with `batches.context`. */
struct device_listener {
    struct batch_listener batches;
    struct polling_listener polling;
    /* Resident buffers have been lost. The listener must release every name and cached program. */
    void (*on_lost)(void *context);
    /* The device is past recovery, and every job has failed. This is called at most once. */
    void (*on_abandoned)(void *context);
};

enum device_state {
    DEVICE_READY,
    DEVICE_SETTLING,  /* The lost device may still be writing to clients' memory. */
    DEVICE_DRAINING,  /* Jobs and threads are giving back what they hold of the lost device. */
    DEVICE_REOPENING, /* A thread is replacing the lost device. */
    DEVICE_ABANDONED, /* Only the end of this process can take the device from the driver. */
};

/* The server owns the device. Only the event loop may use it. */
struct device {
    struct gpu *gpu;
    struct device_settings settings;
    enum device_state state;
    uint64_t resets;
    struct allocator allocators[GPU_MEMORY_POOLS]; /* device, inline and spill memory */
    struct spill_memory spill;
    struct shared_memory shared;
    struct buffer_registry registry;
    struct pipelines *pipelines;
    struct clock_keeper clock;
    struct scheduler scheduler;
    struct polling *polling; /* NULL if it is off, or could not be set up */
    struct polling_counts polling_counts;
    bool is_stalled; /* A polling kernel has not ended, so closing the device could block for good.
                      */
    struct recovery *recovery;
};

/* The device must be all zeroes before device_init(). Even if that fails, the owner calls
 * device_close(), ends the loop, and calls device_finish() unless the device `is_stalled`. */
bool device_init(struct device *device, uv_loop_t *loop, struct gpu *gpu,
                 const struct device_settings *settings, struct device_limits limits,
                 struct restart_state restart, struct device_listener listener,
                 struct error *error);
void device_close(struct device *device);
void device_finish(struct device *device);

/* The loop calls device_maintain() on each turn. It trims the pipelines, keeps the clock up and
 * watches for a hang. */
void device_maintain(struct device *device);
/* device_advance_polling() is polling_advance(). It returns true if any job was handed back. */
bool device_advance_polling(struct device *device, uint64_t now);
/* device_polling_state() returns the name of the polling's state, for the status. */
const char *device_polling_state(const struct device *device);
/* device_recover() takes a lost device's replacement a step further, and returns true if it could.
 */
bool device_recover(struct device *device);
/* device_made_progress() is true if the device is idle, or has finished something since the call
 * that set *mark. */
bool device_made_progress(const struct device *device, struct progress_mark *mark);
struct restart_state device_restart_state(const struct device *device);

static inline bool device_is_polling(const struct device *device) {
    return device->polling && polling_is_running(device->polling);
}

static inline bool device_is_ready(const struct device *device) {
    return device->state == DEVICE_READY;
}

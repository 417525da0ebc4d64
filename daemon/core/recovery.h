/* Noticing a device that is lost or hung, and getting one back. */
#ifndef CORE_RECOVERY_H
#define CORE_RECOVERY_H

#include "daemon/server/server.h"

struct recovery {
    enum {
        DEVICE_READY,
        DEVICE_SETTLING,  /* it may still be writing to clients' memory */
        DEVICE_DRAINING,  /* jobs and threads are giving back what they hold of it */
        DEVICE_REOPENING, /* a thread is replacing it */
        DEVICE_ABANDONED, /* only the end of this process can take it from the driver */
    } state;
    uint64_t resets; /* A task that came before the latest one fails. */

    uv_timer_t watch;
    struct progress_mark seen;
    uint64_t still_ticks;

    /* The thread's, while it runs. */
    uv_work_t work;
    struct mapping *mappings;
    bool failed;
    struct error error;
};

void recovery_init(struct server *core);
/* Returns whether it did anything. */
bool recovery_advance(struct server *core);
/* Sees to it that a lack of progress is noticed. */
void recovery_watch(struct server *core);

#endif

/* Recording a batch into a command buffer. For gpu/ only. */
#ifndef GPU_RECORD_H
#define GPU_RECORD_H

#include "daemon/gpu/agenda.h"
#include "daemon/gpu/internal.h"

struct recorder {
    const struct gpu *gpu;
    VkCommandBuffer commands;
    struct dispatch_tables tables; /* with an entry for each command of the agenda's order */
    VkQueryPool timestamps;        /* if it is timed */
    VkEvent event;                 /* set at the end, if it may be submitted again */
};

/* Replaces what the command buffer held. */
bool record_batch(const struct recorder *recorder, const struct agenda *agenda, bool follows,
                  struct error *error);

#endif

/* The server's state, for the modules of daemon/server alone. Only the event loop may use it. */
#pragma once

#include "daemon/memory/free_list.h"
#include "daemon/server/client.h"
#include "daemon/server/loop.h"
#include "daemon/server/settings.h"
#include "daemon/server/stop.h"
#include "daemon/stats/counters.h"

struct server {
    uv_loop_t *loop;
    uint64_t now; /* uv_hrtime() when the loop last polled the transports */
    struct server_settings settings;
    struct device device;
    struct counters counters;
    struct clients clients;
    struct main_loop main_loop;
    struct stop stop;

    uint64_t run_count;              /* the tasks that are of `run` requests */
    struct priority_queue deadlines; /* the tasks that have one, the earliest first */
    struct task *reserving;          /* the one `reserve` that may hold a part of its memory */
    struct task_list to_attach;      /* `share` requests that wait for capacity */
    struct free_list free_tasks;
};

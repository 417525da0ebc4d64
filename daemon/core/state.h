/* What the files of core/ share about the whole daemon and its clients. */
#ifndef CORE_STATE_H
#define CORE_STATE_H

#include "daemon/core/buffers.h"
#include "daemon/core/core.h"
#include "daemon/core/id_window.h"
#include "daemon/core/pipelines.h"
#include "daemon/core/scheduler.h"

/* What one connection's requests and replies may hold at once. It is twice what libvkmill keeps in
 * flight, since the daemon may count a reply for a moment after the client has it. */
#define CLIENT_MAX_BYTES (UINT64_C(128) << 20)

TAILQ_HEAD(task_list, task);

struct client {
    struct core *core;
    TAILQ_ENTRY(client) link, active_link;
    bool active;
    bool owner;
    bool closed;
    struct id_window ids;
    struct buffer_table buffers;

    /* A task passes through these in order, and is in `tasks` until it is answered. */
    struct task_list held;  /* for the request that it must follow */
    struct task_list inbox; /* only the first is being prepared, so they take effect in order */
    struct job_queue ready;
    struct task_list tasks;

    uint32_t task_count, repeat_count;
    uint64_t task_bytes, repeat_bytes;
};

struct core {
    uv_loop_t *loop;
    struct gpu *gpu;
    struct core_settings settings;
    struct memory memory[GPU_MEMORY_KINDS];
    struct pipelines *pipelines;
    struct scheduler scheduler;

    TAILQ_HEAD(, client) clients;
    TAILQ_HEAD(, client) active; /* those with something in their inbox, or closed */
    uint64_t client_count, task_count;
    uint64_t last_handle;
    uint64_t started_ms;
    bool stopping, drained;
    uv_prepare_t turn;
    uv_timer_t idle;
};

/* Counts a client that comes or goes, for the idle timer. */
void core_count_client(struct core *core, bool comes);

/* Takes an active client's requests as far as they go, and frees it if it is closed and has none.
 * Returns whether any of them moved. */
bool client_advance(struct client *client);
/* Answers the requests that still wait for an earlier one, since that can no longer be accepted. */
void client_refuse_held(struct client *client);

#endif

/* What the files of core/ share about the whole daemon and its clients. */
#ifndef CORE_STATE_H
#define CORE_STATE_H

#include "daemon/core/buffers.h"
#include "daemon/core/catalog.h"
#include "daemon/core/id_window.h"
#include "daemon/core/memo.h"
#include "daemon/core/recovery.h"
#include "daemon/core/scheduler.h"
#include "daemon/core/spares.h"
#include "daemon/core/warmth.h"
#include "daemon/server/server.h"

/* What one connection's requests and replies may hold at once. It is twice what libvkmill keeps in
 * flight, since the daemon may count a reply for a moment after the client has it. */
#define CLIENT_MAX_BYTES (UINT64_C(128) << 20)

TAILQ_HEAD(task_list, task);

/* All the connections of one uid, and its named buffers. It lasts while it has either. */
struct user {
    struct share share;
    LIST_ENTRY(user) link;
    uid_t uid;
    unsigned clients, connected; /* A closed client lasts until its tasks have ended. */
    uint64_t jobs;
    uint64_t message_bytes; /* of its tasks, and in the transports */
    struct device_account buffers;
    struct shared_account shared;
    uint64_t scratch_bytes, staging_bytes;
    struct task_list device_line, staging_line; /* those that wait for room under a quota */
    struct catalog catalog;
    struct memo memo; /* A worker pool shares it, and no other user can time what is in it. */
};

struct client {
    struct server *core;
    struct user *user;
    TAILQ_ENTRY(client) link, active_link;
    bool active;
    bool closed;
    bool attaching; /* a shared buffer of its is in `to_attach`, or with a thread */
    struct buffer_table buffers;

    /* A task passes through these in order, and is in `tasks` until it is answered. */
    struct task_list held;   /* for the request that it must follow */
    struct task_list inbox;  /* only the first is being prepared, so they take effect in order */
    struct task_list shares; /* `share` requests behind the one that is attaching */
    struct task_list tasks;
    struct task *awaited; /* a job with a phase to come, for which the inbox stands still */

    uint32_t task_count, repeat_count;
    uint32_t cancel_count; /* of the tasks; they have a limit of their own */
    uint64_t task_bytes, repeat_bytes, transport_bytes;
    uint64_t scratch_bytes; /* that its jobs hold or are getting, a new buffer included */
    uint64_t result_bytes;  /* in the new buffers of its jobs that have not ended */
    uint32_t unsure_results;

    uint64_t next_piece_due_ms; /* until then, a stop waits for more of its transfer */

    struct id_window ids;
    struct job_queue ready; /* the tasks that have been prepared */
};

struct server {
    uv_loop_t *loop;
    struct gpu *gpu;
    struct server_settings settings;
    struct memory memory[GPU_MEMORY_POOLS];
    struct sharing sharing;
    struct task_list to_attach; /* `share` requests that wait for room */
    unsigned attaching;         /* and those that are with a thread */
    struct registry registry;
    struct task *reserving; /* the one `reserve` that may hold a part of its memory */
    uv_timer_t ageing;      /* of temporary buffers */
    struct pipelines *pipelines;
    struct warmth warmth;
    struct scheduler scheduler;
    struct recovery recovery;
    struct meters meters;

    LIST_HEAD(, user) users;
    TAILQ_HEAD(, client) clients;
    TAILQ_HEAD(, client) active; /* those with something in their inbox, or closed */
    uint64_t client_count, task_count, run_count;
    uint64_t first_handle, last_handle;
    uint64_t started_ms;
    bool ready, is_unreachable, stopping, drained;
    uint64_t collecting_ms; /* that have passed since the stop with no job left to run */
    uv_timer_t idle, lull, collecting;

    struct ranking deadlines; /* of the tasks that have one */
    uv_timer_t next_deadline;

    SLIST_HEAD(, poller) pollers;
    uint64_t now;      /* when the pollers were last asked */
    uint64_t moved_at; /* when anything last happened */
    uv_prepare_t turn;
    uv_idle_t awake;

    struct spares spare_tasks;
};

extern const struct error core_stopping;

/* turn.c: from here on the core does its work each time that the loop is about to sleep. */
void core_start_turns(struct server *core);
bool core_advance_clients(struct server *core);

/* stop.c: whether a stop has nothing left to wait for. */
bool core_is_drained(const struct server *core);

/* After a change to the clients or the names. */
void core_watch_idleness(struct server *core);
/* After a client has gone: glibc would keep the most that the daemon ever held. */
void core_tidy_soon(struct server *core);
/* False from a loss until the device is back. */
bool core_has_device(const struct server *core);

/* Ends the named buffers, and the users that have nothing else. */
void core_forget_names(struct server *core);

void client_activate(struct client *client);
/* Puts a task whose phase has run back at the head of the inbox. */
void client_resume(struct client *client, struct task *task);
/* Takes an active client's requests as far as they go, and frees it if it is closed and has none.
 * Returns whether any of them moved. */
bool client_advance(struct client *client);
/* NULL if the request of that id has not come, or has been answered. */
struct task *client_find_task(const struct client *client, uint64_t id);
/* Answers the requests that still wait for an earlier one, since that can no longer be accepted. */
void client_refuse_held(struct client *client);

#endif

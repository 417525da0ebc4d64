/* Clients, and the users that they belong to. */
#pragma once

#include "daemon/device/batcher.h"
#include "daemon/memory/name_table.h"
#include "daemon/program/plan_cache.h"
#include "daemon/server/exchange.h"
#include "daemon/server/id_window.h"

/* One connection's requests and replies may hold this much at once. It is twice what libvkmill
 * keeps in flight, since the daemon may count a reply for a moment after the client has it. */
#define CLIENT_MAX_BYTES (UINT64_C(128) << 20)

TAILQ_HEAD(task_list, task);
TAILQ_HEAD(charge_list, charge);

/* A user is all the clients of one uid, and its named buffers. It lasts while it has either. */
struct user {
    struct user_queue queue;
    LIST_ENTRY(user) link;
    uid_t uid;
    unsigned clients, connected; /* `clients` includes those that are closed but have tasks. */
    struct name_table names;
    LIST_HEAD(, lock) locks; /* the names that the user's clients have locked */
    uint32_t lock_count;
    /* The user's processes share their plans, and the cache's timing tells other users nothing. */
    struct plan_cache plans;

    /* These count against the user's quotas. */
    uint64_t jobs;
    uint64_t message_bytes; /* in the user's tasks, and in the transports */
    struct buffer_account buffers;
    struct shared_account shared;
    uint64_t scratch_bytes, inline_bytes;
    struct charge_list device_waiters, inline_waiters; /* jobs that wait under a quota */
};

/* A client is one connection. Once it is closed, it lasts until its tasks have ended. */
struct client {
    struct server *server;
    struct user *user;
    TAILQ_ENTRY(client) link, active_link;
    bool active;
    bool closed;
    bool attaching; /* One of the client's `share` requests is in `to_attach`, or with a thread. */
    struct buffer_table buffers;
    struct program_table programs;

    /* This has every task until it is answered. Those that are not held are in their order of
     * effect. */
    struct task_list tasks;
    /* A task passes through `held` and `inbox`. A job then waits in `ready`, and a `share` in
     * `shares`. */
    struct task_list held;   /* tasks that wait for a request which they must follow */
    struct task_list inbox;  /* Only the first task is performed, so tasks take effect in order. */
    struct task_list shares; /* `share` requests behind the one that is attaching */
    struct job_queue ready;  /* prepared jobs that wait for a batch */
    struct task *awaited;    /* The inbox stands still while this job is polled or has phases. */

    uint32_t task_count, repeat_count;
    uint32_t overtaking_count;  /* Tasks that overtake have a limit of their own. */
    uint32_t deep_jobs;         /* how many more jobs are to be batched, even if they are small */
    uint32_t unwritten_results; /* new buffers whose jobs may still fail */
    uint64_t task_bytes, repeat_bytes, transport_bytes;
    uint64_t scratch_bytes; /* device memory that the client's jobs hold or are about to get */
    uint64_t result_bytes;  /* device memory in the new buffers of jobs that have not ended */

    uint64_t next_piece_due_ms; /* Until then, a stop waits for the rest of a download. */
    struct id_window ids;
};

struct clients {
    LIST_HEAD(, user) users;
    TAILQ_HEAD(, client) all;
    TAILQ_HEAD(, client) active; /* the clients that have a task in their inbox, or are closed */
};

/* clients_find_user() returns NULL if the uid has no client and no named buffer. */
struct user *clients_find_user(const struct clients *clients, uid_t uid);
bool clients_hold_names(const struct clients *clients);
/* clients_forget_device() ends all that clients had on the device: their named buffers, their
 * cached plans, and the count of their resident bytes. */
void clients_forget_device(struct clients *clients);

/* client_create() returns NULL if host memory runs out. */
struct client *client_create(struct server *server, uid_t uid);
/* client_destroy() frees a closed client that has no task and is not active. */
void client_destroy(struct client *client);
/* The loop looks at an active client's inbox on each turn. */
void client_set_active(struct client *client, bool active);
/* client_refuse() answers a request that has no task with an error, and counts the error. */
void client_refuse(struct client *client, struct exchange *exchange, uint64_t id,
                   const struct error *error);
void client_refuse_duplicate(struct client *client, struct exchange *exchange, uint64_t id);

/* A task is the server's state of one request, from its arrival to its reply. What the task does in
 * between is up to the handler of its command. */
#pragma once

#include "daemon/server/state.h"
#include "proto/reply.h"

/* A copy of this size takes about as long as handing it to a thread and back. */
#define TASK_LARGE_COPY (UINT64_C(256) << 10)

enum task_state {
    TASK_HELD,     /* The task waits for a request that it must follow. */
    TASK_IN_INBOX, /* The task waits for its turn, or is being performed. */
    TASK_READY,    /* The task's job waits for a batch. */
    TASK_BEGUN,    /* The task has had an effect, or some of its job has been submitted. */
};

/* This is the part that every command's task has. A command that needs more declares a struct that
 * begins with this one. The client owns the task, which frees itself once it is answered. */
struct task {
    struct priority_entry deadline;
    const struct handler *handler;
    struct client *client;
    TAILQ_ENTRY(task) link;         /* in the client's `tasks` */
    TAILQ_ENTRY(task) waiting_link; /* in the one list where the task waits */
    enum task_state state;
    vkm_status withdrawal; /* VKM_CANCELLED or VKM_EXPIRED, if the task is to go no further */
    bool failed;           /* The reply is `error`. */
    bool in_thread;        /* A thread is using the task, which must stay first in its inbox. */
    struct exchange *exchange;
    STAILQ_HEAD(, exchange) repeats; /* requests with the same id, to be refused after the reply */
    struct program *program;
    struct request request; /* the task's own, but with the program's steps */
    size_t size;            /* the whole allocation */
    uint64_t client_bytes;  /* The client is charged for the request and the reply's data. */
    uint64_t user_bytes;    /* The user is also charged for the task and the program. */
    uint64_t arrived_at;    /* exact only if the request has stats or a deadline */
    void *reply;

    /* task_create() does not zero these. */
    struct error error;
    uv_work_t work;
};

/* A handler says what one command does. Its functions are listed in the order of their calls, and
 * each may be NULL. */
struct handler {
    size_t size;          /* the size of the command's task, if that is more than a struct task */
    bool only_asks;       /* The request changes nothing, and so may pass a job between phases. */
    bool overtakes;       /* The request is performed from anywhere in the inbox. */
    bool outlives_client; /* The request is performed even if its client has gone. */

    /* plan() completes a checked program that did not come from the plan cache. */
    bool (*plan)(struct client *client, struct program *program, struct error *error);
    /* array_bytes() returns how many bytes the task needs after its struct. */
    size_t (*array_bytes)(const struct program *program);
    /* init() sets up the command's part of a new task, which may have failed already. */
    void (*init)(struct task *task);
    /* perform() is called while the task is first in its inbox, until it stops waiting. It does the
     * command's work or, for a job, prepares that. If it fails, it sets the task's error. */
    enum progress (*perform)(struct task *task);
    /* enqueue() takes over a task that was performed, with success or not, and has left the inbox.
     * It sees to it that task_answer() is called. Without it, the task is answered at once. */
    void (*enqueue)(struct task *task);
    /* before_reply() gives back what the task holds, however far it got, except what the reply
     * needs. */
    void (*before_reply)(struct task *task);
    /* pack_reply() packs a successful reply. Without it, the reply says only "ok". */
    void (*pack_reply)(msgpack_packer *packer, const struct task *task);
    /* after_reply() gives back what the reply needed. */
    void (*after_reply)(struct task *task);
};

/* task_create() returns a task that is in no queue, or NULL if host memory runs out. The task takes
 * over the caller's reference to the program. With a `fault`, the task starts as failed. */
struct task *task_create(struct client *client, struct exchange *exchange,
                         const struct request *request, struct program *program,
                         const struct handler *handler, const struct error *fault);
/* task_find() returns NULL if the request of that id has not come, or has been answered. */
struct task *task_find(const struct client *client, uint64_t id);

/* task_answer() ends a task that is in no queue, now or once a thread has written its reply. */
void task_answer(struct task *task);
void task_fail(struct task *task, const struct error *error);

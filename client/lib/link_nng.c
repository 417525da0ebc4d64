#include "client/lib/link_nng.h"

#include <nng/nng.h>
#include <nng/protocol/reqrep0/req.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/fork.h"
#include "proto/bounds.h"

/* nng cannot be told never to redial, only to wait a random part of this long: about six days. */
#define REDIAL_MS (INT32_MAX / 4)

/* One request in flight. */
struct slot {
    struct rpc *link;
    struct slot *next;
    struct slot *next_idle;
    nng_ctx context;
    nng_aio *aio;
    bool sending;
    void *token;
};

struct rpc {
    nng_socket socket;
    rpc_answer *answer;
    pthread_mutex_t lock; /* guards the rest, and is held while any send or receive starts */
    struct slot *slots;
    struct slot *idle;
    bool connected;
    bool ended;
};

/* Of the process that started nng, or 0. nng aborts when it is called in a fork of that one. */
static atomic_uint starter_generation;

static void free_message(void *message) {
    nng_msg_free(message);
}

/* Cancelling completes each request through its callback, so a reply that nng has already matched
 * still wins. Needs the lock. */
static void end(struct rpc *link) {
    if (link->ended)
        return;
    link->ended = true;
    for (struct slot *slot = link->slots; slot; slot = slot->next)
        nng_aio_cancel(slot->aio);
}

static void on_pipe(nng_pipe pipe, nng_pipe_ev event, void *argument) {
    struct rpc *link = argument;
    pthread_mutex_lock(&link->lock);
    bool redialled = event == NNG_PIPE_EV_ADD_PRE && link->connected;
    if (link->connected)
        end(link);
    link->connected = true;
    pthread_mutex_unlock(&link->lock);
    /* A new connection has none of the buffers, and REQ may send it the unanswered requests. */
    if (redialled)
        nng_pipe_close(pipe);
}

static void on_progress(void *argument) {
    struct slot *slot = argument;
    struct rpc *link = slot->link;
    struct link_reply reply = {0};

    pthread_mutex_lock(&link->lock);
    bool succeeded = nng_aio_result(slot->aio) == 0;
    bool was_sending = slot->sending;
    slot->sending = false;
    if (succeeded && was_sending && !link->ended) {
        nng_ctx_recv(slot->context, slot->aio);
        pthread_mutex_unlock(&link->lock);
        return;
    }
    nng_msg *message = nng_aio_get_msg(slot->aio);
    if (succeeded && !was_sending) {
        reply =
            (struct link_reply){nng_msg_body(message), nng_msg_len(message), message, free_message};
    } else {
        if (!succeeded && was_sending)
            nng_msg_free(message);
        end(link);
    }
    void *token = slot->token;
    slot->next_idle = link->idle;
    link->idle = slot;
    pthread_mutex_unlock(&link->lock);

    link->answer(token, reply);
}

/* Needs the lock. */
static struct slot *take_slot(struct rpc *link) {
    struct slot *slot = link->idle;
    if (slot) {
        link->idle = slot->next_idle;
        return slot;
    }
    slot = calloc(1, sizeof *slot);
    if (!slot)
        return NULL;
    if (nng_aio_alloc(&slot->aio, on_progress, slot) != 0 ||
        nng_ctx_open(&slot->context, link->socket) != 0) {
        nng_aio_free(slot->aio);
        free(slot);
        return NULL;
    }
    slot->link = link;
    slot->next = link->slots;
    link->slots = slot;
    return slot;
}

static nng_msg *join(const struct iovec *parts, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].iov_len;
    nng_msg *message = NULL;
    if (nng_msg_alloc(&message, size) != 0)
        return NULL;
    char *next = nng_msg_body(message);
    for (size_t i = 0; i < count; i++) {
        if (parts[i].iov_len)
            next = mempcpy(next, parts[i].iov_base, parts[i].iov_len);
    }
    return message;
}

bool rpc_send(struct rpc *link, const struct iovec *parts, size_t count, void *token,
              struct error *error) {
    nng_msg *message = join(parts, count);
    if (!message)
        return FAIL(error, VKM_NO_MEMORY, "no host memory for a request");

    pthread_mutex_lock(&link->lock);
    bool ended = link->ended;
    struct slot *slot = ended ? NULL : take_slot(link);
    if (slot) {
        slot->token = token;
        slot->sending = true;
        nng_aio_set_msg(slot->aio, message);
        nng_ctx_send(slot->context, slot->aio);
    }
    pthread_mutex_unlock(&link->lock);
    if (slot)
        return true;

    nng_msg_free(message);
    if (ended)
        return FAIL(error, VKM_NO_DAEMON, "the connection to the daemon has ended");
    return FAIL(error, VKM_NO_MEMORY, "no host memory to keep track of a request");
}

/* The first socket starts nng's threads, which inherit this mask and so leave the program's signals
 * to its own threads. */
static int open_socket(nng_socket *socket) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = nng_req0_open(socket);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

static int dial(struct rpc *link, const char *url) {
    int result = open_socket(&link->socket);
    nng_socket socket = link->socket;
    if (!result)
        result = nng_socket_set_ms(socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE);
    if (!result)
        result = nng_socket_set_ms(socket, NNG_OPT_RECONNMINT, REDIAL_MS);
    if (!result)
        result = nng_socket_set_size(socket, NNG_OPT_RECVMAXSZ, 2 * PROTO_MAX_MESSAGE_BYTES);
    if (!result)
        result = nng_pipe_notify(socket, NNG_PIPE_EV_ADD_PRE, on_pipe, link);
    if (!result)
        result = nng_pipe_notify(socket, NNG_PIPE_EV_REM_POST, on_pipe, link);
    return result ? result : nng_dial(socket, url, NULL, 0);
}

static void explain_dial(int result, const char *address, struct error *error) {
    const char *cause = nng_strerror(result);
    switch (result) {
    case NNG_EPERM:
        error_set(error, VKM_DENIED, "cannot connect to %s: %s", address, cause);
        break;
    case NNG_EINVAL:
    case NNG_ENOTSUP:
    case NNG_EADDRINVAL:
        error_set(error, VKM_BAD_ARGUMENT, "%s is no address that nng takes: %s", address, cause);
        break;
    case NNG_ENOMEM:
    case NNG_ENOFILES:
        error_set(error, result == NNG_ENOMEM ? VKM_NO_MEMORY : VKM_FAILED,
                  "cannot make a socket for %s: %s", address, cause);
        break;
    default:
        error_set(error, VKM_NO_DAEMON, "no daemon answers at %s: %s", address, cause);
    }
}

struct rpc *rpc_open(const char *url, rpc_answer *answer, struct error *error) {
    if (starter_generation && starter_generation != fork_generation) {
        error_set(error, VKM_FORKED,
                  "nng cannot work in a child that was forked after its parent connected to a "
                  "URL: give the daemon's directory as the address, or fork first");
        return NULL;
    }
    starter_generation = fork_generation;
    struct rpc *link = calloc(1, sizeof *link);
    if (!link) {
        error_set(error, VKM_NO_MEMORY, "no host memory for a connection");
        return NULL;
    }
    link->answer = answer;
    pthread_mutex_init(&link->lock, NULL);
    int result = dial(link, url);
    if (result == 0)
        return link;
    explain_dial(result, url, error);
    rpc_close(link);
    return NULL;
}

void rpc_close(struct rpc *link) {
    if (!link)
        return;
    pthread_mutex_lock(&link->lock);
    end(link);
    pthread_mutex_unlock(&link->lock);
    for (struct slot *slot = link->slots; slot; slot = slot->next)
        nng_aio_stop(slot->aio);
    /* This closes the contexts too, and returns after the last call of on_pipe(). */
    nng_close(link->socket);
    while (link->slots) {
        struct slot *slot = link->slots;
        link->slots = slot->next;
        nng_aio_free(slot->aio);
        free(slot);
    }
    pthread_mutex_destroy(&link->lock);
    free(link);
}

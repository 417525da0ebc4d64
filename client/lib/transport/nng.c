#include "client/lib/transport/nng.h"

#include <nng/nng.h>
#include <nng/protocol/reqrep0/req.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/base/fork.h"
#include "proto/bounds.h"

/* nng cannot be told never to redial, only to wait a random part of this long: about six days. */
#define REDIAL_MS (INT32_MAX / 4)

/* An nng context, which carries one request at a time. */
struct slot {
    struct nng_transport *transport;
    struct slot *next;
    struct slot *next_idle;
    nng_ctx context;
    nng_aio *aio;
    bool sending;
    void *token;
};

struct nng_transport {
    nng_socket socket;
    reply_callback *on_reply;
    pthread_mutex_t lock; /* guards the rest, and is held while any send or receive starts */
    struct slot *slots;
    struct slot *idle;
    bool connected;
    bool ended;
};

/* The fork generation that started nng, or 0. nng aborts if a later generation calls it. */
static atomic_uint starter_generation;

static void free_message(void *message) {
    nng_msg_free(message);
}

/* Cancelling completes each request through its callback, so a reply that nng has already matched
 * still wins. The caller holds the lock. */
static void end(struct nng_transport *transport) {
    if (transport->ended)
        return;
    transport->ended = true;
    for (struct slot *slot = transport->slots; slot; slot = slot->next)
        nng_aio_cancel(slot->aio);
}

static void on_pipe(nng_pipe pipe, nng_pipe_ev event, void *argument) {
    struct nng_transport *transport = argument;
    pthread_mutex_lock(&transport->lock);
    bool redialled = event == NNG_PIPE_EV_ADD_PRE && transport->connected;
    if (transport->connected)
        end(transport);
    transport->connected = true;
    pthread_mutex_unlock(&transport->lock);
    /* A new connection has none of the buffers, and REQ may send it the unanswered requests. */
    if (redialled)
        nng_pipe_close(pipe);
}

static void on_progress(void *argument) {
    struct slot *slot = argument;
    struct nng_transport *transport = slot->transport;
    struct raw_reply reply = {0};

    pthread_mutex_lock(&transport->lock);
    bool succeeded = nng_aio_result(slot->aio) == 0;
    bool was_sending = slot->sending;
    slot->sending = false;
    if (succeeded && was_sending && !transport->ended) {
        nng_ctx_recv(slot->context, slot->aio);
        pthread_mutex_unlock(&transport->lock);
        return;
    }
    nng_msg *message = nng_aio_get_msg(slot->aio);
    if (succeeded && !was_sending) {
        reply = (struct raw_reply){.bytes = nng_msg_body(message),
                                   .size = nng_msg_len(message),
                                   .allocation = message,
                                   .release = free_message};
    } else {
        if (!succeeded && was_sending)
            nng_msg_free(message);
        end(transport);
    }
    void *token = slot->token;
    slot->next_idle = transport->idle;
    transport->idle = slot;
    pthread_mutex_unlock(&transport->lock);

    transport->on_reply(token, reply);
}

/* Gives an idle slot or a new one. The caller holds the lock. */
static struct slot *take_slot(struct nng_transport *transport) {
    struct slot *slot = transport->idle;
    if (slot) {
        transport->idle = slot->next_idle;
        return slot;
    }
    slot = calloc(1, sizeof *slot);
    if (!slot)
        return NULL;
    if (nng_aio_alloc(&slot->aio, on_progress, slot) != 0 ||
        nng_ctx_open(&slot->context, transport->socket) != 0) {
        nng_aio_free(slot->aio);
        free(slot);
        return NULL;
    }
    slot->transport = transport;
    slot->next = transport->slots;
    transport->slots = slot;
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

bool nng_transport_send(struct nng_transport *transport, const struct iovec *parts, size_t count,
                        void *token, struct error *error) {
    nng_msg *message = join(parts, count);
    if (!message)
        return FAIL(error, VKM_NO_MEMORY, "no host memory for a request");

    pthread_mutex_lock(&transport->lock);
    bool ended = transport->ended;
    struct slot *slot = ended ? NULL : take_slot(transport);
    if (slot) {
        slot->token = token;
        slot->sending = true;
        nng_aio_set_msg(slot->aio, message);
        nng_ctx_send(slot->context, slot->aio);
    }
    pthread_mutex_unlock(&transport->lock);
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

static int dial(struct nng_transport *transport, const char *url) {
    int result = open_socket(&transport->socket);
    nng_socket socket = transport->socket;
    if (!result)
        result = nng_socket_set_ms(socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE);
    if (!result)
        result = nng_socket_set_ms(socket, NNG_OPT_RECONNMINT, REDIAL_MS);
    if (!result)
        result = nng_socket_set_size(socket, NNG_OPT_RECVMAXSZ, 2 * PROTO_MAX_MESSAGE_BYTES);
    if (!result)
        result = nng_pipe_notify(socket, NNG_PIPE_EV_ADD_PRE, on_pipe, transport);
    if (!result)
        result = nng_pipe_notify(socket, NNG_PIPE_EV_REM_POST, on_pipe, transport);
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

struct nng_transport *nng_transport_open(const char *url, reply_callback *on_reply,
                                         struct error *error) {
    if (starter_generation && starter_generation != fork_generation)
        return FAIL_NULL(
            error, VKM_FORKED,
            "nng cannot work in a child that was forked after its parent connected to a "
            "URL: give the daemon's directory as the address, or fork first");
    starter_generation = fork_generation;
    struct nng_transport *transport = calloc(1, sizeof *transport);
    if (!transport)
        return FAIL_NULL(error, VKM_NO_MEMORY, "no host memory for a connection");
    transport->on_reply = on_reply;
    pthread_mutex_init(&transport->lock, NULL);
    int result = dial(transport, url);
    if (result == 0)
        return transport;
    explain_dial(result, url, error);
    nng_transport_end(transport);
    nng_transport_close(transport);
    return NULL;
}

void nng_transport_end(struct nng_transport *transport) {
    pthread_mutex_lock(&transport->lock);
    end(transport);
    pthread_mutex_unlock(&transport->lock);
    for (struct slot *slot = transport->slots; slot; slot = slot->next)
        nng_aio_stop(slot->aio);
}

void nng_transport_close(struct nng_transport *transport) {
    if (!transport)
        return;
    /* This closes the contexts too, and returns after the last call of on_pipe(). */
    nng_close(transport->socket);
    while (transport->slots) {
        struct slot *slot = transport->slots;
        transport->slots = slot->next;
        nng_aio_free(slot->aio);
        free(slot);
    }
    pthread_mutex_destroy(&transport->lock);
    free(transport);
}

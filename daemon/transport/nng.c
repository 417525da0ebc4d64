/* nng calls back on threads of its own. Those only queue an event and wake the loop, which does
 * everything else. Each request has a REP context to itself until its reply is on its way. */
#include "daemon/transport/nng.h"

#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/log.h"
#include "proto/address.h"
#include "proto/bounds.h"

/* Contexts that wait for a request. Only the loop replaces them, so this also bounds what nng can
 * take in while the loop is busy. */
#define RECEIVERS 32
/* Contexts kept for reuse: enough for one client's full load. */
#define MAX_SPARES PROTO_MAX_IN_FLIGHT
/* A client that leaves this many replies unread, refusals included, is cut off. */
#define MAX_UNREAD_REPLIES (16 * PROTO_MAX_IN_FLIGHT)

/* nng says when it starts to write a reply, but not when it has finished, and closing the socket
 * cuts the reply short. So shutdown gives each reply time by its size. */
#define LINGER_MS 50
#define LINGER_BYTES_PER_MS 8192

/* A connection past a quota stays, to be told so, until this many more have been refused. */
#define MAX_REFUSED 32

/* nng unlinks its path as it closes, whoever's socket is there by then. So it binds this name, and
 * the socket is moved. */
#define IPC_SCHEME "ipc://"
#define BINDING_NAME "rpc.new"

#define NO_USER ((uid_t)-1)

struct event {
    STAILQ_ENTRY(event) link;
    enum { PEER_OPENED, PEER_CLOSED, RECEIVED, SENT } kind;
    struct peer *peer;
    struct call *call;
};
STAILQ_HEAD(event_list, event);

struct peer {
    nng_pipe pipe; /* first, as the key */
    uid_t uid;
    struct event opened, closed;
    struct client *client; /* NULL if it was refused, and once it is closed */
    struct error refusal;
    unsigned references; /* one until it is closed, and one for each call */
    unsigned unread_replies;
    uint64_t unread_bytes;
};

struct call {
    struct exchange exchange; /* first, for call_of() */
    LIST_ENTRY(call) link;
    SLIST_ENTRY(call) spare_link;
    struct rpc *rpc;
    nng_ctx context;
    nng_aio *aio;
    struct event event; /* its peer is NULL for a request that cannot be answered */
    nng_msg *request, *reply;
    size_t reply_size;
};

struct rpc {
    struct poller poller; /* first, for poll_events() */
    struct server *core;
    nng_socket socket;
    bool has_socket;
    uv_async_t wake;
    atomic_bool has_events;

    pthread_mutex_t lock; /* of the next two */
    struct event_list events;
    void *peers; /* of tsearch(), by pipe */

    LIST_HEAD(, call) calls;
    SLIST_HEAD(, call) spares;
    unsigned spare_count, receivers, peer_count, sending;
    nng_pipe refused[MAX_REFUSED];
    unsigned refusals;
    bool closed;
    uint64_t quiet_at;
};

static int by_pipe(const void *left, const void *right) {
    int a = nng_pipe_id(*(const nng_pipe *)left), b = nng_pipe_id(*(const nng_pipe *)right);
    return (a > b) - (a < b);
}

/* These run on nng's threads. A peer is found and its event queued under one lock, so no request
 * follows its peer's end in the queue. */

static struct peer *find_peer(struct rpc *rpc, nng_pipe pipe) {
    struct peer **node = tfind(&pipe, &rpc->peers, by_pipe);
    return node ? *node : NULL;
}

static void post_and_unlock(struct rpc *rpc, struct event *event) {
    if (event)
        STAILQ_INSERT_TAIL(&rpc->events, event, link);
    rpc->has_events = true;
    pthread_mutex_unlock(&rpc->lock);
    uv_async_send(&rpc->wake);
}

static void on_pipe_added(nng_pipe pipe, nng_pipe_ev kind, void *context) {
    (void)kind;
    struct rpc *rpc = context;
    struct peer *peer = calloc(1, sizeof *peer);
    if (peer) {
        uint64_t uid = 0;
        peer->pipe = pipe;
        peer->uid = nng_pipe_get_uint64(pipe, NNG_OPT_IPC_PEER_UID, &uid) ? NO_USER : (uid_t)uid;
        peer->opened = (struct event){.kind = PEER_OPENED, .peer = peer};
        peer->closed = (struct event){.kind = PEER_CLOSED, .peer = peer};
    }
    pthread_mutex_lock(&rpc->lock);
    bool added = peer && tsearch(peer, &rpc->peers, by_pipe);
    post_and_unlock(rpc, added ? &peer->opened : NULL);
    if (!added) {
        free(peer);
        nng_pipe_close(pipe);
    }
}

static void on_pipe_removed(nng_pipe pipe, nng_pipe_ev kind, void *context) {
    (void)kind;
    struct rpc *rpc = context;
    pthread_mutex_lock(&rpc->lock);
    struct peer *peer = find_peer(rpc, pipe);
    if (peer)
        tdelete(peer, &rpc->peers, by_pipe);
    post_and_unlock(rpc, peer ? &peer->closed : NULL);
}

static void on_aio(void *context) {
    struct call *call = context;
    bool succeeded = nng_aio_result(call->aio) == 0;
    pthread_mutex_lock(&call->rpc->lock);
    if (call->event.kind == RECEIVED && succeeded) {
        call->request = nng_aio_get_msg(call->aio);
        call->event.peer = find_peer(call->rpc, nng_msg_get_pipe(call->request));
    } else if (succeeded) {
        call->reply = NULL; /* nng owns it now */
    }
    post_and_unlock(call->rpc, &call->event);
}

/* The rest runs on the loop. */

static struct call *call_of(struct exchange *exchange) {
    return (struct call *)exchange;
}

static void release_peer(struct peer *peer) {
    if (peer && --peer->references == 0)
        free(peer);
}

static void free_message(nng_msg **message) {
    if (*message)
        nng_msg_free(*message);
    *message = NULL;
}

static void destroy_call(struct call *call) {
    LIST_REMOVE(call, link);
    nng_ctx_close(call->context);
    nng_aio_free(call->aio);
    free(call);
}

static void recycle(struct call *call) {
    struct rpc *rpc = call->rpc;
    free_message(&call->request);
    free_message(&call->reply);
    release_peer(call->event.peer);
    call->event.peer = NULL;
    if (rpc->spare_count == MAX_SPARES) {
        destroy_call(call);
        return;
    }
    SLIST_INSERT_HEAD(&rpc->spares, call, spare_link);
    rpc->spare_count++;
}

static void *reserve_reply(struct exchange *exchange, size_t size) {
    struct call *call = call_of(exchange);
    call->reply_size = size;
    if (nng_msg_alloc(&call->reply, size) == 0)
        return nng_msg_body(call->reply);
    nng_pipe_close(call->event.peer->pipe);
    return NULL;
}

static void send_reply(struct exchange *exchange) {
    struct call *call = call_of(exchange);
    struct peer *peer = call->event.peer;
    free_message(&call->request);
    peer->unread_bytes += call->reply_size;
    if (++peer->unread_replies == MAX_UNREAD_REPLIES) {
        log_warning("closing a connection (uid %ju) that does not read its replies",
                    (uintmax_t)peer->uid);
        nng_pipe_close(peer->pipe);
    }
    if (peer->client && !client_hold_bytes(peer->client, call->reply_size))
        nng_pipe_close(peer->pipe);
    call->rpc->sending++;
    call->event.kind = SENT;
    nng_aio_set_msg(call->aio, call->reply);
    nng_ctx_send(call->context, call->aio);
}

static void drop_call(struct exchange *exchange) {
    recycle(call_of(exchange));
}

static const struct transport door = {reserve_reply, send_reply, drop_call};

static struct call *take_call(struct rpc *rpc) {
    struct call *call = SLIST_FIRST(&rpc->spares);
    if (call) {
        SLIST_REMOVE_HEAD(&rpc->spares, spare_link);
        rpc->spare_count--;
        return call;
    }
    call = calloc(1, sizeof *call);
    if (!call)
        return NULL;
    call->rpc = rpc;
    LIST_INSERT_HEAD(&rpc->calls, call, link);
    if (nng_aio_alloc(&call->aio, on_aio, call) == 0 &&
        nng_ctx_open(&call->context, rpc->socket) == 0)
        return call;
    destroy_call(call);
    return NULL;
}

/* Without memory for more, the contexts in use come back and serve. */
static void post_receivers(struct rpc *rpc) {
    for (struct call *call; rpc->receivers < RECEIVERS && (call = take_call(rpc));) {
        rpc->receivers++;
        call->event = (struct event){.kind = RECEIVED, .call = call};
        nng_ctx_recv(call->context, call->aio);
    }
}

static void on_received(struct rpc *rpc, struct call *call) {
    struct peer *peer = call->event.peer;
    rpc->receivers--;
    if (peer)
        peer->references++;
    if (!peer || rpc->closed) {
        recycle(call);
        return;
    }
    call->exchange = (struct exchange){.transport = &door,
                                       .bytes = nng_msg_body(call->request),
                                       .size = nng_msg_len(call->request),
                                       .unread_bytes = peer->unread_bytes};
    if (peer->client)
        client_receive(peer->client, &call->exchange);
    else
        exchange_refuse(&call->exchange, &peer->refusal);
}

static void on_sent(struct rpc *rpc, struct call *call) {
    uint64_t quiet_at = uv_now(rpc->wake.loop) + LINGER_MS + call->reply_size / LINGER_BYTES_PER_MS;
    rpc->quiet_at = MAX(rpc->quiet_at, quiet_at);
    rpc->sending--;
    struct peer *peer = call->event.peer;
    peer->unread_replies--;
    peer->unread_bytes -= call->reply_size;
    if (peer->client)
        client_release_bytes(peer->client, call->reply_size);
    recycle(call);
}

static void on_opened(struct rpc *rpc, struct peer *peer) {
    rpc->peer_count++;
    peer->references = 1;
    peer->client = client_open(rpc->core, peer->uid, &peer->refusal);
    if (peer->client)
        return;
    nng_pipe *place = &rpc->refused[rpc->refusals++ % MAX_REFUSED];
    nng_pipe_close(*place); /* Of one that has gone, or of none, this does nothing. */
    *place = peer->pipe;
}

static void close_peer(void *node) {
    struct peer *peer = node;
    if (peer->client)
        client_close(peer->client);
    peer->client = NULL;
    release_peer(peer);
}

static void handle_events(struct rpc *rpc) {
    struct event_list events = STAILQ_HEAD_INITIALIZER(events);
    pthread_mutex_lock(&rpc->lock);
    STAILQ_CONCAT(&events, &rpc->events);
    rpc->has_events = false;
    pthread_mutex_unlock(&rpc->lock);
    for (struct event *event = STAILQ_FIRST(&events), *next; event; event = next) {
        next = STAILQ_NEXT(event, link);
        switch (event->kind) {
        case PEER_OPENED:
            on_opened(rpc, event->peer);
            break;
        case PEER_CLOSED:
            rpc->peer_count--;
            close_peer(event->peer);
            break;
        case RECEIVED:
            on_received(rpc, event->call);
            break;
        case SENT:
            on_sent(rpc, event->call);
            break;
        }
    }
}

static bool poll_events(struct poller *poller, uint64_t now) {
    (void)now;
    struct rpc *rpc = (struct rpc *)poller;
    if (!rpc->has_events)
        return false;
    handle_events(rpc);
    post_receivers(rpc);
    return true;
}

/* Waking the loop is enough: its turn polls. */
static void on_wake(uv_async_t *wake) {
    (void)wake;
}

const char *rpc_nng_release(void) {
    return nng_version();
}

static int listen_at(struct rpc *rpc, const char *url) {
    nng_listener listener;
    int result = nng_rep0_open(&rpc->socket);
    rpc->has_socket = result == 0;
    /* A request somewhat past the limit gets an error that says so; nng only hangs up. */
    const size_t largest = 2 * PROTO_MAX_MESSAGE_BYTES + sizeof(uint32_t); /* with REQ's header */
    if (result == 0)
        result = nng_socket_set_size(rpc->socket, NNG_OPT_RECVMAXSZ, largest);
    if (result == 0)
        result = nng_pipe_notify(rpc->socket, NNG_PIPE_EV_ADD_PRE, on_pipe_added, rpc);
    if (result == 0)
        result = nng_pipe_notify(rpc->socket, NNG_PIPE_EV_REM_POST, on_pipe_removed, rpc);
    if (result == 0)
        result = nng_listener_create(&listener, rpc->socket, url);
    if (result == 0)
        result = nng_listener_set_int(listener, NNG_OPT_IPC_PERMISSIONS, 0600);
    return result == 0 ? nng_listener_start(listener, 0) : result;
}

bool rpc_open(struct rpc **opened, uv_loop_t *loop, struct server *core,
              struct directory *directory, struct error *error) {
    char url[ADDRESS_URL_SIZE];
    snprintf(url, sizeof url, IPC_SCHEME "%s/" BINDING_NAME, directory->path);
    struct rpc *rpc = *opened = calloc(1, sizeof *rpc);
    if (!rpc)
        return FAIL(error, VKM_NO_MEMORY, "no host memory to listen");
    rpc->core = core;
    pthread_mutex_init(&rpc->lock, NULL);
    STAILQ_INIT(&rpc->events);
    int result = uv_async_init(loop, &rpc->wake, on_wake);
    if (result != 0)
        return FAIL(error, VKM_FAILED, "cannot listen at %s: %s", directory->rpc.path,
                    uv_strerror(result));
    rpc->poller.poll = poll_events;
    server_add_poller(core, &rpc->poller);

    result = listen_at(rpc, url);
    if (result == 0)
        post_receivers(rpc);
    if (rpc->receivers)
        return directory_adopt(directory, &directory->rpc, url + strlen(IPC_SCHEME), error);
    return FAIL(error, VKM_FAILED, "cannot listen at %s: %s", directory->rpc.path,
                nng_strerror(result ? result : NNG_ENOMEM));
}

bool rpc_is_flushed(const struct rpc *rpc) {
    return !rpc->peer_count || (!rpc->sending && uv_now(rpc->wake.loop) >= rpc->quiet_at);
}

void rpc_close(struct rpc *rpc) {
    if (!rpc || !rpc->has_socket)
        return;
    nng_close(rpc->socket);
    for (struct call *call = LIST_FIRST(&rpc->calls); call; call = LIST_NEXT(call, link))
        nng_aio_stop(call->aio);
    rpc->closed = true;
    handle_events(rpc);
    tdestroy(rpc->peers, close_peer);
    rpc->peers = NULL;
}

void rpc_destroy(struct rpc *rpc) {
    if (!rpc)
        return;
    for (struct call *call = LIST_FIRST(&rpc->calls), *next; call; call = next) {
        next = LIST_NEXT(call, link);
        destroy_call(call);
    }
    pthread_mutex_destroy(&rpc->lock);
    free(rpc);
}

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

#include "daemon/base/log.h"
#include "daemon/server/admission.h"
#include "daemon/server/connection.h"
#include "proto/address.h"
#include "proto/bounds.h"
#include "proto/containers.h"

/* This many contexts wait for a request. Only the loop replaces them, so the number also bounds
 * what nng can take in while the loop is busy. */
#define RECEIVERS 32
/* The most contexts kept for reuse, which is enough for one client's full load. */
#define MAX_FREE PROTO_MAX_IN_FLIGHT
/* A client that leaves this many replies unread, refusals included, is cut off. */
#define MAX_UNREAD_REPLIES (16 * PROTO_MAX_IN_FLIGHT)

/* nng says when it starts to write a reply, but not when it has finished, and closing the socket
 * cuts the reply short. So shutdown gives each reply time by its size. */
#define LINGER_MS 50
#define LINGER_BYTES_PER_MS 8192

/* A refused connection stays open, to be told why, until this many more have been refused. */
#define MAX_REFUSED 32

/* nng unlinks its path as it closes, even if another daemon's socket is there by then. So nng binds
 * this name, and the daemon then renames the socket. */
#define IPC_SCHEME "ipc://"
#define FIRST_NAME "rpc.new"

#define NO_USER ((uid_t)-1)

/* What one of nng's threads tells the loop. */
struct event {
    STAILQ_ENTRY(event) link;
    enum { PEER_OPENED, PEER_CLOSED, RECEIVED, SENT } kind;
    struct peer *peer;
    struct rpc_request *request;
};
STAILQ_HEAD(event_list, event);

/* One client's connection. */
struct peer {
    nng_pipe pipe; /* It comes first, as the key for by_pipe(). */
    uid_t uid;
    struct event opened, closed;
    struct client *client; /* NULL if it was refused, and once it is closed */
    struct error refusal;
    unsigned references; /* one until it is closed, and one for each request */
    unsigned unread_replies;
    uint64_t unread_bytes;
};

/* A REP context, and the request that it waits for or answers. It is reused for later requests. */
struct rpc_request {
    struct exchange exchange; /* It comes first, for request_of(). */
    LIST_ENTRY(rpc_request) link;
    SLIST_ENTRY(rpc_request) free_link;
    struct rpc *rpc;
    nng_ctx context;
    nng_aio *aio;
    struct event event; /* Its peer is NULL if the request cannot be answered. */
    nng_msg *message, *reply;
    size_t reply_size;
};

struct rpc {
    struct poller poller; /* It comes first, for poll_events(). */
    struct server *server;
    nng_socket socket;
    bool has_socket;
    uv_async_t wake; /* It needs no callback, since each turn of the loop calls poll_events(). */
    atomic_bool has_events;

    pthread_mutex_t lock; /* It guards the next two. */
    struct event_list events;
    void *peers; /* a tsearch() tree, by pipe */

    LIST_HEAD(, rpc_request) requests;
    SLIST_HEAD(, rpc_request) free_list;
    unsigned free_count, receivers, peer_count, sending;
    nng_pipe refused[MAX_REFUSED];
    unsigned refusals;
    bool closed;
    uint64_t flushed_at;
};

static int by_pipe(const void *left, const void *right) {
    int a = nng_pipe_id(*(const nng_pipe *)left), b = nng_pipe_id(*(const nng_pipe *)right);
    return (a > b) - (a < b);
}

/* The functions from here to on_aio() run on nng's threads. A peer is found and its event queued
 * under one lock, so no request follows its peer's end in the queue. */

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
    struct rpc_request *request = context;
    bool succeeded = nng_aio_result(request->aio) == 0;
    pthread_mutex_lock(&request->rpc->lock);
    if (request->event.kind == RECEIVED && succeeded) {
        request->message = nng_aio_get_msg(request->aio);
        request->event.peer = find_peer(request->rpc, nng_msg_get_pipe(request->message));
    } else if (succeeded) {
        request->reply = NULL; /* nng has taken it. */
    }
    post_and_unlock(request->rpc, &request->event);
}

/* The rest runs on the loop. */

static struct rpc_request *request_of(struct exchange *exchange) {
    return (struct rpc_request *)exchange;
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

static void destroy_request(struct rpc_request *request) {
    LIST_REMOVE(request, link);
    nng_ctx_close(request->context);
    nng_aio_free(request->aio);
    free(request);
}

static void recycle(struct rpc_request *request) {
    struct rpc *rpc = request->rpc;
    free_message(&request->message);
    free_message(&request->reply);
    release_peer(request->event.peer);
    request->event.peer = NULL;
    if (rpc->free_count == MAX_FREE) {
        destroy_request(request);
        return;
    }
    SLIST_INSERT_HEAD(&rpc->free_list, request, free_link);
    rpc->free_count++;
}

static void *reserve_reply(struct exchange *exchange, size_t size) {
    struct rpc_request *request = request_of(exchange);
    request->reply_size = size;
    if (nng_msg_alloc(&request->reply, size) == 0)
        return nng_msg_body(request->reply);
    nng_pipe_close(request->event.peer->pipe);
    return NULL;
}

static void send_reply(struct exchange *exchange) {
    struct rpc_request *request = request_of(exchange);
    struct peer *peer = request->event.peer;
    free_message(&request->message);
    peer->unread_bytes += request->reply_size;
    if (++peer->unread_replies == MAX_UNREAD_REPLIES) {
        log_warning("closing a connection (uid %ju) that does not read its replies",
                    (uintmax_t)peer->uid);
        nng_pipe_close(peer->pipe);
    }
    if (peer->client && !client_hold_bytes(peer->client, request->reply_size))
        nng_pipe_close(peer->pipe);
    request->rpc->sending++;
    request->event.kind = SENT;
    nng_aio_set_msg(request->aio, request->reply);
    nng_ctx_send(request->context, request->aio);
}

static void drop_request(struct exchange *exchange) {
    recycle(request_of(exchange));
}

static const struct transport rpc_transport = {reserve_reply, send_reply, drop_request};

static struct rpc_request *take_request(struct rpc *rpc) {
    struct rpc_request *request = SLIST_FIRST(&rpc->free_list);
    if (request) {
        SLIST_REMOVE_HEAD(&rpc->free_list, free_link);
        rpc->free_count--;
        return request;
    }
    request = calloc(1, sizeof *request);
    if (!request)
        return NULL;
    request->rpc = rpc;
    LIST_INSERT_HEAD(&rpc->requests, request, link);
    if (nng_aio_alloc(&request->aio, on_aio, request) == 0 &&
        nng_ctx_open(&request->context, rpc->socket) == 0)
        return request;
    destroy_request(request);
    return NULL;
}

/* If memory runs out here, the contexts in use become receivers again as they finish. */
static void post_receivers(struct rpc *rpc) {
    for (struct rpc_request *request;
         rpc->receivers < RECEIVERS && (request = take_request(rpc));) {
        rpc->receivers++;
        request->event = (struct event){.kind = RECEIVED, .request = request};
        nng_ctx_recv(request->context, request->aio);
    }
}

static void on_received(struct rpc *rpc, struct rpc_request *request) {
    struct peer *peer = request->event.peer;
    rpc->receivers--;
    if (peer)
        peer->references++;
    if (!peer || rpc->closed) {
        recycle(request);
        return;
    }
    request->exchange = (struct exchange){.transport = &rpc_transport,
                                          .bytes = nng_msg_body(request->message),
                                          .size = nng_msg_len(request->message),
                                          .unread_bytes = peer->unread_bytes};
    if (peer->client)
        client_receive(peer->client, &request->exchange);
    else
        exchange_refuse(&request->exchange, &peer->refusal);
}

static void on_sent(struct rpc *rpc, struct rpc_request *request) {
    uint64_t flushed_at =
        uv_now(rpc->wake.loop) + LINGER_MS + request->reply_size / LINGER_BYTES_PER_MS;
    rpc->flushed_at = MAX(rpc->flushed_at, flushed_at);
    rpc->sending--;
    struct peer *peer = request->event.peer;
    peer->unread_replies--;
    peer->unread_bytes -= request->reply_size;
    if (peer->client)
        client_release_bytes(peer->client, request->reply_size);
    recycle(request);
}

static void on_opened(struct rpc *rpc, struct peer *peer) {
    rpc->peer_count++;
    peer->references = 1;
    peer->client = client_open(rpc->server, peer->uid, &peer->refusal);
    if (peer->client)
        return;
    nng_pipe *place = &rpc->refused[rpc->refusals++ % MAX_REFUSED];
    nng_pipe_close(*place); /* This does nothing if that pipe has gone, or is not set. */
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
            on_received(rpc, event->request);
            break;
        case SENT:
            on_sent(rpc, event->request);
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

bool rpc_open(struct rpc **opened, uv_loop_t *loop, struct server *server,
              struct directory *directory, struct error *error) {
    char url[ADDRESS_URL_SIZE];
    snprintf(url, sizeof url, IPC_SCHEME "%s/" FIRST_NAME, directory->path);
    struct rpc *rpc = *opened = calloc(1, sizeof *rpc);
    if (!rpc)
        return FAIL(error, VKM_NO_MEMORY, "no host memory to listen");
    rpc->server = server;
    pthread_mutex_init(&rpc->lock, NULL);
    STAILQ_INIT(&rpc->events);
    int result = uv_async_init(loop, &rpc->wake, NULL);
    if (result != 0)
        return FAIL(error, VKM_FAILED, "cannot listen at %s: %s", directory->rpc.path,
                    uv_strerror(result));
    rpc->poller.poll = poll_events;
    server_add_poller(server, &rpc->poller);

    result = listen_at(rpc, url);
    if (result == 0)
        post_receivers(rpc);
    if (rpc->receivers)
        return directory_adopt(directory, &directory->rpc, url + strlen(IPC_SCHEME), error);
    return FAIL(error, VKM_FAILED, "cannot listen at %s: %s", directory->rpc.path,
                nng_strerror(result ? result : NNG_ENOMEM));
}

bool rpc_is_flushed(const struct rpc *rpc) {
    return !rpc->peer_count || (!rpc->sending && uv_now(rpc->wake.loop) >= rpc->flushed_at);
}

void rpc_close(struct rpc *rpc) {
    if (!rpc || !rpc->has_socket)
        return;
    nng_close(rpc->socket);
    LIST_EACH(request, &rpc->requests, link)
        nng_aio_stop(request->aio);
    rpc->closed = true;
    handle_events(rpc);
    tdestroy(rpc->peers, close_peer);
    rpc->peers = NULL;
}

void rpc_destroy(struct rpc *rpc) {
    if (!rpc)
        return;
    LIST_EACH_SAFE(request, &rpc->requests, link)
        destroy_request(request);
    pthread_mutex_destroy(&rpc->lock);
    free(rpc);
}

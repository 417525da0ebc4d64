/* An exchange is one request's bytes and the way back for its reply. It is all that the server
 * knows of a transport. */
#pragma once

#include <stdint.h>
#include <sys/queue.h>

#include "proto/error.h"

/* A transport owns the exchange, and embeds it in a struct of its own. */
struct exchange {
    const struct transport *transport;
    const void *bytes; /* The request stays here, unchanged, until the exchange ends. */
    size_t size;
    uint64_t unread_bytes; /* the client's earlier replies that the transport still holds */
    /* This points at the file descriptor that came with the request, or at -1, only during
     * client_receive(). It is NULL if the transport cannot carry descriptors. */
    const int *descriptor;
    STAILQ_ENTRY(exchange) link; /* for the server's use */
};

/* The server calls these on the event loop. */
struct transport {
    /* reserve() returns memory for the reply, which any thread may fill. If there is none, the
     * transport ends the connection and returns NULL. */
    void *(*reserve)(struct exchange *exchange, size_t size);
    /* send() ends the exchange with the reserved reply, and drop() ends it with none. */
    void (*send)(struct exchange *exchange);
    void (*drop)(struct exchange *exchange);
};

/* exchange_fail() ends the exchange with an error for the request of that id. */
void exchange_fail(struct exchange *exchange, uint64_t id, const struct error *error);
/* exchange_refuse() does the same for a request that has not been decoded, as on a connection that
 * client_open() refused. */
void exchange_refuse(struct exchange *exchange, const struct error *error);

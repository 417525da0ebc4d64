/* The transport for a URL: an nng REQ socket, whose own threads bring the replies. */
#pragma once

#include "client/lib/transport/transport.h"

/* A socket and its requests in flight. It is thread-safe. */
struct nng_transport;

/* The transport calls this exactly once for each request that it accepts, from any thread, but
 * never from within nng_transport_send(). The callback owns the reply, and must not call the
 * transport. */
typedef void reply_callback(void *token, struct raw_reply reply);

struct nng_transport *nng_transport_open(const char *url, reply_callback *on_reply,
                                         struct error *error);
/* nng_transport_end() refuses further requests, and returns once all have had their callback. */
void nng_transport_end(struct nng_transport *transport);
/* nng_transport_close() frees a transport that has been ended. NULL is allowed. */
void nng_transport_close(struct nng_transport *transport);

/* nng_transport_send() copies the parts into one request, and starts it without blocking. */
bool nng_transport_send(struct nng_transport *transport, const struct iovec *parts, size_t count,
                        void *token, struct error *error);

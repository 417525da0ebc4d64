/* A connection to the daemon, through either transport. It numbers the requests, sends them in
 * order and within the daemon's limits, matches replies to them, and lets threads wait for those.
 * In every wait here, a negative timeout is for ever. */
#pragma once

#include <pthread.h>

#include "client/lib/connection/message.h"

/* A client owns one connection, which any threads may share. */
struct connection;
/* One request that has been sent, and its reply. It belongs to one thread at a time. A request is
 * "answered" once its reply has come, or the connection has ended without one. */
struct exchange;

/* What the daemon said in reply to `hello`. It does not change once the connection is open. */
struct daemon_info {
    uint64_t max_message_bytes;
    uint64_t max_in_flight;
    uint64_t max_programs;
    uint64_t user_queue, user_queue_bytes; /* limits that all of the user's connections share */
    char cpu_name[128];                    /* the device's name if it is a CPU, or else "" */
    char ulimits[128];                     /* the daemon's resource limits, as text */
    char old_release[32]; /* the daemon's release if it is too old for this library, or else "" */
};

/* The id of the `hello` that opens each connection. */
#define HELLO_ID 1

/* connection_open() connects to an address such as vkm_connect() takes, and says `hello`. */
struct connection *connection_open(const char *address, struct error *error);
/* connection_end() answers every request in flight, and makes later ones fail. */
void connection_end(struct connection *connection);
/* connection_close() frees a connection that has been ended, after all of its exchanges. */
void connection_close(struct connection *connection);

const struct daemon_info *connection_daemon(const struct connection *connection);
bool connection_is_lane(const struct connection *connection);
/* connection_poll_fd() gives a descriptor that is readable while a pollable request has an answer
 * that exchange_wait() has not collected. It gives -1 if it fails. */
int connection_poll_fd(struct connection *connection, struct error *error);
/* connection_await() is true if request `id` is answered in time. Several threads may wait for one
 * request, and another may free its exchange meanwhile. */
bool connection_await(struct connection *connection, uint64_t id, int timeout_ms);

/* connection_mutex() gives the connection's lock. It is for guarding what the callbacks of
 * exchange_free_then() change, so that a job need not take a second lock. */
pthread_mutex_t *connection_mutex(struct connection *connection);
/* connection_receive() takes the replies that the lane holds. The caller holds that lock. */
void connection_receive(struct connection *connection);

/* exchange_start() blocks until the limits allow one more request, sends the message, and frees it
 * in any case. Requests take effect in the order in which they are started. */
struct exchange *exchange_start(struct connection *connection, struct message *message,
                                struct error *error);
/* exchange_start_command() sends a command that has no keys of its own. */
struct exchange *exchange_start_command(struct connection *connection, const char *command,
                                        struct error *error);
/* exchange_start_cancel() sends a `cancel` for request `id`, which waits behind no job. */
struct exchange *exchange_start_cancel(struct connection *connection, uint64_t id,
                                       struct error *error);
uint64_t exchange_id(const struct exchange *exchange);

/* exchange_wait() is true if the request is answered in time. */
bool exchange_wait(struct exchange *exchange, int timeout_ms);
/* exchange_reply() waits, and gives the reply if its status is ok. Call it once; the exchange owns
 * the reply. For a NULL exchange it gives NULL, and leaves `error` as exchange_start() set it. */
const msgpack_object *exchange_reply(struct exchange *exchange, struct error *error);
/* exchange_succeeded() is a quicker exchange_reply(), for when only the status matters. */
bool exchange_succeeded(struct exchange *exchange, struct error *error);
/* After exchange_wait() has succeeded, exchange_is_plain_success() is true if the reply is the
 * short form that has no keys, and that only exchange_succeeded() accepts. */
bool exchange_is_plain_success(const struct exchange *exchange);
/* exchange_cancel() asks the daemon to withdraw an unanswered request, and does not wait. */
bool exchange_cancel(struct exchange *exchange, struct error *error);

/* exchange_free() does not wait, and drops a reply that is still to come. NULL is allowed. */
void exchange_free(struct exchange *exchange);
/* exchange_free_then() frees likewise. Once the request is answered, which may be at once,
 * `release(resource)` is called with the connection's lock held. */
void exchange_free_then(struct exchange *exchange, void (*release)(void *resource), void *resource);

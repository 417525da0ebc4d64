/* Through nng, nng's own threads bring the replies. On the lane, one of the waiting threads reads
 * them for all: it is the reader until its own wait ends, and then another takes over.
 *
 * The static functions that touch a connection's state need its lock, unless they take it
 * themselves or the connection is being opened. Those that wait release the lock meanwhile. */
#include "client/lib/connection/connection.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "client/lib/base/cancel_token.h"
#include "client/lib/base/common.h"
#include "client/lib/base/fork.h"
#include "client/lib/transport/lane.h"
#include "client/lib/transport/nng.h"
#include "proto/bounds.h"
#include "proto/containers.h"
#include "proto/lane.h"
#include "proto/printable.h"

/* The limit on requests in flight and their replies together. It is enough to keep the transport
 * busy, and bounds what one client makes the daemon hold. */
#define MAX_BYTES_IN_FLIGHT (UINT64_C(64) << 20)
/* With less, half a message would not hold the description of the longest request. */
#define MIN_MESSAGE_BYTES (UINT64_C(256) << 10)

struct exchange {
    struct connection *connection;
    uint64_t id;
    uint64_t bytes; /* its share of MAX_BYTES_IN_FLIGHT */
    bool overtakes;
    bool has_file;
    bool collected; /* The owner has seen that the request is answered. */
    msgpack_unpacked parsed;
    answer_callback *on_answer;
    void *context;

    /* The connection's lock guards the rest. */
    TAILQ_ENTRY(exchange) entry;
    struct raw_reply reply;
    void (*release)(void *resource);
    void *resource;
    bool answered;
    bool abandoned; /* The owner has freed the exchange, so its answer destroys it. */
    bool pollable;  /* The exchange counts in `pollable.awaited` or `pollable.uncollected`. */
};

/* What a thread waits for. Any thread may evaluate it, with the lock held. */
typedef bool condition(const void *subject);

struct waiter {
    condition *holds;
    const void *subject;
    bool may_read; /* This thread can take over as the lane's reader. */
    pthread_cond_t woken;
    TAILQ_ENTRY(waiter) entry;
};

/* A ticket lock, which serves threads in the order in which they came. */
struct ticket_queue {
    uint64_t issued;
    uint64_t serving;
};

/* The descriptor that vkm_poll_fd() gives. It costs nothing until someone asks for it, and until
 * then it is zeroes. */
struct poll_descriptor {
    int event;        /* an eventfd, which is readable while an answer waits to be collected */
    int epoll;        /* on the lane only: holds `event`, and the socket while it is watched */
    uint64_t answers; /* `pollable.answers` at the last update */
    bool is_readable;
    bool is_watching;
};

struct connection {
    /* These are fixed once the connection is open. One of the transports is NULL. */
    struct lane *lane;
    struct nng_transport *nng;
    struct daemon_info daemon;

    pthread_mutex_t lock; /* guards the lane and the rest */
    /* A sender first queues for capacity, so that small requests cannot starve a large one.
     * Requests that overtake queue apart, so as not to wait behind jobs. Then each queues for the
     * transport. */
    struct ticket_queue request_queue, overtaking_queue, transport_queue;
    uint64_t last_id;
    uint64_t last_ordered_id; /* the request that the next one through nng comes `after` */
    struct {
        TAILQ_HEAD(, exchange) list; /* oldest first */
        uint64_t requests, overtaking, files, bytes;
    } in_flight;
    struct {
        uint64_t awaited;     /* requests with no answer yet */
        uint64_t uncollected; /* requests with an answer that their owner has not seen */
        uint64_t answers;     /* all that have ever been answered */
    } pollable;
    struct poll_descriptor descriptor;
    TAILQ_HEAD(, waiter) waiters;
    bool has_reader;
};

/* ---- Requests in flight ---- */

/* Adds a request to the counts of what is in flight, or with -1 takes it out. */
static inline void count_in_flight(const struct exchange *exchange, int64_t sign) {
    struct connection *connection = exchange->connection;
    connection->in_flight.requests += sign * !exchange->overtakes;
    connection->in_flight.overtaking += sign * exchange->overtakes;
    connection->in_flight.files += sign * exchange->has_file;
    connection->in_flight.bytes += sign * exchange->bytes;
    connection->pollable.awaited += sign * exchange->pollable;
}

static void destroy(struct exchange *exchange) {
    if (exchange->release)
        exchange->release(exchange->resource);
    msgpack_unpacked_destroy(&exchange->parsed);
    raw_reply_free(&exchange->reply);
    free(exchange);
}

/* Capacity returns when a reply arrives, not when it is collected, so a thread that only submits
 * cannot block itself. */
static void answer(struct exchange *exchange, struct raw_reply reply) {
    struct connection *connection = exchange->connection;
    TAILQ_REMOVE(&connection->in_flight.list, exchange, entry);
    count_in_flight(exchange, -1);
    connection->pollable.uncollected += exchange->pollable;
    connection->pollable.answers += exchange->pollable;
    exchange->reply = reply;
    exchange->answered = true;
    if (exchange->on_answer)
        exchange->on_answer(exchange->context, raw_reply_success_id(&reply) == exchange->id);
    if (exchange->abandoned)
        destroy(exchange);
}

/* Takes the request out of the poll descriptor's counts for good. */
static void stop_polling(struct exchange *exchange) {
    struct connection *connection = exchange->connection;
    if (exchange->answered)
        connection->pollable.uncollected -= exchange->pollable;
    else
        connection->pollable.awaited -= exchange->pollable;
    exchange->pollable = false;
}

/* The list is in order of id, and replies come nearly in that order, so the search is short. */
static struct exchange *find_in_flight(const struct connection *connection, uint64_t id) {
    struct exchange *exchange = TAILQ_FIRST(&connection->in_flight.list);
    while (exchange && exchange->id < id)
        exchange = TAILQ_NEXT(exchange, entry);
    return exchange && exchange->id == id ? exchange : NULL;
}

/* Answers the requests whose replies the lane holds, and all the others if the lane has ended. */
static void read_lane(struct connection *connection) {
    struct raw_reply reply;
    while (lane_read(connection->lane, &reply)) {
        struct exchange *exchange = find_in_flight(connection, raw_reply_id(&reply));
        if (exchange) {
            answer(exchange, reply);
        } else {
            raw_reply_free(&reply);
            lane_end(connection->lane, "the daemon sent a reply to no request");
        }
    }
    if (!lane_ended(connection->lane))
        return;
    TAILQ_EACH_SAFE(each, &connection->in_flight.list, entry) {
        answer(each, (struct raw_reply){0});
    }
}

/* ---- The poll descriptor ---- */

static bool add_to_epoll(int epoll, int fd) {
    return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0;
}

static bool open_descriptor(struct poll_descriptor *descriptor, bool on_lane) {
    descriptor->event = fd_above_standard(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (descriptor->event < 0 || !on_lane)
        return descriptor->event > 0;
    descriptor->epoll = fd_above_standard(epoll_create1(EPOLL_CLOEXEC));
    return descriptor->epoll > 0 && add_to_epoll(descriptor->epoll, descriptor->event);
}

static void close_descriptor(struct poll_descriptor *descriptor) {
    if (descriptor->epoll > 0)
        close(descriptor->epoll);
    if (descriptor->event > 0)
        close(descriptor->event);
    *descriptor = (struct poll_descriptor){0};
}

/* Brings an open descriptor up to date, and may answer requests in doing so. */
static void update_descriptor(struct connection *connection) {
    struct poll_descriptor *descriptor = &connection->descriptor;
    struct lane *lane = connection->lane;
    if (lane && !descriptor->is_watching && connection->pollable.awaited > 0) {
        descriptor->is_watching = true;
        if (!add_to_epoll(descriptor->epoll, lane_socket(lane)))
            lane_end(lane, "the system has no room to poll the socket");
        lane_watch(lane, true);
        read_lane(connection);
    }
    /* A late doorbell, or the daemon's death, would keep an idle client's descriptor readable. */
    if (descriptor->is_watching && connection->pollable.awaited == 0) {
        descriptor->is_watching = false;
        epoll_ctl(descriptor->epoll, EPOLL_CTL_DEL, lane_socket(lane), NULL);
        lane_watch(lane, false);
    }
    const bool readable = connection->pollable.uncollected > 0;
    /* Every new answer is written, since an edge-triggered loop needs an event for each. */
    if (readable && descriptor->answers != connection->pollable.answers)
        eventfd_write(descriptor->event, 1);
    else if (!readable && descriptor->is_readable)
        eventfd_read(descriptor->event, &(eventfd_t){0});
    descriptor->is_readable = readable;
    descriptor->answers = connection->pollable.answers;
}

/* ---- Waiting ---- */

/* Call notify() after any change that a waiter or the poll descriptor may depend on. */
static void notify(struct connection *connection) {
    if (connection->descriptor.event)
        update_descriptor(connection);
    TAILQ_EACH(waiter, &connection->waiters, entry) {
        if (waiter->holds(waiter->subject))
            pthread_cond_signal(&waiter->woken);
    }
}

void connection_receive(struct connection *connection) {
    read_lane(connection);
    notify(connection);
}

static void on_nng_reply(void *token, struct raw_reply reply) {
    struct exchange *exchange = token;
    struct connection *connection = exchange->connection;
    pthread_mutex_lock(&connection->lock);
    answer(exchange, reply);
    notify(connection);
    pthread_mutex_unlock(&connection->lock);
}

static void sleep_until_woken(struct connection *connection, struct waiter *waiter,
                              int64_t deadline) {
    pthread_cond_init(&waiter->woken, NULL);
    TAILQ_INSERT_TAIL(&connection->waiters, waiter, entry);
    const struct timespec until = timespec_of(deadline);
    if (deadline == NEVER)
        pthread_cond_wait(&waiter->woken, &connection->lock);
    else
        pthread_cond_clockwait(&waiter->woken, &connection->lock, CLOCK_MONOTONIC, &until);
    TAILQ_REMOVE(&connection->waiters, waiter, entry);
    pthread_cond_destroy(&waiter->woken);
}

static void wait_as_reader(struct connection *connection, int64_t deadline) {
    connection->has_reader = true;
    lane_wait(connection->lane, &connection->lock, deadline);
    connection->has_reader = false;
    connection_receive(connection);
}

/* The thread that this wakes either becomes the reader, or leaves and wakes the next. */
static void wake_next_reader(struct connection *connection) {
    TAILQ_EACH(waiter, &connection->waiters, entry) {
        if (waiter->may_read) {
            pthread_cond_signal(&waiter->woken);
            return;
        }
    }
}

/* Waits for a condition that the daemon or the connection's end brings about, and is true if the
 * condition holds. */
static bool wait_for_daemon(struct connection *connection, condition *holds, const void *subject,
                            int timeout_ms) {
    if (connection->lane && !holds(subject))
        connection_receive(connection);
    if (holds(subject))
        return true;
    if (timeout_ms == 0) {
        if (connection->lane) {
            lane_check(connection->lane);
            connection_receive(connection);
        }
        return holds(subject);
    }
    struct waiter waiter = {.holds = holds, .subject = subject, .may_read = connection->lane};
    const int64_t deadline = deadline_after(timeout_ms);
    bool held = false;
    do {
        if (waiter.may_read && !connection->has_reader)
            wait_as_reader(connection, deadline);
        else
            sleep_until_woken(connection, &waiter, deadline);
        held = holds(subject);
    } while (!held && (deadline == NEVER || now_ns() < deadline));
    if (!connection->has_reader)
        wake_next_reader(connection);
    return held;
}

struct ticket {
    const struct ticket_queue *queue;
    uint64_t number;
};

static bool is_being_served(const void *subject) {
    const struct ticket *ticket = subject;
    return ticket->queue->serving == ticket->number;
}

/* Waits until this thread is first in the queue, which it leaves by raising `serving`. Meanwhile it
 * is never the reader, since no doorbell would tell it of its turn. */
static void wait_for_turn(struct connection *connection, struct ticket_queue *queue) {
    const struct ticket ticket = {queue, queue->issued++};
    while (!is_being_served(&ticket)) {
        struct waiter waiter = {.holds = is_being_served, .subject = &ticket};
        sleep_until_woken(connection, &waiter, NEVER);
    }
}

/* ---- Sending ---- */

static bool fits_in_flight(const void *subject) {
    const struct exchange *exchange = subject;
    const struct connection *connection = exchange->connection;
    if (exchange->overtakes)
        return connection->in_flight.overtaking < connection->daemon.max_in_flight;
    return connection->in_flight.requests < connection->daemon.max_in_flight &&
           connection->in_flight.bytes + exchange->bytes <= MAX_BYTES_IN_FLIGHT &&
           connection->in_flight.files + exchange->has_file <= LANE_MAX_DESCRIPTORS;
}

static bool has_space_or_ended(const void *subject) {
    const struct connection *connection = subject;
    return lane_has_space(connection->lane) || lane_ended(connection->lane);
}

static bool send_on_lane(struct connection *connection, struct iovec *parts, size_t count, int file,
                         struct error *error) {
    struct lane *lane = connection->lane;
    if (file && !lane_send_file(lane, file, error) && !lane_ended(lane))
        return false;
    while (!lane_ended(lane)) {
        if (lane_write(lane, parts, count))
            return true;
        wait_for_daemon(connection, has_space_or_ended, connection, -1);
    }
    return FAIL(error, VKM_NO_DAEMON, "the connection to the daemon has ended: %s",
                lane_ended(lane));
}

/* nng keeps no order, so each request there names the one that it comes `after`, and waits for it.
 * An id is therefore used up only if its request is sent. Nothing comes after a request that
 * overtakes. */
static bool send_next(struct exchange *exchange, const struct message *message,
                      struct error *error) {
    struct connection *connection = exchange->connection;
    const bool on_lane = connection->lane;
    exchange->id = connection->last_id + 1;
    uint64_t after = exchange->overtakes ? message->after : connection->last_ordered_id;
    struct message_header header;
    size_t size = message_write_header(&header, message, exchange->id, on_lane ? 0 : after);
    struct iovec parts[] = {on_lane ? (struct iovec){&header, sizeof header.frame + size}
                                    : (struct iovec){header.bytes, size},
                            {message->bytes, message->size},
                            {(void *)message->tail, message->tail_size}};
    const size_t count = COUNT(parts);
    if (!(on_lane ? send_on_lane(connection, parts, count, message->file, error)
                  : nng_transport_send(connection->nng, parts, count, exchange, error)))
        return false;
    connection->last_id = exchange->id;
    if (!exchange->overtakes)
        connection->last_ordered_id = exchange->id;
    TAILQ_INSERT_TAIL(&connection->in_flight.list, exchange, entry);
    count_in_flight(exchange, 1);
    return true;
}

/* Adds the daemon's resource limits to the error if the daemon has gone or is going, and is false.
 * A limit that it inherited from another program is the last cause that a user suspects. */
static bool mention_ulimits(const struct connection *connection, struct error *error) {
    if (status_is_gone(error->status))
        error_blame_limits(error, connection->daemon.ulimits);
    return false;
}

static bool send_in_turn(struct exchange *exchange, const struct message *message,
                         struct error *error) {
    struct connection *connection = exchange->connection;
    struct ticket_queue *capacity_queue =
        exchange->overtakes ? &connection->overtaking_queue : &connection->request_queue;
    pthread_mutex_lock(&connection->lock);
    /* The token is checked under the lock, so that a request that passes is queued ahead of the
     * next request of the thread that cancels the token. */
    if (message->checks_token && !cancel_token_check(error)) {
        pthread_mutex_unlock(&connection->lock);
        return false;
    }
    wait_for_turn(connection, capacity_queue);
    wait_for_daemon(connection, fits_in_flight, exchange, -1);
    wait_for_turn(connection, &connection->transport_queue);
    bool sent = send_next(exchange, message, error) || mention_ulimits(connection, error);
    connection->transport_queue.serving++;
    capacity_queue->serving++;
    notify(connection);
    pthread_mutex_unlock(&connection->lock);
    return sent;
}

static size_t size_with_header(const struct message *message) {
    return MESSAGE_HEADER_BYTES + message->size + message->tail_size;
}

static bool check_message(const struct daemon_info *daemon, const struct message *message,
                          struct error *error) {
    if (message->out_of_memory)
        return FAIL(error, VKM_NO_MEMORY, "no host memory to write a request");
    /* Requests with no keys of their own, such as `status` and `stop`, suit every release. */
    if (daemon->old_release[0] && message->keys)
        return FAIL(error, VKM_NO_DAEMON,
                    "the daemon's release, %s, is too old for this library; end it with `vkmill "
                    "stop`, or upgrade and restart its service",
                    daemon->old_release);
    return size_with_header(message) <= daemon->max_message_bytes ||
           FAIL(error, VKM_TOO_LARGE, "a request of %zu bytes is past the limit of %" PRIu64,
                size_with_header(message), daemon->max_message_bytes);
}

struct exchange *exchange_start(struct connection *connection, struct message *message,
                                struct error *error) {
    struct exchange *exchange = check_message(&connection->daemon, message, error)
                                    ? allocate_unset(sizeof *exchange, error)
                                    : NULL;
    if (exchange) {
        *exchange = (struct exchange){
            .connection = connection,
            .bytes = message->overtakes ? 0 : size_with_header(message) + message->reply_bytes,
            .overtakes = message->overtakes,
            .has_file = message->file != 0,
            .pollable = message->pollable,
            .on_answer = message->on_answer,
            .context = message->context};
    }
    if (exchange && !send_in_turn(exchange, message, error)) {
        free(exchange);
        exchange = NULL;
    }
    message_free(message);
    return exchange;
}

struct exchange *exchange_start_command(struct connection *connection, const char *command,
                                        struct error *error) {
    struct message message;
    message_begin(&message, command, 0);
    return exchange_start(connection, &message, error);
}

struct exchange *exchange_start_cancel(struct connection *connection, uint64_t id,
                                       struct error *error) {
    struct message message;
    message_begin(&message, "cancel", 1);
    pack_key_uint(&message.packer, "job", id);
    message.overtakes = true;
    message.after = id;
    return exchange_start(connection, &message, error);
}

/* ---- After sending ---- */

uint64_t exchange_id(const struct exchange *exchange) {
    return exchange->id;
}

static bool is_answered(const void *exchange) {
    return ((const struct exchange *)exchange)->answered;
}

bool exchange_wait(struct exchange *exchange, int timeout_ms) {
    struct connection *connection = exchange->connection;
    if (exchange->collected)
        return true;
    pthread_mutex_lock(&connection->lock);
    exchange->collected = wait_for_daemon(connection, is_answered, exchange, timeout_ms);
    if (exchange->collected) {
        stop_polling(exchange);
        notify(connection);
    }
    pthread_mutex_unlock(&connection->lock);
    return exchange->collected;
}

const msgpack_object *exchange_reply(struct exchange *exchange, struct error *error) {
    if (!exchange)
        return NULL;
    exchange_wait(exchange, -1);
    if (!exchange->reply.allocation && !exchange->reply.size) {
        const struct lane *lane = exchange->connection->lane;
        error_set(error, VKM_NO_DAEMON, "the connection ended before the daemon answered%s%s",
                  lane ? ": " : "", lane ? lane_ended(lane) : "");
    } else if (raw_reply_parse(&exchange->reply, exchange->id, &exchange->parsed, error)) {
        return &exchange->parsed.data;
    }
    mention_ulimits(exchange->connection, error);
    return NULL;
}

bool exchange_succeeded(struct exchange *exchange, struct error *error) {
    return exchange && exchange_wait(exchange, -1) &&
           (raw_reply_success_id(&exchange->reply) == exchange->id ||
            exchange_reply(exchange, error));
}

bool exchange_is_plain_success(const struct exchange *exchange) {
    return raw_reply_is_plain(&exchange->reply) &&
           raw_reply_success_id(&exchange->reply) == exchange->id;
}

bool exchange_cancel(struct exchange *exchange, struct error *error) {
    struct connection *connection = exchange->connection;
    pthread_mutex_lock(&connection->lock);
    bool answered = exchange->answered;
    pthread_mutex_unlock(&connection->lock);
    if (answered)
        return true;
    struct exchange *cancel = exchange_start_cancel(connection, exchange->id, error);
    bool sent = cancel != NULL;
    exchange_free(cancel);
    return sent;
}

void exchange_free_then(struct exchange *exchange, void (*release)(void *resource),
                        void *resource) {
    struct connection *connection = exchange->connection;
    pthread_mutex_lock(&connection->lock);
    stop_polling(exchange);
    exchange->release = release;
    exchange->resource = resource;
    exchange->abandoned = true;
    if (exchange->answered)
        destroy(exchange);
    notify(connection);
    pthread_mutex_unlock(&connection->lock);
}

void exchange_free(struct exchange *exchange) {
    if (exchange)
        exchange_free_then(exchange, NULL, NULL);
}

struct awaited_id {
    const struct connection *connection;
    uint64_t id;
};

static bool is_id_answered(const void *subject) {
    const struct awaited_id *awaited = subject;
    return !find_in_flight(awaited->connection, awaited->id);
}

bool connection_await(struct connection *connection, uint64_t id, int timeout_ms) {
    const struct awaited_id awaited = {connection, id};
    pthread_mutex_lock(&connection->lock);
    bool answered = wait_for_daemon(connection, is_id_answered, &awaited, timeout_ms);
    pthread_mutex_unlock(&connection->lock);
    return answered;
}

int connection_poll_fd(struct connection *connection, struct error *error) {
    struct poll_descriptor *descriptor = &connection->descriptor;
    pthread_mutex_lock(&connection->lock);
    if (!descriptor->event && !open_descriptor(descriptor, connection->lane)) {
        error_set(error, VKM_FAILED, "cannot make a descriptor: %m");
        close_descriptor(descriptor);
    }
    int fd = connection->lane ? descriptor->epoll : descriptor->event;
    notify(connection);
    pthread_mutex_unlock(&connection->lock);
    return fd ? fd : -1;
}

/* ---- Opening and closing ---- */

static bool open_transport(struct connection *connection, const char *address,
                           struct error *error) {
    if (address && !address[0])
        return BAD(error, "the address is empty; NULL means the default");
    if (!address)
        address = secure_getenv("VKMILL_ADDRESS");
    if (address && strstr(address, "://"))
        connection->nng = nng_transport_open(address, on_nng_reply, error);
    else
        connection->lane =
            address && address[0] ? lane_open(address, error) : lane_open_default(error);
    return connection->lane || connection->nng;
}

static bool check_welcome(struct lane *lane, struct error *error) {
    struct raw_reply welcome;
    if (!lane_await_welcome(lane, &welcome, error))
        return false;
    msgpack_unpacked parsed;
    bool accepted = raw_reply_parse(&welcome, 0, &parsed, error);
    msgpack_unpacked_destroy(&parsed);
    return accepted;
}

static void copy_text(char *to, size_t size, const msgpack_object *map, const char *key) {
    const msgpack_object *text = unpack_find_typed(map, key, MSGPACK_OBJECT_STR);
    if (text)
        printable_copy(to, size, text->via.str.ptr, text->via.str.size);
}

static bool read_hello(const msgpack_object *reply, struct daemon_info *info, struct error *error) {
    const msgpack_object *limits = unpack_find(reply, "limits");
    uint64_t message_bytes = 0;
    uint64_t in_flight = 0;
    if (!unpack_find_uint(limits, "message_bytes", &message_bytes) ||
        !unpack_find_uint(limits, "in_flight", &in_flight) || message_bytes < MIN_MESSAGE_BYTES ||
        in_flight == 0)
        return FAIL(error, VKM_BAD_MESSAGE, "the daemon's hello has no usable limits");
    info->max_message_bytes = MIN(message_bytes, PROTO_MAX_MESSAGE_BYTES);
    info->max_in_flight = MIN(in_flight, PROTO_MAX_IN_FLIGHT);
    unpack_find_uint(limits, "programs", &info->max_programs);
    info->max_programs = MIN(info->max_programs, PROTO_MAX_PROGRAMS);
    unpack_find_uint(limits, "user_queue", &info->user_queue);
    unpack_find_uint(limits, "user_queue_bytes", &info->user_queue_bytes);

    const msgpack_object *device = unpack_find(reply, "device");
    if (unpack_is(unpack_find(device, "kind"), "cpu"))
        copy_text(info->cpu_name, sizeof info->cpu_name, device, "name");
    copy_text(info->ulimits, sizeof info->ulimits, reply, "ulimits");
    copy_text(info->old_release, sizeof info->old_release, reply, "release");
    if (strverscmp(info->old_release, PROTO_OLDEST_DAEMON) >= 0)
        info->old_release[0] = '\0';
    return true;
}

static bool say_hello(struct connection *connection, struct error *error) {
    struct exchange *exchange = exchange_start_command(connection, "hello", error);
    const msgpack_object *reply = NULL;
    if (exchange && (!connection->lane || check_welcome(connection->lane, error)) &&
        (exchange_wait(exchange, DAEMON_TIMEOUT_MS) || fail_with_timeout(error)))
        reply = exchange_reply(exchange, error);
    bool understood = reply && read_hello(reply, &connection->daemon, error);
    exchange_free(exchange);
    return understood;
}

struct connection *connection_open(const char *address, struct error *error) {
    struct connection *connection = allocate(1, sizeof *connection, error);
    if (!connection)
        return NULL;
    connection->daemon.max_message_bytes = MIN_MESSAGE_BYTES;
    connection->daemon.max_in_flight = 1;
    pthread_mutex_init(&connection->lock, NULL);
    TAILQ_INIT(&connection->in_flight.list);
    TAILQ_INIT(&connection->waiters);
    if (open_transport(connection, address, error) && say_hello(connection, error))
        return connection;
    connection_end(connection);
    connection_close(connection);
    return NULL;
}

void connection_end(struct connection *connection) {
    if (connection->nng)
        nng_transport_end(connection->nng);
    if (connection->lane) {
        lane_end(connection->lane, "the client is closed");
        read_lane(connection);
    }
}

void connection_close(struct connection *connection) {
    close_descriptor(&connection->descriptor);
    nng_transport_close(connection->nng);
    lane_close(connection->lane);
    pthread_mutex_destroy(&connection->lock);
    free(connection);
}

const struct daemon_info *connection_daemon(const struct connection *connection) {
    return &connection->daemon;
}

bool connection_is_lane(const struct connection *connection) {
    return connection->lane;
}

pthread_mutex_t *connection_mutex(struct connection *connection) {
    return &connection->lock;
}

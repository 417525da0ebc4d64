/* A request is copied out of its ring before anything reads it, since the client can rewrite the
 * ring at any moment. */
#include "daemon/transport/lane.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/base/log.h"
#include "daemon/memory/free_list.h"
#include "daemon/server/admission.h"
#include "daemon/server/connection.h"
#include "daemon/transport/lane_socket.h"
#include "proto/bounds.h"
#include "proto/containers.h"

/* A lane that has been quiet for this long is no longer polled, so idle clients cost nothing. */
#define QUIET_NS 50000000
/* A client that was active within this time counts as busy, and so as wanting a core. */
#define BUSY_NS 1000000
/* A deep queue is read in parts, so that its first jobs start and are answered meanwhile. */
#define REQUESTS_PER_TURN 16
/* One waker thread wakes about as many clients as this many cores can run. */
#define CORES_PER_WAKER 8
#define MAX_WAKERS 4
/* A small job's request and reply fit in these, and so need no allocation of their own. */
#define SHORT_REQUEST_BYTES 320
#define SHORT_REPLY_BYTES 160

/* One request, from its first byte in the ring until the last byte of its reply. */
struct lane_request {
    struct exchange exchange; /* It comes first, for request_of(). */
    struct lane *lane;
    STAILQ_ENTRY(lane_request) link;
    bool takes_descriptor;
    size_t charged; /* bytes that count against its user while the lane waits for the client */
    size_t moved;   /* bytes of the request read so far, and then bytes of the reply written */
    char *reply;    /* its frame, then its body */
    size_t reply_size;
    char short_reply[SHORT_REPLY_BYTES];
    char bytes[];
};

/* One client's connection. */
struct lane {
    struct lane_rings rings; /* It comes first, for on_socket_event(). */
    struct lanes *lanes;
    struct client *client; /* NULL once the lane is closed */
    unsigned references;   /* one until it is closed, and one for each exchange of the server's */
    const char *fault;     /* why the next poll is to close it */
    uint32_t wants;        /* the doorbell that it last asked for, if it has been quiet since */
    uint32_t spin_ns;      /* the advice that its client was last given */
    uint32_t unpublished;  /* LANE_WANTS_DATA after a write, and LANE_WANTS_ROOM after a read */
    uint64_t active_at;
    bool polled;
    TAILQ_ENTRY(lane) polled_link;
    struct lane_request *incoming;       /* a request of which only a part has come */
    STAILQ_HEAD(, lane_request) backlog; /* replies that do not yet fit in the ring */

    LIST_ENTRY(lane) link;
    int fd;
    struct lane_socket *socket;
    struct ucred peer;
};

struct lanes {
    struct poller poller; /* It comes first, for the poller's callbacks. */
    struct server *server;
    uv_loop_t *loop;
    struct lane_listener *listener;
    struct lane_owner owner;
    LIST_HEAD(, lane) all;
    TAILQ_HEAD(, lane) polled; /* The loop polls these. The others' clients ring a doorbell. */
    unsigned cores;
    unsigned busy, spinners; /* how many lanes are busy, and how many of those may spin */
    bool unpublished;
    struct free_list free_requests;
};

static struct lane_request *request_of(struct exchange *exchange) {
    return (struct lane_request *)exchange;
}

static void uncharge(struct lane_request *request) {
    if (request->charged)
        client_release_bytes(request->lane->client, request->charged);
    request->charged = 0;
}

static inline void free_request(struct lane_request *request) {
    if (!request)
        return;
    uncharge(request);
    if (request->reply != request->short_reply)
        free(request->reply);
    free_list_give(&request->lane->lanes->free_requests, request,
                   sizeof *request + request->exchange.size);
}

static void start_polling(struct lane *lane) {
    if (lane->wants)
        ring_unwant(&lane->rings.end);
    lane->wants = 0;
    lane->active_at = 0; /* The next poll fills in the time. */
    if (!lane->polled)
        TAILQ_INSERT_TAIL(&lane->lanes->polled, lane, polled_link);
    lane->polled = true;
}

static void stop_polling(struct lane *lane) {
    if (lane->polled)
        TAILQ_REMOVE(&lane->lanes->polled, lane, polled_link);
    lane->polled = false;
}

static void release_lane(struct lane *lane) {
    if (--lane->references == 0)
        free(lane);
}

static void close_lane(struct lane *lane) {
    if (lane->fault)
        log_warning("closing a connection to the lane (uid %ju, pid %jd): %s",
                    (uintmax_t)lane->peer.uid, (intmax_t)lane->peer.pid, lane->fault);
    stop_polling(lane);
    free_request(lane->incoming);
    for (struct lane_request *request; (request = STAILQ_FIRST(&lane->backlog));
         free_request(request))
        STAILQ_REMOVE_HEAD(&lane->backlog, link);
    struct client *client = lane->client;
    lane->client = NULL; /* Closing the client may end exchanges, whose replies are then dropped. */
    client_close(client);
    lane_socket_close(lane->socket);
    LIST_REMOVE(lane, link);
    release_lane(lane);
}

/* Leaves the closing to the next poll, since the server may be using the client at this moment. */
static void fail(struct lane *lane, const char *fault) {
    lane->fault = fault;
    if (lane->client)
        start_polling(lane);
}

static void charge(struct lane_request *request, size_t bytes) {
    request->charged = bytes;
    if (!client_hold_bytes(request->lane->client, bytes))
        fail(request->lane, "its user's messages hold twice what --max-user-queue-bytes allows");
}

static void mark_unpublished(struct lane *lane, uint32_t what) {
    lane->unpublished |= what;
    lane->lanes->unpublished = true;
    start_polling(lane);
}

static void write_backlog(struct lane *lane) {
    for (struct lane_request *request; (request = STAILQ_FIRST(&lane->backlog));
         free_request(request)) {
        size_t size = ring_write(&lane->rings.end, request->reply + request->moved,
                                 request->reply_size - request->moved);
        if (size)
            mark_unpublished(lane, LANE_WANTS_DATA);
        request->moved += size;
        if (request->moved < request->reply_size)
            return;
        STAILQ_REMOVE_HEAD(&lane->backlog, link);
    }
}

static void *reserve_reply(struct exchange *exchange, size_t size) {
    struct lane_request *request = request_of(exchange);
    const struct lane_frame frame = {.size = (uint32_t)size};
    request->reply_size = sizeof frame + size;
    request->reply = request->reply_size <= SHORT_REPLY_BYTES ? request->short_reply
                                                              : malloc(request->reply_size);
    if (request->reply)
        return (char *)memcpy(request->reply, &frame, sizeof frame) + sizeof frame;
    fail(request->lane, "no host memory for a reply");
    return NULL;
}

static void drop_request(struct exchange *exchange) {
    struct lane *lane = request_of(exchange)->lane;
    free_request(request_of(exchange));
    release_lane(lane);
}

/* The client sees the reply only once the next poll_lanes() has published the ring. */
static void send_reply(struct exchange *exchange) {
    struct lane_request *request = request_of(exchange);
    struct lane *lane = request->lane;
    if (!lane->client) {
        drop_request(exchange);
        return;
    }
    request->moved = STAILQ_EMPTY(&lane->backlog)
                         ? ring_write(&lane->rings.end, request->reply, request->reply_size)
                         : 0;
    mark_unpublished(lane, request->moved ? LANE_WANTS_DATA : 0);
    if (request->moved == request->reply_size) {
        free_request(request);
    } else {
        STAILQ_INSERT_TAIL(&lane->backlog, request, link);
        charge(request, exchange->size + request->reply_size);
    }
    release_lane(lane);
}

static const struct transport lane_transport = {reserve_reply, send_reply, drop_request};

static struct lane_request *read_frame(struct lane *lane) {
    struct lane_frame frame;
    ring_read(&lane->rings.end, &frame, sizeof frame);
    /* A request of up to twice the limit is read, so that the server can refuse it with a proper
     * error. A larger one ends the connection. */
    if (frame.size > 2 * PROTO_MAX_MESSAGE_BYTES || frame.flags & ~LANE_FRAME_DESCRIPTOR) {
        fail(lane, "a message has an impossible size or an unknown flag");
        return NULL;
    }
    struct lane_request *request =
        free_list_take(&lane->lanes->free_requests, sizeof *request + frame.size);
    if (!request) {
        fail(lane, "no host memory for a request");
        return NULL;
    }
    request->exchange = (struct exchange){
        .transport = &lane_transport, .bytes = request->bytes, .size = frame.size};
    request->lane = lane;
    request->takes_descriptor = frame.flags & LANE_FRAME_DESCRIPTOR;
    request->charged = request->moved = 0;
    request->reply = NULL;
    return request;
}

static void pass_to_server(struct lane *lane, struct lane_request *request) {
    int descriptor = request->takes_descriptor ? lane_socket_take_descriptor(lane->socket) : -1;
    request->exchange.descriptor = &descriptor;
    lane->references++;
    uncharge(request);
    client_receive(lane->client, &request->exchange);
    close_in_background(lane->lanes->loop, descriptor);
}

static size_t least_worth_reading(const struct lane *lane) {
    return lane->incoming ? 1 : sizeof(struct lane_frame);
}

/* This reads the requests that ring_readable() last found. No request is read while replies wait,
 * which bounds what a client that never reads can hold. */
static void read_requests(struct lane *lane) {
    uint64_t start = lane->rings.end.read, end = lane->rings.end.read_limit;
    for (unsigned left = REQUESTS_PER_TURN; left && STAILQ_EMPTY(&lane->backlog) && !lane->fault &&
                                            end - lane->rings.end.read >= least_worth_reading(lane);
         left--) {
        struct lane_request *request = lane->incoming ? lane->incoming : read_frame(lane);
        if (!request)
            return;
        size_t size = MIN(end - lane->rings.end.read, request->exchange.size - request->moved);
        ring_read(&lane->rings.end, request->bytes + request->moved, size);
        request->moved += size;
        lane->incoming = request->moved < request->exchange.size ? request : NULL;
        if (!lane->incoming)
            pass_to_server(lane, request);
        else if (!request->charged)
            charge(request, request->exchange.size);
    }
    if (lane->rings.end.read != start)
        mark_unpublished(lane, LANE_WANTS_ROOM);
}

/* Tells the client for how long to spin. With more busy clients than cores, those that spin would
 * take the time of those that work, so only half as many as the cores may spin. With few busy
 * clients, each may spin through a job of some length. */
static void advise_spin(struct lane *lane) {
    struct lanes *lanes = lane->lanes;
    unsigned others = lanes->spinners - (lane->spin_ns && lanes->spinners);
    bool spins = lanes->busy + 1 < lanes->cores || others < lanes->cores / 2;
    lanes->spinners = others + spins;
    uint32_t spin_ns =
        spins ? server_client_spin_ns(lanes->server, lanes->busy <= lanes->cores / 4) : 0;
    if (spin_ns != lane->spin_ns)
        atomic_store_explicit(&lane->rings.memory->spin_ns, spin_ns, memory_order_relaxed);
    lane->spin_ns = spin_ns;
}

/* Shows clients what was written and read, and wakes those that sleep. All the counts are stored
 * before the first fence, which then waits for them together. */
static bool publish(struct lanes *lanes) {
    if (!lanes->unpublished)
        return false;
    lanes->unpublished = false;

    TAILQ_EACH(lane, &lanes->polled, polled_link) {
        if (lane->unpublished & LANE_WANTS_DATA)
            ring_publish_written(&lane->rings.end);
        if (lane->unpublished & LANE_WANTS_ROOM)
            ring_publish_read(&lane->rings.end);
    }
    unsigned doorbells = 0;
    TAILQ_EACH(lane, &lanes->polled, polled_link) {
        if (!lane->unpublished)
            continue;
        advise_spin(lane);
        if (ring_must_wake(&lane->rings.end, lane->unpublished))
            wakers_ring(lanes->owner.wakers, lane->fd, doorbells++ > 0);
        lane->unpublished = 0;
    }
    return true;
}

/* Asks the client for a doorbell. Returns false if the lane already has work to do. */
static bool ask_for_doorbell(struct lane *lane) {
    bool blocked = !STAILQ_EMPTY(&lane->backlog);
    if (!lane->wants)
        ring_want(&lane->rings.end, lane->wants = blocked ? LANE_WANTS_ROOM : LANE_WANTS_DATA);
    bool ready = blocked ? ring_has_room(&lane->rings.end)
                         : ring_readable(&lane->rings.end) >= least_worth_reading(lane);
    return !ready && !lane->rings.end.corrupt && !lane->fault && !lane->unpublished;
}

static bool poll_lanes(struct poller *poller, uint64_t now) {
    struct lanes *lanes = (struct lanes *)poller;
    bool moved = publish(lanes);
    unsigned busy = 0, spinners = 0;
    /* Every lane's new bytes are on their way to this core before the first are needed. */
    TAILQ_EACH(lane, &lanes->polled, polled_link)
        ring_readable(&lane->rings.end);
    TAILQ_EACH_SAFE(lane, &lanes->polled, polled_link) {
        write_backlog(lane);
        read_requests(lane);
        lane->active_at = lane->active_at ? lane->active_at : now;
        bool is_busy = now - lane->active_at < BUSY_NS;
        busy += is_busy;
        spinners += is_busy && lane->spin_ns;
        if (lane->rings.end.corrupt)
            lane->fault = "its ring has an impossible count";
        if (lane->fault) {
            close_lane(lane);
            moved = true;
        } else if (now - lane->active_at > QUIET_NS && ask_for_doorbell(lane)) {
            stop_polling(lane);
        }
    }
    lanes->busy = busy;
    lanes->spinners = spinners;
    return moved || lanes->unpublished;
}

static bool prepare_to_sleep(struct poller *poller) {
    struct lanes *lanes = (struct lanes *)poller;
    struct lane *lane = TAILQ_FIRST(&lanes->polled);
    while (lane && ask_for_doorbell(lane))
        lane = TAILQ_NEXT(lane, polled_link);
    return !lane;
}

static void on_socket_event(struct lane_rings *rings, enum lane_event event) {
    struct lane *lane = (struct lane *)rings;
    if (event == LANE_HANGUP)
        close_lane(lane);
    else if (event == LANE_TOO_MANY_DESCRIPTORS)
        fail(lane, "it sent too many descriptors");
    else
        start_polling(lane);
}

/* A connection counts against its user's quota from here on, whether or not it has greeted. */
static struct lane_rings *on_accept(void *context, struct lane_socket *socket, int fd,
                                    struct ucred peer, struct error *error) {
    struct lanes *lanes = context;
    struct lane *lane = malloc(sizeof *lane);
    error_set(error, VKM_NO_MEMORY, "no host memory for a connection");
    struct client *client = lane ? client_open(lanes->server, peer.uid, error) : NULL;
    if (!client) {
        free(lane);
        return NULL;
    }
    *lane = (struct lane){.lanes = lanes,
                          .client = client,
                          .references = 1,
                          .fd = fd,
                          .socket = socket,
                          .peer = peer};
    STAILQ_INIT(&lane->backlog);
    LIST_INSERT_HEAD(&lanes->all, lane, link);
    return &lane->rings;
}

bool lanes_open(struct lanes **opened, uv_loop_t *loop, struct server *server,
                struct directory *directory, struct error *error) {
    struct lanes *lanes = *opened = calloc(1, sizeof *lanes);
    if (!lanes)
        return FAIL(error, VKM_NO_MEMORY, "no host memory to listen");
    lanes->server = server;
    lanes->loop = loop;
    TAILQ_INIT(&lanes->polled);
    lanes->cores = uv_available_parallelism();
    lanes->free_requests.size = sizeof(struct lane_request) + SHORT_REQUEST_BYTES;
    lanes->poller = (struct poller){.poll = poll_lanes, .prepare_to_sleep = prepare_to_sleep};
    server_add_poller(server, &lanes->poller);
    struct wakers *wakers = wakers_create(MIN(howmany(lanes->cores, CORES_PER_WAKER), MAX_WAKERS),
                                          server_client_spin_ns(server, false), error);
    lanes->owner = (struct lane_owner){on_accept, on_socket_event, lanes, wakers};
    return wakers && lane_listener_open(&lanes->listener, loop, directory, &lanes->owner, error);
}

bool lanes_are_flushed(const struct lanes *lanes) {
    const struct lane *lane = LIST_FIRST(&lanes->all);
    while (lane && STAILQ_EMPTY(&lane->backlog))
        lane = LIST_NEXT(lane, link);
    return !lane && !lanes->unpublished;
}

void lanes_close(struct lanes *lanes) {
    if (!lanes)
        return;
    lane_listener_close(lanes->listener);
    LIST_EACH_SAFE(lane, &lanes->all, link)
        close_lane(lane);
}

void lanes_destroy(struct lanes *lanes) {
    if (!lanes)
        return;
    lane_listener_destroy(lanes->listener);
    wakers_destroy(lanes->owner.wakers);
    free_list_clear(&lanes->free_requests);
    free(lanes);
}

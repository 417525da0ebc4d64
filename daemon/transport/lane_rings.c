/* The lane's messages. A request is copied out of its ring before anything reads it, since the
 * client can rewrite the ring at any moment. */
#include "daemon/transport/lane_state.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/bounds.h"

/* A lane that has been quiet for this long is no longer polled, so idle clients cost nothing. */
#define QUIET_NS 50000000
/* A client with news in this long is taken to want a core. */
#define CROWD_NS 1000000
/* A ringer wakes about as many clients as this many cores can run. */
#define CORES_PER_RINGER 8
#define MAX_RINGERS 4
/* A small job's request and reply need no allocation of their own. */
#define SHORT_REQUEST_BYTES 320
#define SHORT_REPLY_BYTES 160

struct call {
    struct exchange exchange; /* first, for call_of() */
    struct lane *lane;
    STAILQ_ENTRY(call) link;
    bool takes_descriptor;
    size_t held;  /* bytes that count against its user while the lane waits for the client */
    size_t moved; /* of the request, and then of the reply */
    char *reply;  /* with its frame */
    size_t reply_size;
    char short_reply[SHORT_REPLY_BYTES];
    char request[];
};

static struct call *call_of(struct exchange *exchange) {
    return (struct call *)exchange;
}

static void let_go(struct call *call) {
    if (call->held && call->lane->client)
        client_release_bytes(call->lane->client, call->held);
    call->held = 0;
}

static void free_call(struct call *call) {
    if (!call)
        return;
    let_go(call);
    if (call->reply != call->short_reply)
        free(call->reply);
    spares_give(&call->lane->lanes->spare_calls, call, sizeof *call + call->exchange.size);
}

void lane_watch(struct lane *lane) {
    if (lane->wants)
        ring_unwant(&lane->ring);
    lane->wants = 0;
    lane->news_at = 0; /* the next poll has the time */
    if (!lane->watched)
        TAILQ_INSERT_TAIL(&lane->lanes->watched, lane, watch_link);
    lane->watched = true;
}

static void unwatch(struct lane *lane) {
    if (lane->watched)
        TAILQ_REMOVE(&lane->lanes->watched, lane, watch_link);
    lane->watched = false;
}

void lane_drop_messages(struct lane *lane) {
    unwatch(lane);
    free_call(lane->incoming);
    for (struct call *call; (call = STAILQ_FIRST(&lane->backlog)); free_call(call))
        STAILQ_REMOVE_HEAD(&lane->backlog, link);
}

/* Closing it here would pull the client from under the core. */
static void fail(struct lane *lane, const char *fault) {
    lane->fault = fault;
    if (lane->client)
        lane_watch(lane);
}

static void hold(struct call *call, size_t bytes) {
    call->held = bytes;
    if (!client_hold_bytes(call->lane->client, bytes))
        fail(call->lane, "its user's messages hold twice what --max-user-queue-bytes allows");
}

static void note_news(struct lane *lane, uint32_t what) {
    lane->unpublished |= what;
    lane->lanes->unpublished = true;
    lane_watch(lane);
}

static void write_backlog(struct lane *lane) {
    for (struct call *call; (call = STAILQ_FIRST(&lane->backlog)); free_call(call)) {
        size_t size =
            ring_write(&lane->ring, call->reply + call->moved, call->reply_size - call->moved);
        if (size)
            note_news(lane, LANE_WANTS_DATA);
        call->moved += size;
        if (call->moved < call->reply_size)
            return;
        STAILQ_REMOVE_HEAD(&lane->backlog, link);
    }
}

static void *reserve_reply(struct exchange *exchange, size_t size) {
    struct call *call = call_of(exchange);
    const struct lane_frame frame = {.size = (uint32_t)size};
    call->reply_size = sizeof frame + size;
    call->reply =
        call->reply_size <= SHORT_REPLY_BYTES ? call->short_reply : malloc(call->reply_size);
    if (call->reply)
        return mempcpy(call->reply, &frame, sizeof frame);
    fail(call->lane, "no host memory for a reply");
    return NULL;
}

static void end_exchange(struct lane *lane) {
    lane->calls--;
    lane_release(lane);
}

static void drop_call(struct exchange *exchange) {
    struct lane *lane = call_of(exchange)->lane;
    free_call(call_of(exchange));
    end_exchange(lane);
}

static void send_reply(struct exchange *exchange) {
    struct call *call = call_of(exchange);
    struct lane *lane = call->lane;
    if (!lane->client) {
        drop_call(exchange);
        return;
    }
    call->moved = 0;
    STAILQ_INSERT_TAIL(&lane->backlog, call, link);
    lane_watch(lane);
    write_backlog(lane);
    if (!STAILQ_EMPTY(&lane->backlog)) /* It is then the last there. */
        hold(call, exchange->size + call->reply_size);
    end_exchange(lane);
}

static const struct transport door = {reserve_reply, send_reply, drop_call};

static struct call *read_frame(struct lane *lane) {
    struct lane_frame frame;
    ring_read(&lane->ring, &frame, sizeof frame);
    /* A request somewhat past the limit gets an error that says so. */
    if (frame.size > 2 * PROTO_MAX_MESSAGE_BYTES || frame.flags & ~LANE_FRAME_DESCRIPTOR) {
        fail(lane, "a message has an impossible size or an unknown flag");
        return NULL;
    }
    struct call *call = spares_take(&lane->lanes->spare_calls, sizeof *call + frame.size);
    if (!call) {
        fail(lane, "no host memory for a request");
        return NULL;
    }
    call->exchange =
        (struct exchange){.transport = &door, .bytes = call->request, .size = frame.size};
    call->lane = lane;
    call->takes_descriptor = frame.flags & LANE_FRAME_DESCRIPTOR;
    call->held = call->moved = 0;
    call->reply = NULL;
    return call;
}

static void deliver(struct lane *lane, struct call *call) {
    int descriptor = call->takes_descriptor ? lane_take_descriptor(lane) : -1;
    call->exchange.descriptor = &descriptor;
    lane->calls++;
    let_go(call);
    client_receive(lane->client, &call->exchange);
    lanes_close_descriptor(lane->lanes, descriptor);
}

static size_t least_worth_reading(const struct lane *lane) {
    return lane->incoming ? 1 : sizeof(struct lane_frame);
}

/* A client that does not read is not read, which bounds what it makes the daemon hold. */
static void read_requests(struct lane *lane) {
    uint64_t start = lane->ring.read, end = start + ring_readable(&lane->ring);
    while (STAILQ_EMPTY(&lane->backlog) && !lane->fault &&
           end - lane->ring.read >= least_worth_reading(lane)) {
        struct call *call = lane->incoming ? lane->incoming : read_frame(lane);
        if (!call)
            return;
        size_t size = MIN(end - lane->ring.read, call->exchange.size - call->moved);
        ring_read(&lane->ring, call->request + call->moved, size);
        call->moved += size;
        lane->incoming = call->moved < call->exchange.size ? call : NULL;
        if (!lane->incoming)
            deliver(lane, call);
        else if (!call->held)
            hold(call, call->exchange.size);
    }
    if (lane->ring.read != start)
        note_news(lane, LANE_WANTS_ROOM);
}

/* With more busy clients than cores, those that spin would take the time of those that work. Then
 * half the cores may spin, and the other clients sleep. With few, a client may spin through a job
 * of some length. */
static void advise(struct lane *lane) {
    struct lanes *lanes = lane->lanes;
    unsigned others = lanes->spinners - (lane->spin_ns && lanes->spinners);
    bool spins = lanes->crowd + 1 < lanes->cores || others < lanes->cores / 2;
    lanes->spinners = others + spins;
    uint32_t spin_ns =
        spins ? server_client_spin_ns(lanes->core, lanes->crowd <= lanes->cores / 4) : 0;
    if (spin_ns != lane->spin_ns)
        atomic_store_explicit(&lane->memory->spin_ns, spin_ns, memory_order_relaxed);
    lane->spin_ns = spin_ns;
}

/* All the counts go out before the first fence waits for any of them. */
static bool publish(struct lanes *lanes) {
    if (!lanes->unpublished)
        return false;
    lanes->unpublished = false;
    struct lane *first = TAILQ_FIRST(&lanes->watched);
    for (struct lane *lane = first; lane; lane = TAILQ_NEXT(lane, watch_link)) {
        if (lane->unpublished & LANE_WANTS_DATA)
            ring_publish_written(&lane->ring);
        if (lane->unpublished & LANE_WANTS_ROOM)
            ring_publish_read(&lane->ring);
    }
    unsigned bells = 0;
    for (struct lane *lane = first; lane; lane = TAILQ_NEXT(lane, watch_link)) {
        if (!lane->unpublished)
            continue;
        advise(lane);
        if (ring_must_wake(&lane->ring, lane->unpublished))
            ringers_ring(lanes->ringers, lane->socket, bells++ > 0);
        lane->unpublished = 0;
    }
    return true;
}

/* Returns false if what it would be woken for is there already. */
static bool ask_for_bell(struct lane *lane) {
    bool blocked = !STAILQ_EMPTY(&lane->backlog);
    if (!lane->wants)
        ring_want(&lane->ring, lane->wants = blocked ? LANE_WANTS_ROOM : LANE_WANTS_DATA);
    bool ready = blocked ? ring_has_room(&lane->ring)
                         : ring_readable(&lane->ring) >= least_worth_reading(lane);
    return !ready && !lane->ring.corrupt && !lane->fault && !lane->unpublished;
}

static bool poll_lanes(struct poller *poller, uint64_t now) {
    struct lanes *lanes = (struct lanes *)poller;
    bool moved = publish(lanes);
    unsigned crowd = 0, spinners = 0;
    for (struct lane *lane = TAILQ_FIRST(&lanes->watched), *next; lane; lane = next) {
        next = TAILQ_NEXT(lane, watch_link);
        write_backlog(lane);
        read_requests(lane);
        lane->news_at = lane->news_at ? lane->news_at : now;
        bool busy = now - lane->news_at < CROWD_NS;
        crowd += busy;
        spinners += busy && lane->spin_ns;
        if (lane->ring.corrupt)
            lane->fault = "its ring has an impossible count";
        if (lane->fault) {
            lane_close(lane);
            moved = true;
        } else if (now - lane->news_at > QUIET_NS && ask_for_bell(lane)) {
            unwatch(lane);
        }
    }
    lanes->crowd = crowd;
    lanes->spinners = spinners;
    return moved || lanes->unpublished;
}

static bool doze(struct poller *poller) {
    struct lanes *lanes = (struct lanes *)poller;
    struct lane *lane = TAILQ_FIRST(&lanes->watched);
    while (lane && ask_for_bell(lane))
        lane = TAILQ_NEXT(lane, watch_link);
    return !lane;
}

bool lanes_start_polling(struct lanes *lanes, struct error *error) {
    TAILQ_INIT(&lanes->watched);
    lanes->cores = uv_available_parallelism();
    lanes->spare_calls.size = sizeof(struct call) + SHORT_REQUEST_BYTES;
    lanes->ringers = ringers_create(MIN(howmany(lanes->cores, CORES_PER_RINGER), MAX_RINGERS),
                                    server_client_spin_ns(lanes->core, false), error);
    lanes->poller = (struct poller){.poll = poll_lanes, .prepare_to_sleep = doze};
    server_add_poller(lanes->core, &lanes->poller);
    return lanes->ringers != NULL;
}

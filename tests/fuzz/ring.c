/* Fuzzes daemon/transport/lane.c. The input is a script for a client, which may rewrite any of the
 * shared memory, and for the server. This file stands in for both, and for the lane's sockets.
 * Whatever the client does, the server must get the bytes that the ring held when they were read,
 * and the client must get the replies in order. */
#include <sys/param.h>

#include "daemon/base/log.h"
#include "daemon/server/admission.h"
#include "daemon/server/connection.h"
#include "daemon/transport/lane.h"
#include "daemon/transport/lane_socket.h"
#include "tests/fuzz/fuzz.h"

#define MAX_ACTIONS 64
#define MAX_HELD 8
#define STREAM_BYTES (16 * LANE_RING_BYTES)
#define DESCRIPTOR 1000

/* The first three are the loop's, and happen in turn. The client's may also come during a poll. */
enum action {
    POLL,
    PREPARE_TO_SLEEP,
    ANSWER,
    SEND,
    FLUSH,
    RECEIVE,
    SLEEP,
    FORGE_FRAME,
    FORGE_WRITTEN,
    FORGE_READ,
    FORGE_BYTES,
    ACTION_COUNT
};

struct stream {
    char *bytes;
    uint64_t size, checked;
};

/* ASan's test of whether memory has been freed. */
int __asan_address_is_poisoned(void const volatile *address); /* NOLINT: the name is ASan's. */

static struct lane_memory memory;
static char noise[STREAM_BYTES];

static struct world {
    struct source script;
    unsigned actions;
    uint64_t now;
    const struct lane_owner *owner;
    struct poller *poller;
    struct lane_rings *rings; /* They are part of the lane, and are freed with it. */
    bool closed, logged_fault;
    bool ending;                     /* true once the script is over */
    struct stream requests, replies; /* what the daemon has read, and what it was given to write */
    struct exchange *held[MAX_HELD];
    unsigned held_count;
    uint64_t charged, quota;
    bool passed_quota;

    struct ring_end client;
    uint64_t unsent; /* bytes of the client's latest message */
    bool asleep;     /* true while the client sleeps for a reply */
    bool forged;
} world;

static void append(struct stream *stream, const void *bytes, size_t size) {
    REQUIRE(size <= STREAM_BYTES - stream->size);
    memcpy(stream->bytes + stream->size, bytes, size);
    stream->size += size;
}

/* Returns how many of the bytes from `start` to `end` lie in one piece in a ring. */
static size_t piece(uint64_t start, uint64_t end) {
    return MIN(end - start, LANE_RING_BYTES - start % LANE_RING_BYTES);
}

/* Notes what the daemon has read and checks what it has written, before either changes. */
static void observe(void) {
    const struct ring_end *ring = &world.rings->end;
    struct stream *requests = &world.requests, *replies = &world.replies;
    REQUIRE(ring->read - requests->size <= LANE_RING_BYTES);
    while (requests->size < ring->read)
        append(requests, memory.requests + requests->size % LANE_RING_BYTES,
               piece(requests->size, ring->read));
    REQUIRE(ring->written <= replies->size);
    REQUIRE(world.forged || ring->read <= memory.client.written);
    REQUIRE(world.forged || ring->written - memory.client.read <= LANE_RING_BYTES);
    if (ring->written - replies->checked > LANE_RING_BYTES)
        replies->checked = ring->written - LANE_RING_BYTES;
    for (size_t size; (size = piece(replies->checked, ring->written)); replies->checked += size)
        REQUIRE(memcmp(memory.replies + replies->checked % LANE_RING_BYTES,
                       replies->bytes + replies->checked, size) == 0);
}

static void flush(void) {
    uint64_t start = world.client.written % LANE_RING_BYTES + world.actions;
    world.unsent -= ring_write(&world.client, noise + start, world.unsent);
    ring_publish_written(&world.client);
}

static void send_frame(struct lane_frame frame, uint64_t size) {
    /* An honest client's frame may pass in pieces too, but then nothing else may come between. */
    uint64_t room = LANE_RING_BYTES - (world.client.written - memory.daemon.read);
    if (!world.unsent && room >= sizeof frame) {
        ring_write(&world.client, &frame, sizeof frame);
        world.unsent = size;
    }
    flush();
}

static void receive(uint64_t most) {
    static char bytes[LANE_RING_BYTES];
    size_t readable = ring_readable(&world.client), size = MIN(most, readable);
    uint64_t start = world.client.read;
    ring_read(&world.client, bytes, size);
    ring_publish_read(&world.client);
    REQUIRE(world.forged || memcmp(bytes, world.replies.bytes + start, size) == 0);
}

/* Returns a count that is near the true one, or else any count. */
static uint64_t forged_count(uint64_t count) {
    struct source *script = &world.script;
    return take(script, 1) ? take(script, 8) : count + take(script, 2) - take(script, 1);
}

static void act_as_client(enum action action) {
    struct source *script = &world.script;
    world.forged |= action >= FORGE_FRAME;
    if (action == SEND || action == FORGE_FRAME) {
        struct lane_frame frame = {.size = (uint32_t)take(script, action == SEND ? 2 : 4)};
        frame.flags = (uint32_t)take(script, 1) & (action == SEND ? LANE_FRAME_DESCRIPTOR : 255);
        send_frame(frame, frame.size % (2 * LANE_RING_BYTES));
    } else if (action == FLUSH) {
        flush();
    } else if (action == RECEIVE) {
        receive(take(script, 2));
    } else if (action == SLEEP) {
        ring_want(&world.client, LANE_WANTS_DATA);
        world.asleep = !ring_readable(&world.client);
    } else if (action == FORGE_WRITTEN) {
        memory.client.written = forged_count(world.rings->end.read);
    } else if (action == FORGE_READ) {
        memory.client.read = forged_count(world.rings->end.written - LANE_RING_BYTES);
    } else if (action == FORGE_BYTES) {
        uint64_t next =
            offsetof(struct lane_memory, requests) + world.requests.size % LANE_RING_BYTES;
        uint64_t place = take(script, 1) ? take(script, 3) : next + take(script, 1);
        uint64_t bytes = take(script, 8);
        memcpy((char *)&memory + place % (sizeof memory - sizeof bytes + 1), &bytes, sizeof bytes);
    }
}

static bool next_action(enum action *action) {
    *action = (enum action)(take(&world.script, 1) % ACTION_COUNT);
    return world.script.left && world.actions++ < MAX_ACTIONS;
}

/* Sends a reply of this size, or drops the exchange if the size is 0. */
static void answer(struct exchange *exchange, uint32_t size) {
    const struct lane_frame frame = {.size = size};
    if (!size || world.replies.size + sizeof frame + size > STREAM_BYTES) {
        exchange->transport->drop(exchange);
        return;
    }
    const char *reply = noise + world.replies.size % LANE_RING_BYTES;
    append(&world.replies, &frame, sizeof frame);
    append(&world.replies, reply, size);
    memcpy(exchange->transport->reserve(exchange, size), reply, size);
    exchange->transport->send(exchange);
}

static void answer_held(unsigned index, uint32_t size) {
    struct exchange *exchange = world.held[index];
    world.held[index] = world.held[--world.held_count];
    answer(exchange, size);
}

/* True while a reply is waiting for space in the ring. */
static bool is_blocked(void) {
    return world.rings->end.written < world.replies.size;
}

void client_receive(struct client *client, struct exchange *exchange) {
    REQUIRE(client && !is_blocked());
    observe();
    enum action action;
    if (next_action(&action))
        act_as_client(action);

    struct stream *requests = &world.requests;
    struct lane_frame frame;
    memcpy(&frame, requests->bytes + requests->checked, sizeof frame);
    requests->checked += sizeof frame;
    REQUIRE(exchange->size == frame.size && requests->checked + frame.size == requests->size);
    REQUIRE(memcmp(exchange->bytes, requests->bytes + requests->checked, frame.size) == 0);
    REQUIRE(frame.flags <= LANE_FRAME_DESCRIPTOR);
    REQUIRE(*exchange->descriptor == (frame.flags ? DESCRIPTOR : -1));
    requests->checked = requests->size;

    if (take(&world.script, 1) % 2 && world.held_count < MAX_HELD)
        world.held[world.held_count++] = exchange;
    else
        answer(exchange, (uint32_t)take(&world.script, 2));
}

bool client_hold_bytes(struct client *client, uint64_t bytes) {
    REQUIRE(client);
    world.charged += bytes;
    world.passed_quota |= world.charged > world.quota;
    return world.charged <= world.quota;
}

void client_release_bytes(struct client *client, uint64_t bytes) {
    REQUIRE(client && bytes <= world.charged);
    world.charged -= bytes;
}

struct client *client_open(struct server *server, uid_t uid, struct error *error) {
    (void)server, (void)uid, (void)error;
    return (struct client *)&world;
}

/* The lane may close only a client that cheated or passed its quota, and must log why. */
void client_close(struct client *client) {
    REQUIRE(client && !world.closed);
    REQUIRE(world.ending || ((world.forged || world.passed_quota) && world.logged_fault));
    world.closed = true;
    observe();
}

void log_at(int priority, const char *format, ...) {
    (void)priority, (void)format;
    world.logged_fault = true;
}

bool lane_listener_open(struct lane_listener **listener, uv_loop_t *loop,
                        struct directory *directory, const struct lane_owner *owner,
                        struct error *error) {
    (void)listener, (void)loop, (void)directory, (void)error;
    world.owner = owner;
    return true;
}

void lane_listener_close(struct lane_listener *listener) {
    (void)listener;
}

void lane_listener_destroy(struct lane_listener *listener) {
    (void)listener;
}

void lane_socket_close(struct lane_socket *socket) {
    (void)socket;
}

int lane_socket_take_descriptor(struct lane_socket *socket) {
    (void)socket;
    return DESCRIPTOR;
}

void close_in_background(uv_loop_t *loop, int descriptor) {
    (void)loop, (void)descriptor;
}

struct wakers *wakers_create(unsigned threads, uint64_t spin_ns, struct error *error) {
    (void)threads, (void)spin_ns, (void)error;
    return (struct wakers *)&world;
}

void wakers_destroy(struct wakers *wakers) {
    (void)wakers;
}

void wakers_ring(struct wakers *wakers, int socket, bool among_many) {
    (void)wakers, (void)socket, (void)among_many;
    world.asleep = false;
}

unsigned uv_available_parallelism(void) {
    return 1 + take(&world.script, 1) % 4;
}

void server_add_poller(struct server *server, struct poller *poller) {
    (void)server;
    world.poller = poller;
}

uint32_t server_client_spin_ns(const struct server *server, bool has_ample_cores) {
    (void)server, (void)has_ample_cores;
    return LANE_MAX_SPIN_NS;
}

/* Neither side may sleep through what it waits for. */
static void check_sleep(void) {
    const struct ring_end *ring = &world.rings->end;
    bool blocked = is_blocked();
    REQUIRE(memory.daemon.wants == (blocked ? LANE_WANTS_ROOM : LANE_WANTS_DATA));
    REQUIRE(memory.daemon.written == ring->written && memory.daemon.read == ring->read);
    REQUIRE(!world.asleep || memory.daemon.written == world.client.read);
    if (blocked)
        REQUIRE(ring->written - memory.client.read == LANE_RING_BYTES);
    else
        REQUIRE(memory.client.written - ring->read < sizeof(struct lane_frame));
}

/* The lane must last exactly as long as it is open or the server holds one of its exchanges. */
static void check_lifetime(void) {
    REQUIRE(__asan_address_is_poisoned(world.rings) == (world.closed && !world.held_count));
}

static void act(enum action action) {
    if (action == POLL) {
        world.now += take(&world.script, 1) * 1000000;
        world.poller->poll(world.poller, world.now);
    } else if (action == PREPARE_TO_SLEEP) {
        if (world.poller->prepare_to_sleep(world.poller) && !world.forged)
            check_sleep();
    } else if (action == ANSWER) {
        uint64_t choice = take(&world.script, 1), size = take(&world.script, 2);
        if (world.held_count)
            answer_held(choice % world.held_count, (uint32_t)size);
    } else {
        act_as_client(action);
        if (ring_must_wake(&world.client, LANE_WANTS_DATA | LANE_WANTS_ROOM))
            world.owner->on_event(world.rings, LANE_DOORBELL);
    }
    check_lifetime();
    if (!world.closed)
        observe();
}

static struct lanes *open_lane(struct source script) {
    static char requests[STREAM_BYTES], replies[STREAM_BYTES];
    if (!world.owner) { /* This is the first input. */
        struct dice dice = dice_from(1);
        for (size_t i = 0; i < sizeof noise; i++)
            noise[i] = (char)below(&dice, 128);
    }
    memset(&memory, 0, sizeof memory);
    world = (struct world){
        .script = script, .now = 1, .requests.bytes = requests, .replies.bytes = replies};
    struct lanes *lanes;
    struct error error;
    REQUIRE(lanes_open(&lanes, NULL, NULL, NULL, &error));
    world.quota = PROTO_MAX_MESSAGE_BYTES >> take(&world.script, 1) % 16;
    world.rings = world.owner->on_accept(world.owner->context, NULL, -1, (struct ucred){0}, &error);
    world.rings->memory = &memory;
    ring_open_daemon(&world.rings->end, &memory);
    ring_open_client(&world.client, &memory);
    world.owner->on_event(world.rings, LANE_DOORBELL);
    return lanes;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct lanes *lanes = open_lane((struct source){data, size});
    enum action action;
    while (!world.closed && world.rings->end.read + LANE_RING_BYTES <= STREAM_BYTES &&
           next_action(&action))
        act(action);
    world.ending = !world.closed;
    lanes_close(lanes);
    REQUIRE(world.charged == 0);
    while (world.held_count)
        answer_held(0, 1);
    check_lifetime();
    /* ASan would catch this poll if the freed lane were still watched. */
    world.poller->poll(world.poller, world.now);
    lanes_destroy(lanes);
    return 0;
}

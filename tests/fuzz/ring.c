/* The input is a script for a lane's client, which may rewrite any of the shared memory, and for
 * the core. Between them is the daemon's own lane_rings.c. Whatever the client does, the core must
 * get the bytes that the ring held when they were read, and the client the replies in order. */
#include <sys/param.h>

#include "daemon/transport/lane_state.h"
#include "tests/fuzz/fuzz.h"

#define MAX_ACTIONS 64
#define MAX_HELD 8
#define STREAM_BYTES (16 * LANE_RING_BYTES)
#define DESCRIPTOR 1000

/* The first three happen on the loop's turns. The client's may also come within one. */
enum action {
    POLL,
    DOZE,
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

static struct lane_memory memory;
static struct lanes lanes;
static char noise[STREAM_BYTES];

static struct world {
    struct source script;
    unsigned actions;
    uint64_t now;
    struct lane lane;
    struct stream requests, replies; /* what the daemon has read, and has been given to write */
    struct exchange *held[MAX_HELD];
    unsigned held_count;
    uint64_t charged, quota;
    bool passed_quota;

    struct ring_end client;
    uint64_t unsent; /* of the client's latest message */
    bool asleep;     /* for a reply */
    bool forged;
} world;

static void append(struct stream *stream, const void *bytes, size_t size) {
    REQUIRE(size <= STREAM_BYTES - stream->size);
    memcpy(stream->bytes + stream->size, bytes, size);
    stream->size += size;
}

/* How much from `start` on lies in one piece in a ring. */
static size_t piece(uint64_t start, uint64_t end) {
    return MIN(end - start, LANE_RING_BYTES - start % LANE_RING_BYTES);
}

/* Catches up with the daemon, before the client can change what it saw. */
static void observe(void) {
    const struct ring_end *ring = &world.lane.ring;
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
    /* A sound client's frame may pass in pieces too, but then nothing else may come between. */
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

/* Near the true count, or anywhere. */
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
        memory.client.written = forged_count(world.lane.ring.read);
    } else if (action == FORGE_READ) {
        memory.client.read = forged_count(world.lane.ring.written - LANE_RING_BYTES);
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

/* A size of 0 drops it. */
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

void client_receive(struct client *client, struct exchange *exchange) {
    REQUIRE(client && STAILQ_EMPTY(&world.lane.backlog));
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

void lane_close(struct lane *lane) {
    REQUIRE((world.forged || world.passed_quota) && lane->fault && lane->client);
    lane->client = NULL;
    lane_drop_messages(lane);
}

void ringers_ring(struct ringers *ringers, int socket, bool among_many) {
    (void)ringers, (void)socket, (void)among_many;
    world.asleep = false;
}

int lane_take_descriptor(struct lane *lane) {
    (void)lane;
    return DESCRIPTOR;
}

void lanes_close_descriptor(const struct lanes *owner, int descriptor) {
    (void)owner, (void)descriptor;
}

void lane_release(struct lane *lane) {
    (void)lane;
}

struct ringers *ringers_create(unsigned threads, uint64_t spin_ns, struct error *error) {
    (void)threads, (void)spin_ns, (void)error;
    return (struct ringers *)&world;
}

void server_add_poller(struct server *core, struct poller *poller) {
    (void)core, (void)poller;
}

uint32_t server_client_spin_ns(const struct server *core, bool has_ample_cores) {
    (void)core, (void)has_ample_cores;
    return LANE_MAX_SPIN_NS;
}

/* Neither side may sleep through what it waits for. */
static void check_sleep(void) {
    const struct lane *lane = &world.lane;
    bool blocked = !STAILQ_EMPTY(&lane->backlog);
    REQUIRE(memory.daemon.wants == (blocked ? LANE_WANTS_ROOM : LANE_WANTS_DATA));
    REQUIRE(memory.daemon.written == lane->ring.written && memory.daemon.read == lane->ring.read);
    REQUIRE(!world.asleep || memory.daemon.written == world.client.read);
    if (blocked)
        REQUIRE(lane->ring.written - memory.client.read == LANE_RING_BYTES);
    else
        REQUIRE(memory.client.written - lane->ring.read < sizeof(struct lane_frame));
}

static void act(enum action action) {
    struct lane *lane = &world.lane;
    if (action == POLL) {
        world.now += take(&world.script, 1) * 1000000;
        lanes.poller.poll(&lanes.poller, world.now);
    } else if (action == DOZE) {
        if (lanes.poller.prepare_to_sleep(&lanes.poller) && !world.forged)
            check_sleep();
    } else if (action == ANSWER) {
        uint64_t choice = take(&world.script, 1), size = take(&world.script, 2);
        if (world.held_count)
            answer_held(choice % world.held_count, (uint32_t)size);
    } else {
        act_as_client(action);
        if (ring_must_wake(&world.client, LANE_WANTS_DATA | LANE_WANTS_ROOM))
            lane_watch(lane);
    }
    observe();
    REQUIRE(lane->calls == world.held_count);
}

static void open_lane(struct source script) {
    static char requests[STREAM_BYTES], replies[STREAM_BYTES];
    if (!lanes.ringers) {
        struct dice dice = dice_from(1);
        for (size_t i = 0; i < sizeof noise; i++)
            noise[i] = (char)below(&dice, 128);
        REQUIRE(lanes_start_polling(&lanes, &(struct error){0}));
    }
    lanes.crowd = lanes.spinners = 0;
    lanes.unpublished = false;
    memset(&memory, 0, sizeof memory);
    world = (struct world){
        .script = script,
        .now = 1,
        .lane = {.lanes = &lanes, .client = (struct client *)&world, .memory = &memory},
        .requests.bytes = requests,
        .replies.bytes = replies};
    lanes.cores = 1 + take(&world.script, 1) % 4;
    world.quota = PROTO_MAX_MESSAGE_BYTES >> take(&world.script, 1) % 16;
    STAILQ_INIT(&world.lane.backlog);
    ring_open_daemon(&world.lane.ring, &memory);
    ring_open_client(&world.client, &memory);
    lane_watch(&world.lane);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    open_lane((struct source){data, size});
    struct lane *lane = &world.lane;
    enum action action;
    while (lane->client && lane->ring.read + LANE_RING_BYTES <= STREAM_BYTES &&
           next_action(&action))
        act(action);
    if (lane->client)
        lane_drop_messages(lane);
    REQUIRE(!lane->client || world.charged == 0);
    lane->client = NULL;
    while (world.held_count)
        answer_held(0, 1);
    REQUIRE(lane->calls == 0 && TAILQ_EMPTY(&lanes.watched));
    spares_clear(&lanes.spare_calls);
    return 0;
}

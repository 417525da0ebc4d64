#include "client/lib/link_lane.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "client/lib/deadline.h"
#include "client/lib/lane_socket.h"
#include "client/lib/mapping.h"
#include "proto/bounds.h"
#include "proto/ring.h"

/* A caller that only polls learns of the daemon's death within this. */
#define CHECK_INTERVAL_NS (10 * NS_PER_MS)
/* A turn of the spin takes about as long as reading the clock, which delays noticing a reply. */
#define TURNS_PER_CLOCK 16

#define HUNG_UP "the daemon hung up, and its resident buffers are lost"
#define CORRUPT "the daemon's ring is corrupt"

struct lane {
    struct private_fd socket;
    struct mapping mapping;
    struct lane_memory *memory;
    struct ring_end ring;
    const char *ended;

    char *reply; /* the one that is arriving */
    size_t reply_size;
    size_t reply_filled;
    uint64_t read_published;

    bool blocked;  /* a write waits for room */
    bool sleeping; /* a thread sleeps on the socket, so no other may take a bell from it */
    bool watched;
    int64_t next_check;
};

static bool map_rings(struct lane *lane, struct private_fd *file, const char *dir,
                      struct error *error) {
    if (mapping_open(&lane->mapping, file, sizeof *lane->memory, MAPPING_NOT_INHERITED, error))
        return true;
    error_prefix(error, "cannot connect to %s", dir);
    return false;
}

struct lane *lane_open(const char *dir, struct error *error) {
    struct lane *lane = calloc(1, sizeof *lane);
    if (!lane) {
        error_set(error, VKM_NO_MEMORY, "no host memory for a connection");
        return NULL;
    }
    struct private_fd file = {0};
    bool opened = lane_socket_connect(&lane->socket, dir, error) &&
                  map_rings(lane, &file, dir, error) &&
                  lane_socket_greet(lane->socket.fd, file.fd, error);
    private_fd_close(&file);
    if (!opened) {
        lane_close(lane);
        return NULL;
    }
    lane->memory = (struct lane_memory *)lane->mapping.data;
    ring_open_client(&lane->ring, lane->memory);
    return lane;
}

bool lane_await_welcome(struct lane *lane, struct error *error) {
    return lane_socket_await_welcome(lane->socket.fd, error);
}

void lane_close(struct lane *lane) {
    if (!lane)
        return;
    private_fd_close(&lane->socket);
    mapping_close(&lane->mapping);
    free(lane->reply);
    free(lane);
}

const char *lane_ended(const struct lane *lane) {
    return lane->ended;
}

void lane_end(struct lane *lane, const char *cause) {
    if (lane->ended)
        return;
    lane->ended = cause;
    /* This tells the daemon, and wakes whoever sleeps on the socket. */
    shutdown(lane->socket.fd, SHUT_RDWR);
}

static void end_if_corrupt(struct lane *lane) {
    if (lane->ring.corrupt)
        lane_end(lane, CORRUPT);
}

/* A full socket holds bells enough. After any other failure the daemon would sleep for ever. */
static void wake_daemon(struct lane *lane, uint32_t what) {
    if (ring_must_wake(&lane->ring, what) && !lane_socket_ring(lane->socket.fd, 0) &&
        errno != EAGAIN)
        lane_end(lane, lane_socket_hung_up() ? HUNG_UP : "the daemon cannot be woken");
}

/* The wish is never withdrawn, even for a moment, while a thread sleeps: another could then read
 * that thread's reply, and no bell would tell it. */
static void state_wants(struct lane *lane) {
    if (lane->sleeping || lane->watched)
        ring_want(&lane->ring, LANE_WANTS_DATA | (lane->blocked ? LANE_WANTS_ROOM : 0));
    else
        ring_unwant(&lane->ring);
}

bool lane_pass(struct lane *lane, int file, struct error *error) {
    if (lane_socket_ring(lane->socket.fd, file))
        return true;
    if (lane_socket_hung_up())
        lane_end(lane, HUNG_UP);
    return FAIL(error, VKM_FAILED, "cannot pass a descriptor to the daemon: %s", strerror(errno));
}

bool lane_write(struct lane *lane, struct iovec *parts, size_t count) {
    lane->blocked = false;
    for (struct iovec *part = parts; part != parts + count && !lane->blocked; part++) {
        if (part->iov_len == 0)
            continue;
        size_t written = ring_write(&lane->ring, part->iov_base, part->iov_len);
        *part = (struct iovec){(char *)part->iov_base + written, part->iov_len - written};
        lane->blocked = part->iov_len > 0;
    }
    ring_publish_written(&lane->ring);
    wake_daemon(lane, LANE_WANTS_DATA);
    if (lane->blocked && lane->sleeping)
        state_wants(lane);
    return !lane->blocked;
}

bool lane_has_room(struct lane *lane) {
    bool room = ring_has_room(&lane->ring);
    lane->blocked &= !room;
    end_if_corrupt(lane);
    return room;
}

static bool begin_reply(struct lane *lane) {
    struct lane_frame frame;
    if (ring_readable(&lane->ring) < sizeof frame)
        return false;
    ring_read(&lane->ring, &frame, sizeof frame);
    if (frame.flags || frame.size == 0 || frame.size > 2 * PROTO_MAX_MESSAGE_BYTES) {
        lane->ring.corrupt = true;
        return false;
    }
    lane->reply = malloc(frame.size);
    lane->reply_size = frame.size;
    lane->reply_filled = 0;
    if (!lane->reply) {
        lane_end(lane, "there is no host memory for a reply");
        lane->ring.corrupt = true; /* The stream has lost its place. */
    }
    return lane->reply != NULL;
}

bool lane_read(struct lane *lane, struct link_reply *reply) {
    if (lane->reply || begin_reply(lane)) {
        size_t readable = ring_readable(&lane->ring);
        size_t size = MIN(readable, lane->reply_size - lane->reply_filled);
        ring_read(&lane->ring, lane->reply + lane->reply_filled, size);
        lane->reply_filled += size;
        if (lane->reply_filled == lane->reply_size) {
            *reply = (struct link_reply){lane->reply, lane->reply_size, lane->reply, free};
            lane->reply = NULL;
            return true;
        }
    }
    end_if_corrupt(lane);
    if (lane->read_published != lane->ring.read) {
        lane->read_published = lane->ring.read;
        ring_publish_read(&lane->ring);
        wake_daemon(lane, LANE_WANTS_ROOM);
    }
    return false;
}

/* The daemon's counts at which a waiter has nothing to do. They are copied from the ring's end,
 * which other threads change while the waiter has no lock. */
struct lull {
    const struct lane_side *daemon;
    uint64_t written;
    uint64_t read;
    bool needs_room;
};

static bool is_over(const struct lull *lull) {
    return atomic_load_explicit(&lull->daemon->written, memory_order_relaxed) != lull->written ||
           (lull->needs_room &&
            atomic_load_explicit(&lull->daemon->read, memory_order_relaxed) != lull->read);
}

/* The whole policy of waiting: sleeping costs both sides a system call and this one a wake-up, so
 * it spins first, for as long as the daemon advises. Returns whether the lull is over. */
static bool spin(const struct lane_memory *memory, const struct lull *lull, int64_t deadline) {
    int64_t advice = atomic_load_explicit(&memory->spin_ns, memory_order_relaxed);
    int64_t now = now_ns();
    for (int64_t end = MIN(deadline, now + MIN(advice, LANE_MAX_SPIN_NS)); now < end;
         now = now_ns()) {
        for (int turn = 0; turn < TURNS_PER_CLOCK; turn++) {
            if (is_over(lull))
                return true;
            lane_relax();
        }
    }
    return false;
}

static void sleep_through(struct lane *lane, const struct lull *lull, pthread_mutex_t *lock,
                          int64_t deadline) {
    lane->sleeping = true;
    state_wants(lane);
    bool alive = true;
    if (is_over(lull) || (lane->blocked && lane_has_room(lane))) {
        /* The daemon may have rung all the same, and bells must not pile up. */
        alive = lane_socket_drain(lane->socket.fd);
    } else {
        pthread_mutex_unlock(lock);
        alive = lane_socket_sleep(lane->socket.fd, deadline);
        pthread_mutex_lock(lock);
    }
    lane->sleeping = false;
    state_wants(lane);
    if (!alive)
        lane_end(lane, HUNG_UP);
}

void lane_wait(struct lane *lane, pthread_mutex_t *lock, int64_t deadline) {
    /* The first bytes of a frame's header stay in the ring until the rest come. */
    size_t unread = ring_readable(&lane->ring);
    if (unread >= (lane->reply ? 1 : sizeof(struct lane_frame)) || lane->ring.corrupt)
        return;
    const struct lull lull = {.daemon = &lane->memory->daemon,
                              .written = lane->ring.read + unread,
                              .read = lane->ring.written - LANE_RING_BYTES,
                              .needs_room = lane->blocked};
    pthread_mutex_unlock(lock);
    bool over = spin(lane->memory, &lull, deadline);
    pthread_mutex_lock(lock);
    if (!over)
        sleep_through(lane, &lull, lock, deadline);
}

static void look_at_socket(struct lane *lane) {
    if (lane->sleeping)
        return;
    if (!lane_socket_drain(lane->socket.fd))
        lane_end(lane, HUNG_UP);
    state_wants(lane);
}

void lane_check(struct lane *lane) {
    int64_t now = now_ns();
    if (!lane->watched && now < lane->next_check)
        return;
    lane->next_check = now + CHECK_INTERVAL_NS;
    look_at_socket(lane);
}

void lane_watch(struct lane *lane, bool watched) {
    lane->watched = watched;
    if (watched)
        look_at_socket(lane);
    else
        state_wants(lane);
}

int lane_descriptor(const struct lane *lane) {
    return lane->socket.fd;
}

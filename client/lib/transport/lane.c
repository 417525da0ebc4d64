#include "client/lib/transport/lane.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "client/lib/base/common.h"
#include "client/lib/base/mapping.h"
#include "proto/address.h"
#include "proto/bounds.h"
#include "proto/ring.h"

/* A caller that only polls learns of the daemon's death within this time. */
#define CHECK_INTERVAL_NS (10 * NS_PER_MS)
/* One spin takes about as long as reading the clock, which delays noticing a reply. */
#define SPINS_PER_CLOCK 16

/* The daemon is told of free space in steps of this size, since each telling takes a fence. It
 * still has most of the ring to write in, and finds the ring full only if there is more to read. */
#define READ_BYTES_TO_PUBLISH (LANE_RING_BYTES / 16)

#define HUNG_UP "the daemon hung up, and its resident buffers are lost"

struct lane {
    struct private_fd socket;
    struct mapping mapping;
    struct lane_memory *memory;
    struct ring_end ring;
    const char *ended;

    struct raw_reply reply; /* the reply that is arriving, or zeroes */
    size_t reply_filled;
    uint64_t read_published;

    bool blocked;  /* A write is waiting for space. */
    bool sleeping; /* A thread sleeps on the socket, so no other may take a doorbell from it. */
    bool in_event_loop;
    int64_t next_check;
    char welcome[LANE_PACKET_BYTES];
};

/* ---- The socket ---- */

/* Sends the bytes, with `file` unless that is 0. It never blocks, and fails with errno set. */
static bool send_packet(int socket, const void *bytes, size_t size, int file) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof file)];
    } control = {.bytes = {0}};
    struct iovec part = {(void *)bytes, size};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    if (file) {
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control.bytes + CMSG_LEN(0), &file, sizeof file);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL)) >= 0;
}

static bool send_doorbell(int socket, int file) {
    return send_packet(socket, "", 1, file);
}

static bool errno_means_hang_up(void) {
    return errno == EPIPE || errno == ECONNRESET || errno == ENOTCONN;
}

static bool await_readable(int socket, int64_t deadline) {
    int64_t left = deadline - now_ns();
    const struct timespec timeout = timespec_of(MAX(left, 0));
    return ppoll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, &timeout, NULL) > 0;
}

enum received { RECEIVED_NOTHING, RECEIVED_DOORBELL, RECEIVED_HANG_UP };

static enum received receive(int socket, int flags) {
    char doorbell = 0;
    ssize_t size = recv(socket, &doorbell, sizeof doorbell, flags);
    if (size > 0)
        return RECEIVED_DOORBELL;
    return size < 0 && (errno == EAGAIN || errno == EINTR) ? RECEIVED_NOTHING : RECEIVED_HANG_UP;
}

/* Takes one doorbell, or returns early without it. It is false if the daemon has hung up. */
static bool await_doorbell(int socket, int64_t deadline) {
    if (deadline == NEVER)
        return receive(socket, 0) != RECEIVED_HANG_UP;
    return !await_readable(socket, deadline) || receive(socket, MSG_DONTWAIT) != RECEIVED_HANG_UP;
}

/* Takes all the doorbells that have come. It is false if the daemon has hung up. */
static bool drain_doorbells(int socket) {
    enum received received = RECEIVED_DOORBELL;
    while (received == RECEIVED_DOORBELL)
        received = receive(socket, MSG_DONTWAIT);
    return received != RECEIVED_HANG_UP;
}

/* ---- Opening and ending ---- */

static bool connect_socket(struct private_fd *own, const char *dir, struct error *error) {
    struct sockaddr_un address;
    if (!address_lane(dir, &address, error))
        return false;
    fork_hold();
    bool made = private_fd_adopt(own, socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    fork_allow();
    /* The timeout bounds connect(), which blocks while the daemon's backlog is full. */
    const struct timeval timeout = {.tv_sec = DAEMON_TIMEOUT_MS / 1000};
    if (!made || setsockopt(own->fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0)
        return FAIL(error, VKM_FAILED, "cannot make a socket for %s: %m", dir);
    if (TEMP_FAILURE_RETRY(connect(own->fd, (struct sockaddr *)&address, sizeof address)) == 0)
        return true;
    if (errno == EACCES || errno == EPERM)
        return FAIL(error, VKM_DENIED, "cannot connect to %s: %m", dir);
    if (errno == EAGAIN)
        return fail_with_timeout(error);
    return FAIL(error, VKM_NO_DAEMON, "no daemon answers at %s: %m", dir);
}

/* Maps the rings, and sends their file with the greeting: {"lane": LANE_VERSION} in msgpack. */
static bool offer_rings(struct lane *lane, struct private_fd *file, const char *dir,
                        struct error *error) {
    static const uint8_t greeting[] = {0x81, 0xa4, 'l', 'a', 'n', 'e', LANE_VERSION};
    if (!mapping_open(&lane->mapping, file, sizeof *lane->memory, MAPPING_NOT_INHERITED, error))
        return FAIL_IN(error, "cannot connect to %s", dir);
    lane->memory = (struct lane_memory *)lane->mapping.data;
    ring_open_client(&lane->ring, lane->memory);
    /* A daemon that has hung up already may have left its reason to be read. */
    return send_packet(lane->socket.fd, greeting, sizeof greeting, file->fd) ||
           errno_means_hang_up() || FAIL(error, VKM_FAILED, "cannot greet the daemon: %m");
}

struct lane *lane_open(const char *dir, struct error *error) {
    struct lane *lane = calloc(1, sizeof *lane);
    if (!lane)
        return FAIL_NULL(error, VKM_NO_MEMORY, "no host memory for a connection");
    struct private_fd file = {0};
    bool opened = connect_socket(&lane->socket, dir, error) && offer_rings(lane, &file, dir, error);
    private_fd_close(&file);
    if (opened)
        return lane;
    lane_close(lane);
    return NULL;
}

struct lane *lane_open_default(struct error *error) {
    char dir[PATH_MAX];
    if (address_user_dir(dir, sizeof dir, error) && address_check_private(dir, error)) {
        struct lane *lane = lane_open(dir, error);
        if (lane || error->status != VKM_NO_DAEMON)
            return lane;
    }
    struct error system_error;
    struct lane *lane = lane_open(ADDRESS_SYSTEM_DIR, &system_error);
    if (lane)
        return lane;
    if (system_error.status != VKM_NO_DAEMON)
        *error = system_error;
    else if (error->status == VKM_NO_DAEMON)
        error_set(error, VKM_NO_DAEMON, "no daemon answers at %s or at " ADDRESS_SYSTEM_DIR, dir);
    return NULL;
}

bool lane_await_welcome(struct lane *lane, struct raw_reply *welcome, struct error *error) {
    const int64_t deadline = deadline_after(DAEMON_TIMEOUT_MS);
    while (!await_readable(lane->socket.fd, deadline)) {
        if (now_ns() >= deadline)
            return fail_with_timeout(error);
    }
    ssize_t size = recv(lane->socket.fd, lane->welcome, sizeof lane->welcome, MSG_DONTWAIT);
    /* If the daemon refused us without reading the greeting, its refusal follows this error. */
    if (size < 0 && errno == ECONNRESET)
        size = recv(lane->socket.fd, lane->welcome, sizeof lane->welcome, MSG_DONTWAIT);
    if (size <= 0)
        return FAIL(error, VKM_NO_DAEMON, "the connection ended before the daemon answered");
    *welcome = (struct raw_reply){.bytes = lane->welcome, .size = (size_t)size};
    return true;
}

void lane_close(struct lane *lane) {
    if (!lane)
        return;
    private_fd_close(&lane->socket);
    mapping_close(&lane->mapping);
    raw_reply_free(&lane->reply);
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
        lane_end(lane, "the daemon's ring is corrupt");
}

/* ---- Writing and reading ---- */

/* Sends a doorbell if the daemon sleeps for `what`. A full socket holds doorbells enough, but after
 * any other failure the daemon would sleep for ever. */
static void wake_daemon(struct lane *lane, uint32_t what) {
    if (ring_must_wake(&lane->ring, what) && !send_doorbell(lane->socket.fd, 0) && errno != EAGAIN)
        lane_end(lane, errno_means_hang_up() ? HUNG_UP : "the daemon cannot be woken");
}

/* Tells the daemon which doorbells this side wants. While a thread sleeps, they are wanted without
 * a pause: otherwise another thread could read the sleeper's reply, and nothing would wake it. */
static void publish_wants(struct lane *lane) {
    if (lane->sleeping || lane->in_event_loop)
        ring_want(&lane->ring, LANE_WANTS_DATA | (lane->blocked ? LANE_WANTS_ROOM : 0));
    else
        ring_unwant(&lane->ring);
}

bool lane_send_file(struct lane *lane, int file, struct error *error) {
    if (send_doorbell(lane->socket.fd, file))
        return true;
    if (errno_means_hang_up())
        lane_end(lane, HUNG_UP);
    return FAIL(error, VKM_FAILED, "cannot pass a descriptor to the daemon: %m");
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
        publish_wants(lane);
    return !lane->blocked;
}

bool lane_has_space(struct lane *lane) {
    bool has_space = ring_has_room(&lane->ring);
    lane->blocked &= !has_space;
    end_if_corrupt(lane);
    return has_space;
}

static bool begin_reply(struct lane *lane) {
    struct lane_frame frame;
    if (ring_readable_of(&lane->ring, sizeof frame) < sizeof frame)
        return false;
    ring_read(&lane->ring, &frame, sizeof frame);
    if (frame.flags || frame.size == 0 || frame.size > 2 * PROTO_MAX_MESSAGE_BYTES) {
        lane->ring.corrupt = true;
        return false;
    }
    if (frame.size > sizeof lane->reply.short_bytes) {
        lane->reply.bytes = lane->reply.allocation = malloc(frame.size);
        lane->reply.release = free;
        if (!lane->reply.allocation) {
            lane_end(lane, "there is no host memory for a reply");
            lane->ring.corrupt = true; /* The stream has lost its place. */
            return false;
        }
    }
    lane->reply.size = frame.size;
    lane->reply_filled = 0;
    return true;
}

bool lane_read(struct lane *lane, struct raw_reply *reply) {
    struct raw_reply *arriving = &lane->reply;
    if (arriving->size || begin_reply(lane)) {
        char *bytes = arriving->allocation ? arriving->allocation : arriving->short_bytes;
        size_t size = ring_readable_of(&lane->ring, arriving->size - lane->reply_filled);
        ring_read(&lane->ring, bytes + lane->reply_filled, size);
        lane->reply_filled += size;
        if (lane->reply_filled == arriving->size) {
            *reply = *arriving;
            *arriving = (struct raw_reply){0};
            return true;
        }
    }
    end_if_corrupt(lane);
    if (lane->ring.read - lane->read_published >= READ_BYTES_TO_PUBLISH) {
        lane->read_published = lane->ring.read;
        ring_publish_read(&lane->ring);
        wake_daemon(lane, LANE_WANTS_ROOM);
    }
    return false;
}

/* ---- Waiting ---- */

/* The daemon's counts at which a waiter has nothing to do. The waiter needs its own copy, since
 * other threads change the ring's end while it does not hold the lock. */
struct snapshot {
    const struct lane_side *daemon;
    uint64_t written;
    uint64_t read;
    bool needs_space;
};

static bool has_progressed(const struct snapshot *seen) {
    return atomic_load_explicit(&seen->daemon->written, memory_order_relaxed) != seen->written ||
           (seen->needs_space &&
            atomic_load_explicit(&seen->daemon->read, memory_order_relaxed) != seen->read);
}

/* Sleeping costs each side a system call, and this side a wake-up, so a waiter first spins for as
 * long as the daemon advises. spin() is true if the daemon made progress meanwhile. */
static bool spin(const struct lane_memory *memory, const struct snapshot *seen, int64_t deadline) {
    int64_t advice = atomic_load_explicit(&memory->spin_ns, memory_order_relaxed);
    int64_t now = now_ns();
    for (int64_t end = MIN(deadline, now + MIN(advice, LANE_MAX_SPIN_NS)); now < end;
         now = now_ns()) {
        for (int i = 0; i < SPINS_PER_CLOCK; i++) {
            ring_expect(memory->replies, seen->written);
            if (has_progressed(seen))
                return true;
            lane_relax();
        }
    }
    return false;
}

static void sleep_on_socket(struct lane *lane, const struct snapshot *seen, pthread_mutex_t *lock,
                            int64_t deadline) {
    lane->sleeping = true;
    publish_wants(lane);
    bool alive = true;
    if (has_progressed(seen) || (lane->blocked && lane_has_space(lane))) {
        /* The daemon may have sent a doorbell all the same, and they must not pile up. */
        alive = drain_doorbells(lane->socket.fd);
    } else {
        pthread_mutex_unlock(lock);
        alive = await_doorbell(lane->socket.fd, deadline);
        pthread_mutex_lock(lock);
    }
    lane->sleeping = false;
    publish_wants(lane);
    if (!alive)
        lane_end(lane, HUNG_UP);
}

void lane_wait(struct lane *lane, pthread_mutex_t *lock, int64_t deadline) {
    /* The first bytes of a frame's header stay in the ring until the rest come. */
    size_t unread = ring_readable(&lane->ring);
    if (unread >= (lane->reply.size ? 1 : sizeof(struct lane_frame)) || lane->ring.corrupt)
        return;
    const struct snapshot seen = {.daemon = &lane->memory->daemon,
                                  .written = lane->ring.read + unread,
                                  .read = lane->ring.written - LANE_RING_BYTES,
                                  .needs_space = lane->blocked};
    pthread_mutex_unlock(lock);
    bool progressed = spin(lane->memory, &seen, deadline);
    pthread_mutex_lock(lock);
    if (!progressed)
        sleep_on_socket(lane, &seen, lock, deadline);
}

static void poll_socket(struct lane *lane) {
    if (lane->sleeping)
        return;
    if (!drain_doorbells(lane->socket.fd))
        lane_end(lane, HUNG_UP);
    publish_wants(lane);
}

void lane_check(struct lane *lane) {
    int64_t now = now_ns();
    if (!lane->in_event_loop && now < lane->next_check)
        return;
    lane->next_check = now + CHECK_INTERVAL_NS;
    poll_socket(lane);
}

void lane_watch(struct lane *lane, bool in_event_loop) {
    lane->in_event_loop = in_event_loop;
    if (in_event_loop)
        poll_socket(lane);
    else
        publish_wants(lane);
}

int lane_socket(const struct lane *lane) {
    return lane->socket.fd;
}

#include "daemon/transport/lane_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/base/limits.h"
#include "daemon/base/log.h"
#include "daemon/memory/shared.h"
#include "proto/address.h"
#include "proto/reply.h"
#include "proto/request_fields.h"

/* The most packets, and connections, taken at once, so that a flood holds no one else up. A socket
 * queues fewer doorbells than MAX_PACKETS. */
#define MAX_PACKETS 1024
#define MAX_ACCEPTS 32
/* A failure to accept, as for lack of descriptors, would only repeat without this pause. */
#define ACCEPT_PAUSE_MS 100
/* This pause after a refusal lets a thread close the refused socket, which frees a descriptor. */
#define REFUSAL_PAUSE_MS 5

struct lane_listener {
    uv_poll_t poll;
    uv_timer_t pause;
    int fd;
    bool was_passed;      /* true if it is a service manager's, and so outlasts the daemon */
    int spare_descriptor; /* held back, to refuse a client when no other is left; or -1 */
    bool has_run_short;   /* true once the lack of descriptors has been logged */
    const struct lane_owner *owner;
};

struct lane_socket {
    uv_poll_t poll;
    uv_work_t closing;
    int fd;
    const struct lane_owner *owner;
    struct lane_rings *rings;              /* NULL if the owner refused the connection */
    int descriptors[LANE_MAX_DESCRIPTORS]; /* the oldest first; -1 for one that was lost */
    unsigned descriptor_count;
    bool overflowed; /* true once a descriptor has come that `descriptors` could not hold */
};

struct closing {
    uv_work_t work;
    int descriptor;
};

/* uv_fs_close() would do, but ThreadSanitizer does not see it, and takes the number's next use for
 * a race. */
static void close_descriptor(uv_work_t *work) {
    close(((struct closing *)work->data)->descriptor);
}

static void free_data(uv_work_t *work, int status) {
    (void)status;
    free(work->data);
}

void close_in_background(uv_loop_t *loop, int descriptor) {
    if (descriptor < 0)
        return;
    struct closing *closing = malloc(sizeof *closing);
    if (!closing) {
        close(descriptor);
        return;
    }
    *closing = (struct closing){.work.data = closing, .descriptor = descriptor};
    uv_queue_work(loop, &closing->work, close_descriptor, free_data);
}

static void keep_descriptor(struct lane_socket *socket, const struct msghdr *message) {
    const struct cmsghdr *control = CMSG_FIRSTHDR(message);
    bool lost =
        message->msg_flags & MSG_CTRUNC; /* The client sent several, or the daemon has too many. */
    int descriptor = -1;
    if (control && control->cmsg_type == SCM_RIGHTS && control->cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(&descriptor, CMSG_DATA(control), sizeof descriptor);
    else if (!lost)
        return;
    bool full = socket->descriptor_count == LANE_MAX_DESCRIPTORS;
    if (full)
        socket->overflowed = true;
    else
        socket->descriptors[socket->descriptor_count++] = lost ? -1 : descriptor;
    if (full || lost)
        close_in_background(socket->poll.loop, descriptor);
}

/* Returns the packet's size, 0 at the connection's end, or -1 if no packet waits. */
static ssize_t receive(struct lane_socket *socket, char packet[LANE_PACKET_BYTES]) {
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){packet, LANE_PACKET_BYTES},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t size = recvmsg(socket->fd, &message, MSG_CMSG_CLOEXEC);
    if (size < 0)
        return errno == EAGAIN || errno == EINTR ? -1 : 0;
    keep_descriptor(socket, &message);
    return size;
}

int lane_socket_take_descriptor(struct lane_socket *socket) {
    char packet[LANE_PACKET_BYTES];
    for (int i = 0; i < MAX_PACKETS && !socket->descriptor_count && receive(socket, packet) > 0;
         i++)
        continue;
    if (!socket->descriptor_count)
        return -1;
    int descriptor = socket->descriptors[0];
    memmove(socket->descriptors, socket->descriptors + 1, --socket->descriptor_count * sizeof(int));
    return descriptor;
}

/* The socket's queue may hold a client's descriptors, so closing it can be slow too. */
static void close_socket(uv_work_t *work) {
    const struct lane_socket *socket = work->data;
    wakers_flush(socket->owner->wakers, socket->fd);
    close(socket->fd);
}

static void on_poll_closed(uv_handle_t *handle) {
    struct lane_socket *socket = handle->data;
    uv_queue_work(handle->loop, &socket->closing, close_socket, free_data);
}

void lane_socket_close(struct lane_socket *socket) {
    if (socket->rings && socket->rings->memory)
        munmap(socket->rings->memory, sizeof *socket->rings->memory);
    while (socket->descriptor_count)
        close_in_background(socket->poll.loop, socket->descriptors[--socket->descriptor_count]);
    shutdown(socket->fd, SHUT_RDWR);
    uv_close((uv_handle_t *)&socket->poll, on_poll_closed);
}

static bool check_greeting(const char *packet, size_t size, struct error *error) {
    msgpack_unpacked parsed;
    uint64_t version = 0;
    struct field key = {.name = "lane", .required = true};
    bool valid = unpack_message(packet, size, &parsed, error);
    /* The version is checked first, since a later one may have keys that are unknown here. */
    if (valid && unpack_find_uint(&parsed.data, key.name, &version) && version != LANE_VERSION)
        valid = FAIL(error, VKM_UNSUPPORTED,
                     "lane version %" PRIu64 " is not supported; this daemon has version %d",
                     version, LANE_VERSION);
    valid = valid &&
            fields_match(&(struct field){.name = "the greeting", .value = &parsed.data}, FIELD_KEY,
                         &key, 1, error) &&
            field_uint(&key, &version, error);
    msgpack_unpacked_destroy(&parsed);
    return valid;
}

static bool open_rings(struct lane_socket *socket, struct error *error) {
    int descriptor = socket->descriptor_count ? lane_socket_take_descriptor(socket) : -1;
    socket->rings->memory = shared_memory_map(descriptor, sizeof *socket->rings->memory, error);
    close_in_background(socket->poll.loop, descriptor);
    if (socket->rings->memory)
        ring_open_daemon(&socket->rings->end, socket->rings->memory);
    else
        error_prefix(error, "the rings");
    return socket->rings->memory != NULL;
}

/* Answers a greeting: with the refusal, or with a success if that is NULL. */
static bool send_answer(int fd, const struct error *refusal) {
    struct reply_writer writer;
    char reply[LANE_PACKET_BYTES];
    _Static_assert(sizeof refusal->message + 64 <= sizeof reply, "any error fits");
    if (refusal)
        reply_pack_error(reply_writer_start(&writer, reply), 0, refusal);
    else
        reply_pack_ok(reply_writer_start(&writer, reply), 0, 0);
    return send(fd, reply, writer.size, MSG_NOSIGNAL) > 0;
}

static bool answer_greeting(struct lane_socket *socket, const char *packet, size_t size) {
    struct error error;
    bool accepted = check_greeting(packet, size, &error) && open_rings(socket, &error);
    return send_answer(socket->fd, accepted ? NULL : &error) && accepted;
}

/* Reads one packet. libuv calls again while there are more. */
static void on_readable(uv_poll_t *poll, int status, int events) {
    (void)events;
    struct lane_socket *socket = poll->data;
    char packet[LANE_PACKET_BYTES];
    ssize_t size = status < 0 ? 0 : receive(socket, packet);
    if (size < 0)
        return;
    if (size > 0 && (socket->rings->memory || answer_greeting(socket, packet, (size_t)size)))
        socket->owner->on_event(socket->rings,
                                socket->overflowed ? LANE_TOO_MANY_DESCRIPTORS : LANE_DOORBELL);
    else
        socket->owner->on_event(socket->rings, LANE_HANGUP);
}

static void refuse(uv_loop_t *loop, int fd, const struct error *error) {
    send_answer(fd, error);
    shutdown(fd, SHUT_RDWR);
    close_in_background(loop, fd);
}

static bool init_socket(struct lane_socket *socket, uv_loop_t *loop, struct ucred *peer,
                        struct error *error) {
    if (getsockopt(socket->fd, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){sizeof *peer}) != 0)
        return FAIL(error, VKM_FAILED, "cannot learn who is connecting: %m");
    int result = uv_poll_init(loop, &socket->poll, socket->fd);
    socket->poll.data = socket->closing.data = socket;
    return result == 0 ||
           FAIL(error, VKM_FAILED, "cannot watch the connection: %s", uv_strerror(result));
}

static void open_socket(uv_loop_t *loop, const struct lane_owner *owner, int fd) {
    struct error error = {VKM_NO_MEMORY, "no host memory for a connection"};
    struct ucred peer;
    struct lane_socket *socket = malloc(sizeof *socket);
    if (socket)
        *socket = (struct lane_socket){.fd = fd, .owner = owner};
    if (!socket || !init_socket(socket, loop, &peer, &error)) {
        refuse(loop, fd, &error);
        free(socket);
    } else if ((socket->rings = owner->on_accept(owner->context, socket, fd, peer, &error))) {
        uv_poll_start(&socket->poll, UV_READABLE, on_readable);
    } else {
        send_answer(fd, &error);
        lane_socket_close(socket);
    }
}

static void listen_again(uv_timer_t *pause);

static int accept_one(const struct lane_listener *listener) {
    return accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static void keep_spare_descriptor(struct lane_listener *listener) {
    if (listener->spare_descriptor < 0)
        listener->spare_descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
}

/* Gives up the spare descriptor, to tell one client why it cannot be served. */
static bool refuse_for_descriptors(struct lane_listener *listener) {
    struct error error = {VKM_BUSY, "the daemon has no descriptor left for a connection"};
    if (listener->spare_descriptor < 0)
        return false;
    limits_blame_descriptors(&error);
    if (!listener->has_run_short)
        log_warning("%s", error.message);
    listener->has_run_short = true;
    close(listener->spare_descriptor);
    listener->spare_descriptor = -1;
    int fd = accept_one(listener);
    if (fd >= 0)
        refuse(listener->poll.loop, fd, &error);
    return true;
}

static void on_connections(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct lane_listener *listener = poll->data;
    keep_spare_descriptor(listener); /* nng may have taken its number since the last refusal. */
    for (int i = 0; i < MAX_ACCEPTS; i++) {
        int fd = accept_one(listener);
        if (fd < 0 && errno != EAGAIN) {
            bool refused = errno == EMFILE && refuse_for_descriptors(listener);
            uv_poll_stop(poll);
            uv_timer_start(&listener->pause, listen_again,
                           refused ? REFUSAL_PAUSE_MS : ACCEPT_PAUSE_MS, 0);
        }
        if (fd < 0)
            return;
        open_socket(poll->loop, listener->owner, fd);
    }
}

static void listen_again(uv_timer_t *pause) {
    struct lane_listener *listener = pause->data;
    keep_spare_descriptor(listener);
    uv_poll_start(&listener->poll, UV_READABLE, on_connections);
}

/* No one can connect before listen(), so the mode is never too wide. */
static bool listen_in(struct lane_listener *listener, struct directory *directory,
                      struct error *error) {
    struct sockaddr_un address;
    if (!address_lane(directory->path, &address, error))
        return false;
    listener->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool bound = listener->fd >= 0 &&
                 bind(listener->fd, (const struct sockaddr *)&address, sizeof address) == 0;
    if (bound && !directory_adopt(directory, &directory->lane, address.sun_path, error))
        return false;
    return (bound && listen(listener->fd, SOMAXCONN) == 0) ||
           FAIL(error, VKM_FAILED, "cannot listen at %s: %m", address.sun_path);
}

bool lane_listener_open(struct lane_listener **opened, uv_loop_t *loop, struct directory *directory,
                        const struct lane_owner *owner, struct error *error) {
    struct lane_listener *listener = *opened = calloc(1, sizeof *listener);
    if (!listener)
        return FAIL(error, VKM_NO_MEMORY, "no host memory to listen");
    listener->owner = owner;
    listener->spare_descriptor = -1;
    listener->fd = directory->passed_lane;
    listener->was_passed = listener->fd >= 0;
    if (!listener->was_passed && !listen_in(listener, directory, error))
        return false;
    /* This also makes a socket that was passed non-blocking. */
    int result = uv_poll_init(loop, &listener->poll, listener->fd);
    if (result != 0)
        return FAIL(error, VKM_FAILED, "cannot listen at %s: %s", directory->lane.path,
                    uv_strerror(result));
    uv_timer_init(loop, &listener->pause);
    listener->poll.data = listener->pause.data = listener;
    listen_again(&listener->pause);
    return true;
}

void lane_listener_close(struct lane_listener *listener) {
    if (listener && listener->fd >= 0 && !listener->was_passed)
        shutdown(listener->fd, SHUT_RDWR);
}

void lane_listener_destroy(struct lane_listener *listener) {
    if (listener && listener->fd >= 0)
        close(listener->fd);
    if (listener && listener->spare_descriptor >= 0)
        close(listener->spare_descriptor);
    free(listener);
}

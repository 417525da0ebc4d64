#include "client/lib/lane_socket.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "client/lib/deadline.h"
#include "client/lib/envelope.h"
#include "proto/address.h"
#include "proto/lane.h"

static bool explain_connect(const char *dir, struct error *error) {
    if (errno == EACCES || errno == EPERM)
        return FAIL(error, VKM_DENIED, "cannot connect to %s: %s", dir, strerror(errno));
    if (errno == EAGAIN)
        return link_timed_out(error);
    return FAIL(error, VKM_NO_DAEMON, "no daemon answers at %s: %s", dir, strerror(errno));
}

bool lane_socket_connect(struct private_fd *own, const char *dir, struct error *error) {
    struct sockaddr_un address;
    if (!address_lane(dir, &address, error))
        return false;
    fork_hold();
    bool made = private_fd_adopt(own, socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    fork_allow();
    /* This bounds connect(), which blocks while the daemon's backlog is full. */
    const struct timeval patience = {.tv_sec = LINK_PATIENCE_MS / 1000};
    if (!made || setsockopt(own->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0)
        return FAIL(error, VKM_FAILED, "cannot make a socket for %s: %s", dir, strerror(errno));
    return TEMP_FAILURE_RETRY(connect(own->fd, (struct sockaddr *)&address, sizeof address)) == 0 ||
           explain_connect(dir, error);
}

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

bool lane_socket_ring(int socket, int file) {
    return send_packet(socket, "", 1, file);
}

bool lane_socket_hung_up(void) {
    return errno == EPIPE || errno == ECONNRESET || errno == ENOTCONN;
}

bool lane_socket_greet(int socket, int file, struct error *error) {
    struct packet greeting;
    packet_begin(&greeting, NULL, 0);
    msgpack_pack_map(&greeting.packer, 1);
    pack_key_uint(&greeting.packer, "lane", LANE_VERSION);
    /* A daemon that has hung up already may have left its reason to be read. */
    bool sent = send_packet(socket, greeting.bytes, greeting.size, file) || lane_socket_hung_up() ||
                FAIL(error, VKM_FAILED, "cannot greet the daemon: %s", strerror(errno));
    packet_free(&greeting);
    return sent;
}

static bool await_readable(int socket, int64_t deadline) {
    int64_t left = deadline - now_ns();
    const struct timespec timeout = timespec_of(MAX(left, 0));
    return ppoll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, &timeout, NULL) > 0;
}

bool lane_socket_await_welcome(int socket, struct error *error) {
    const int64_t deadline = deadline_after(LINK_PATIENCE_MS);
    while (!await_readable(socket, deadline)) {
        if (now_ns() >= deadline)
            return link_timed_out(error);
    }
    char bytes[LANE_PACKET_BYTES];
    ssize_t size = recv(socket, bytes, sizeof bytes, MSG_DONTWAIT);
    /* A refusal that left the greeting unread comes after this error. */
    if (size < 0 && errno == ECONNRESET)
        size = recv(socket, bytes, sizeof bytes, MSG_DONTWAIT);
    if (size <= 0)
        return FAIL(error, VKM_NO_DAEMON, "the connection ended before the daemon answered");
    msgpack_unpacked parsed;
    bool welcome = envelope_open(&(struct link_reply){.bytes = bytes, .size = (size_t)size}, 0,
                                 &parsed, error);
    msgpack_unpacked_destroy(&parsed);
    return welcome;
}

enum heard { HEARD_NOTHING, HEARD_BELL, HEARD_END };

static enum heard listen_once(int socket, int flags) {
    char bell = 0;
    ssize_t size = recv(socket, &bell, sizeof bell, flags);
    if (size > 0)
        return HEARD_BELL;
    return size < 0 && (errno == EAGAIN || errno == EINTR) ? HEARD_NOTHING : HEARD_END;
}

bool lane_socket_sleep(int socket, int64_t deadline) {
    if (deadline == NEVER)
        return listen_once(socket, 0) != HEARD_END;
    return !await_readable(socket, deadline) || listen_once(socket, MSG_DONTWAIT) != HEARD_END;
}

bool lane_socket_drain(int socket) {
    enum heard heard = HEARD_BELL;
    while (heard == HEARD_BELL)
        heard = listen_once(socket, MSG_DONTWAIT);
    return heard != HEARD_END;
}

/* A connection's socket: greetings, bells and descriptors. */
#include "daemon/transport/lane_state.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/core/sharing.h"
#include "daemon/log.h"
#include "proto/reply.h"
#include "proto/request_fields.h"

/* At one go, so that a flood of them holds no one else up. A socket queues fewer bells than this.
 */
#define MAX_PACKETS 1024

struct closing {
    uv_work_t work; /* first */
    int descriptor;
};

/* uv_fs_close() would do, but ThreadSanitizer does not see it, and takes the number's next use for
 * a race. */
static void close_descriptor(uv_work_t *work) {
    close(((struct closing *)work)->descriptor);
}

static void on_descriptor_closed(uv_work_t *work, int status) {
    (void)status;
    free(work);
}

/* Closing a file of a client's choice can take as long as that client likes. */
void lanes_close_descriptor(const struct lanes *lanes, int descriptor) {
    if (descriptor < 0)
        return;
    struct closing *closing = malloc(sizeof *closing);
    if (!closing) {
        close(descriptor);
        return;
    }
    closing->descriptor = descriptor;
    uv_queue_work(lanes->loop, &closing->work, close_descriptor, on_descriptor_closed);
}

static void keep_descriptor(struct lane *lane, const struct msghdr *message) {
    const struct cmsghdr *control = CMSG_FIRSTHDR(message);
    bool lost = message->msg_flags & MSG_CTRUNC; /* it sent several, or the daemon has too many */
    int descriptor = -1;
    if (control && control->cmsg_type == SCM_RIGHTS && control->cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(&descriptor, CMSG_DATA(control), sizeof descriptor);
    else if (!lost)
        return;
    bool full = lane->descriptor_count == LANE_MAX_DESCRIPTORS;
    if (full)
        lane->fault = "it sent too many descriptors";
    else
        lane->descriptors[lane->descriptor_count++] = lost ? -1 : descriptor;
    if (full || lost)
        lanes_close_descriptor(lane->lanes, descriptor);
}

/* The packet's size; 0 at the connection's end, and -1 if none waits. */
static ssize_t receive(struct lane *lane, char packet[LANE_PACKET_BYTES]) {
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){packet, LANE_PACKET_BYTES},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t size = recvmsg(lane->socket, &message, MSG_CMSG_CLOEXEC);
    if (size < 0)
        return errno == EAGAIN || errno == EINTR ? -1 : 0;
    keep_descriptor(lane, &message);
    return size;
}

int lane_take_descriptor(struct lane *lane) {
    char packet[LANE_PACKET_BYTES];
    for (int i = 0; i < MAX_PACKETS && !lane->descriptor_count && receive(lane, packet) > 0; i++)
        continue;
    if (!lane->descriptor_count)
        return -1;
    int descriptor = lane->descriptors[0];
    memmove(lane->descriptors, lane->descriptors + 1, --lane->descriptor_count * sizeof(int));
    return descriptor;
}

void lane_release(struct lane *lane) {
    if (lane->socket_closed && !lane->calls)
        free(lane);
}

/* Its queue may hold descriptors, so this too can be slow. */
static void close_socket(uv_work_t *work) {
    const struct lane *lane = work->data;
    ringers_flush(lane->lanes->ringers, lane->socket);
    close(lane->socket);
}

static void on_socket_closed(uv_work_t *work, int status) {
    (void)status;
    struct lane *lane = work->data;
    lane->socket_closed = true;
    lane_release(lane);
}

static void on_poll_closed(uv_handle_t *handle) {
    struct lane *lane = handle->data;
    lane->closing.data = lane;
    uv_queue_work(handle->loop, &lane->closing, close_socket, on_socket_closed);
}

void lane_close(struct lane *lane) {
    if (lane->fault)
        log_warning("closing a connection to the lane (uid %ju, pid %jd): %s",
                    (uintmax_t)lane->peer.uid, (intmax_t)lane->peer.pid, lane->fault);
    struct client *client = lane->client;
    lane->client = NULL;
    lane_drop_messages(lane);
    client_close(client);
    if (lane->memory)
        munmap(lane->memory, sizeof *lane->memory);
    while (lane->descriptor_count)
        lanes_close_descriptor(lane->lanes, lane->descriptors[--lane->descriptor_count]);
    LIST_REMOVE(lane, link);
    shutdown(lane->socket, SHUT_RDWR);
    uv_close((uv_handle_t *)&lane->socket_poll, on_poll_closed);
}

static bool check_greeting(const char *packet, size_t size, struct error *error) {
    msgpack_unpacked parsed;
    uint64_t version = 0;
    struct field key = {.name = "lane", .required = true};
    bool sound = unpack_message(packet, size, &parsed, error);
    /* A later version may have more keys, and should hear what is really the matter. */
    if (sound && unpack_find_uint(&parsed.data, key.name, &version) && version != LANE_VERSION)
        sound = FAIL(error, VKM_UNSUPPORTED,
                     "lane version %" PRIu64 " is not supported; this daemon has version %d",
                     version, LANE_VERSION);
    sound = sound &&
            fields_match(&(struct field){.name = "the greeting", .value = &parsed.data}, FIELD_KEY,
                         &key, 1, error) &&
            field_uint(&key, &version, error);
    msgpack_unpacked_destroy(&parsed);
    return sound;
}

static bool open_rings(struct lane *lane, struct error *error) {
    int descriptor = lane->descriptor_count ? lane_take_descriptor(lane) : -1;
    lane->memory = sharing_map(descriptor, sizeof *lane->memory, error);
    lanes_close_descriptor(lane->lanes, descriptor);
    if (!lane->memory) {
        error_prefix(error, "the rings");
        return false;
    }
    ring_open_daemon(&lane->ring, lane->memory);
    return true;
}

/* A welcome, if `refusal` is NULL. */
static bool send_verdict(int socket, const struct error *refusal) {
    struct reply_writer writer;
    char reply[LANE_PACKET_BYTES];
    _Static_assert(sizeof refusal->message + 64 <= sizeof reply, "any error fits");
    if (refusal)
        reply_pack_error(reply_writer_start(&writer, reply), 0, refusal);
    else
        reply_pack_ok(reply_writer_start(&writer, reply), 0, 0);
    return send(socket, reply, writer.size, MSG_NOSIGNAL) > 0;
}

static bool answer_greeting(struct lane *lane, const char *packet, size_t size) {
    struct error error;
    bool welcome = check_greeting(packet, size, &error) && open_rings(lane, &error);
    return send_verdict(lane->socket, welcome ? NULL : &error) && welcome;
}

/* One packet each time: libuv calls again while there are more. */
static void on_readable(uv_poll_t *poll, int status, int events) {
    (void)events;
    struct lane *lane = poll->data;
    char packet[LANE_PACKET_BYTES];
    ssize_t size = status < 0 ? 0 : receive(lane, packet);
    if (size < 0)
        return;
    if (size > 0 && (lane->memory || answer_greeting(lane, packet, (size_t)size)))
        lane_watch(lane);
    else
        lane_close(lane);
}

/* A connection counts against its user's quota from here, greeted or not. */
static bool admit(struct lane *lane, struct error *error) {
    socklen_t size = sizeof lane->peer;
    if (getsockopt(lane->socket, SOL_SOCKET, SO_PEERCRED, &lane->peer, &size) != 0)
        return FAIL(error, VKM_FAILED, "cannot learn who is connecting: %m");
    lane->client = client_open(lane->lanes->core, lane->peer.uid, error);
    if (!lane->client)
        return false;
    int result = uv_poll_init(lane->lanes->loop, &lane->socket_poll, lane->socket);
    if (result == 0)
        return true;
    client_close(lane->client);
    return FAIL(error, VKM_FAILED, "cannot watch the connection: %s", uv_strerror(result));
}

void lane_refuse(struct lanes *lanes, int socket, const struct error *error) {
    send_verdict(socket, error);
    shutdown(socket, SHUT_RDWR);
    lanes_close_descriptor(lanes, socket);
}

void lane_open(struct lanes *lanes, int socket) {
    struct error error = {VKM_NO_MEMORY, "no host memory for a connection"};
    struct lane *lane = malloc(sizeof *lane);
    if (lane)
        *lane = (struct lane){.lanes = lanes, .socket = socket};
    if (!lane || !admit(lane, &error)) {
        lane_refuse(lanes, socket, &error);
        free(lane);
        return;
    }
    lane->socket_poll.data = lane;
    STAILQ_INIT(&lane->backlog);
    LIST_INSERT_HEAD(&lanes->all, lane, link);
    uv_poll_start(&lane->socket_poll, UV_READABLE, on_readable);
}

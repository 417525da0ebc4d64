/* The lane's socket: connections, greetings, bells and descriptors. */
#include "daemon/transport/lane_state.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/core/sharing.h"
#include "daemon/log.h"
#include "proto/address.h"
#include "proto/reply.h"
#include "proto/request_fields.h"

/* At one go, so that a flood of them holds no one else up. A socket queues fewer bells than this.
 */
#define MAX_PACKETS 1024
#define MAX_ACCEPTS 32
/* After a failure to accept, such as for want of descriptors, which would only repeat at once. */
#define ACCEPT_PAUSE_MS 100

static void on_descriptor_closed(uv_fs_t *request) {
    uv_fs_req_cleanup(request);
    free(request);
}

/* Closing a file of a client's choice can take as long as that client likes. */
void lane_close_descriptor(const struct lane *lane, int descriptor) {
    if (descriptor < 0)
        return;
    uv_fs_t *request = malloc(sizeof *request);
    if (request)
        uv_fs_close(lane->lanes->loop, request, descriptor, on_descriptor_closed);
    else
        close(descriptor);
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
        lane_close_descriptor(lane, descriptor);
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
        log_warning("closing a connection to the lane: %s", lane->fault);
    struct client *client = lane->client;
    lane->client = NULL;
    lane_drop_messages(lane);
    if (client)
        client_close(client);
    if (lane->memory)
        munmap(lane->memory, sizeof *lane->memory);
    while (lane->descriptor_count)
        lane_close_descriptor(lane, lane->descriptors[--lane->descriptor_count]);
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

static bool open_client(struct lane *lane, struct error *error) {
    int descriptor = lane->descriptor_count ? lane_take_descriptor(lane) : -1;
    lane->memory = sharing_map(descriptor, sizeof *lane->memory, error);
    lane_close_descriptor(lane, descriptor);
    if (!lane->memory) {
        error_prefix(error, "the rings");
        return false;
    }
    ring_open_daemon(&lane->ring, lane->memory);
    struct ucred peer;
    if (getsockopt(lane->socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return FAIL(error, VKM_FAILED, "cannot learn who is connecting: %m");
    lane->client = client_open(lane->lanes->core, peer.uid);
    return lane->client || FAIL(error, VKM_NO_MEMORY, "no host memory for a client");
}

static bool answer_greeting(struct lane *lane, const char *packet, size_t size) {
    struct error error;
    struct reply_writer writer;
    char reply[LANE_PACKET_BYTES];
    _Static_assert(sizeof error.message + 64 <= sizeof reply, "any error fits");
    bool welcome = check_greeting(packet, size, &error) && open_client(lane, &error);
    if (welcome)
        reply_pack_ok(reply_writer_start(&writer, reply), 0, 0);
    else
        reply_pack_error(reply_writer_start(&writer, reply), 0, &error);
    return send(lane->socket, reply, writer.size, MSG_NOSIGNAL) > 0 && welcome;
}

/* One packet each time: libuv calls again while there are more. */
static void on_readable(uv_poll_t *poll, int status, int events) {
    (void)events;
    struct lane *lane = poll->data;
    char packet[LANE_PACKET_BYTES];
    ssize_t size = status < 0 ? 0 : receive(lane, packet);
    if (size < 0)
        return;
    if (size > 0 && (lane->client || answer_greeting(lane, packet, (size_t)size)))
        lane_watch(lane);
    else
        lane_close(lane);
}

static void add_lane(struct lanes *lanes, int socket) {
    struct lane *lane = calloc(1, sizeof *lane);
    if (!lane || uv_poll_init(lanes->loop, &lane->socket_poll, socket) != 0) {
        free(lane);
        close(socket);
        return;
    }
    lane->lanes = lanes;
    lane->socket = socket;
    lane->socket_poll.data = lane;
    STAILQ_INIT(&lane->backlog);
    LIST_INSERT_HEAD(&lanes->all, lane, link);
    uv_poll_start(&lane->socket_poll, UV_READABLE, on_readable);
}

static void listen_again(uv_timer_t *pause);

static void on_connections(uv_poll_t *poll, int status, int events) {
    (void)status;
    (void)events;
    struct lanes *lanes = poll->data;
    for (int i = 0; i < MAX_ACCEPTS; i++) {
        int socket = accept4(lanes->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0 && errno != EAGAIN) {
            uv_poll_stop(poll);
            uv_timer_start(&lanes->pause, listen_again, ACCEPT_PAUSE_MS, 0);
        }
        if (socket < 0)
            return;
        add_lane(lanes, socket);
    }
}

static void listen_again(uv_timer_t *pause) {
    struct lanes *lanes = pause->data;
    uv_poll_start(&lanes->listener_poll, UV_READABLE, on_connections);
}

bool lanes_open(struct lanes **opened, uv_loop_t *loop, struct core *core, const char *dir,
                struct error *error) {
    struct sockaddr_un address;
    if (!address_lane(dir, &address, error))
        return false;
    struct lanes *lanes = *opened = calloc(1, sizeof *lanes);
    if (!lanes)
        return FAIL(error, VKM_NO_MEMORY, "no host memory to listen");
    lanes->core = core;
    lanes->loop = loop;
    /* No one can connect before listen(), so the mode is never too wide. */
    lanes->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (lanes->listener < 0 ||
        bind(lanes->listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(address.sun_path, 0600) != 0 || listen(lanes->listener, SOMAXCONN) != 0)
        return FAIL(error, VKM_FAILED, "cannot listen at %s: %m", address.sun_path);
    int result = uv_poll_init(loop, &lanes->listener_poll, lanes->listener);
    if (result != 0)
        return FAIL(error, VKM_FAILED, "cannot listen at %s: %s", address.sun_path,
                    uv_strerror(result));
    uv_timer_init(loop, &lanes->pause);
    lanes->listener_poll.data = lanes->pause.data = lanes;
    listen_again(&lanes->pause);
    return lanes_start_polling(lanes, error);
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
    if (lanes->listener >= 0)
        shutdown(lanes->listener, SHUT_RDWR);
    while (!LIST_EMPTY(&lanes->all))
        lane_close(LIST_FIRST(&lanes->all));
}

void lanes_destroy(struct lanes *lanes) {
    if (!lanes)
        return;
    if (lanes->listener >= 0)
        close(lanes->listener);
    ringers_destroy(lanes->ringers);
    spares_clear(&lanes->spare_calls);
    free(lanes);
}

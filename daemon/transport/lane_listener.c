/* The lane's listening socket, and the beginning and end of all its connections. */
#include "daemon/transport/lane_state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/limits.h"
#include "daemon/log.h"
#include "proto/address.h"

/* At one go, so that a flood of them holds no one else up. */
#define MAX_ACCEPTS 32
/* After a failure to accept, such as for want of descriptors, which would only repeat at once. */
#define ACCEPT_PAUSE_MS 100
/* After a refusal for want of descriptors, while a thread closes that connection. */
#define REFUSAL_PAUSE_MS 5

static void listen_again(uv_timer_t *pause);

static int accept_one(const struct lanes *lanes) {
    return accept4(lanes->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static void keep_spare_descriptor(struct lanes *lanes) {
    if (lanes->spare_descriptor < 0)
        lanes->spare_descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
}

/* Gives up the spare descriptor, to tell one client why it cannot be served. */
static bool refuse_for_descriptors(struct lanes *lanes) {
    struct error error = {VKM_BUSY, "the daemon has no descriptor left for a connection"};
    if (lanes->spare_descriptor < 0)
        return false;
    limits_blame_descriptors(&error);
    if (!lanes->has_run_short)
        log_warning("%s", error.message);
    lanes->has_run_short = true;
    close(lanes->spare_descriptor);
    lanes->spare_descriptor = -1;
    int socket = accept_one(lanes);
    if (socket >= 0)
        lane_refuse(lanes, socket, &error);
    return true;
}

static void on_connections(uv_poll_t *poll, int status, int events) {
    (void)status;
    (void)events;
    struct lanes *lanes = poll->data;
    keep_spare_descriptor(lanes); /* nng may have taken its number since the last refusal. */
    for (int i = 0; i < MAX_ACCEPTS; i++) {
        int socket = accept_one(lanes);
        if (socket < 0 && errno != EAGAIN) {
            bool refused = errno == EMFILE && refuse_for_descriptors(lanes);
            uv_poll_stop(poll);
            uv_timer_start(&lanes->pause, listen_again,
                           refused ? REFUSAL_PAUSE_MS : ACCEPT_PAUSE_MS, 0);
        }
        if (socket < 0)
            return;
        lane_open(lanes, socket);
    }
}

static void listen_again(uv_timer_t *pause) {
    struct lanes *lanes = pause->data;
    keep_spare_descriptor(lanes);
    uv_poll_start(&lanes->listener_poll, UV_READABLE, on_connections);
}

/* No one can connect before listen(), so the mode is never too wide. */
static bool listen_in(struct lanes *lanes, struct directory *directory, struct error *error) {
    struct sockaddr_un address;
    if (!address_lane(directory->path, &address, error))
        return false;
    lanes->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool bound = lanes->listener >= 0 &&
                 bind(lanes->listener, (const struct sockaddr *)&address, sizeof address) == 0;
    if (bound && !directory_adopt(directory, &directory->lane, address.sun_path, error))
        return false;
    return (bound && listen(lanes->listener, SOMAXCONN) == 0) ||
           FAIL(error, VKM_FAILED, "cannot listen at %s: %m", address.sun_path);
}

bool lanes_open(struct lanes **opened, uv_loop_t *loop, struct server *core,
                struct directory *directory, struct error *error) {
    struct lanes *lanes = *opened = calloc(1, sizeof *lanes);
    if (!lanes)
        return FAIL(error, VKM_NO_MEMORY, "no host memory to listen");
    lanes->core = core;
    lanes->loop = loop;
    lanes->spare_descriptor = -1;
    lanes->listener = directory->passed_lane;
    lanes->listener_was_passed = lanes->listener >= 0;
    if (!lanes->listener_was_passed && !listen_in(lanes, directory, error))
        return false;
    /* This also keeps a listener that was passed from blocking. */
    int result = uv_poll_init(loop, &lanes->listener_poll, lanes->listener);
    if (result != 0)
        return FAIL(error, VKM_FAILED, "cannot listen at %s: %s", directory->lane.path,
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
    if (lanes->listener >= 0 && !lanes->listener_was_passed)
        shutdown(lanes->listener, SHUT_RDWR);
    while (!LIST_EMPTY(&lanes->all))
        lane_close(LIST_FIRST(&lanes->all));
}

void lanes_destroy(struct lanes *lanes) {
    if (!lanes)
        return;
    if (lanes->listener >= 0)
        close(lanes->listener);
    if (lanes->spare_descriptor >= 0)
        close(lanes->spare_descriptor);
    ringers_destroy(lanes->ringers);
    spares_clear(&lanes->spare_calls);
    free(lanes);
}

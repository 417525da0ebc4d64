/* The lane's sockets: the listener at lane.sock, and one for each connection. A connection's socket
 * carries the greeting, which brings the rings' memory, and then only doorbells and descriptors. */
#pragma once

#include <sys/socket.h>
#include <uv.h>

#include "daemon/base/directory.h"
#include "daemon/transport/wakers.h"
#include "proto/ring.h"

struct lane_listener;
struct lane_socket;

/* The socket fills this in at the greeting, and unmaps the memory as it closes. */
struct lane_rings {
    struct lane_memory *memory;
    struct ring_end end;
};

/* LANE_DOORBELL also follows the greeting. After LANE_HANGUP the owner must close the socket. */
enum lane_event { LANE_DOORBELL, LANE_TOO_MANY_DESCRIPTORS, LANE_HANGUP };

/* What the sockets need from the module that owns the connections, which must outlast them. */
struct lane_owner {
    /* Returns a new connection's zeroed rings, or NULL to refuse the connection with the error. */
    struct lane_rings *(*on_accept)(void *context, struct lane_socket *socket, int fd,
                                    struct ucred peer, struct error *error);
    void (*on_event)(struct lane_rings *rings, enum lane_event event);
    void *context;
    struct wakers *wakers; /* A socket is closed only once these have sent its doorbells. */
};

/* Listens in a claimed directory. Sets *listener even when it fails, as lanes_open() does. */
bool lane_listener_open(struct lane_listener **listener, uv_loop_t *loop,
                        struct directory *directory, const struct lane_owner *owner,
                        struct error *error);
/* Refuses further connections, unless the socket is a service manager's. Accepts NULL. */
void lane_listener_close(struct lane_listener *listener);
/* Frees the listener once the loop has ended. Accepts NULL. */
void lane_listener_destroy(struct lane_listener *listener);

void lane_socket_close(struct lane_socket *socket);
/* Returns the next descriptor that the client sent, or -1. Close it with the function below. */
int lane_socket_take_descriptor(struct lane_socket *socket);
/* Closes a descriptor on another thread, since a client can pick a file that is slow to close. */
void close_in_background(uv_loop_t *loop, int descriptor);

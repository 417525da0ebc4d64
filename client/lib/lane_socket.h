/* The lane's socket, which carries the greeting, descriptors and bells. */
#ifndef LIB_LANE_SOCKET_H
#define LIB_LANE_SOCKET_H

#include <stdint.h>

#include "client/lib/fork.h"
#include "proto/error.h"

/* The caller closes `socket` even if this fails. */
bool lane_socket_connect(struct private_fd *socket, const char *dir, struct error *error);
/* Offers the rings' file, and does not wait for the answer. */
bool lane_socket_greet(int socket, int file, struct error *error);
bool lane_socket_await_welcome(int socket, struct error *error);

/* Sends a bell, with `file` unless that is 0. Never blocks. Fails with errno set. */
bool lane_socket_ring(int socket, int file);
/* Whether errno, after that, means that the daemon has hung up. */
bool lane_socket_hung_up(void);

/* Both return false if the daemon has hung up. The first takes one bell, and may return early
 * without it; the second takes all that have come. */
bool lane_socket_sleep(int socket, int64_t deadline);
bool lane_socket_drain(int socket);

#endif

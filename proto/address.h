/* Where a daemon listens by default. */
#ifndef PROTO_ADDRESS_H
#define PROTO_ADDRESS_H

#include <sys/un.h>

#include "proto/error.h"

#define ADDRESS_SYSTEM_DIR "/run/vkmill"
#define ADDRESS_RPC_SOCKET "rpc.sock"
#define ADDRESS_LANE_SOCKET "lane.sock"
/* A daemon holds an exclusive flock on this file while it owns its directory; to see whether one
 * does, take a shared lock and let go. The file stays when the daemon goes: were it removed, two
 * daemons could each lock a file of the name. */
#define ADDRESS_LOCK_FILE "lock"

/* $XDG_RUNTIME_DIR/vkmill, or /tmp/vkmill-UID where that is not an absolute path. Creates nothing.
 */
bool address_user_dir(char *path, size_t size, struct error *error);

/* Anyone can make a name in /tmp, so the user's directory is trusted only if it is a real
 * directory, ours, and closed to others. Fails with VKM_NO_DAEMON if it is missing, and otherwise
 * with VKM_DENIED. */
bool address_check_private(const char *dir, struct error *error);

/* The two doors of the daemon in `dir`. Both fail if either's path is too long for a socket. */
bool address_lane(const char *dir, struct sockaddr_un *address, struct error *error);
#define ADDRESS_URL_SIZE 128
bool address_rpc_url(const char *dir, char url[ADDRESS_URL_SIZE], struct error *error);

/* Tells a live socket from one that a dead daemon left, without starting a service behind it. */
bool address_is_listened_at(const struct sockaddr_un *lane);

#endif

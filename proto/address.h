/* The directories and sockets at which a daemon listens. */
#pragma once

#include <sys/un.h>

#include "proto/error.h"

#define ADDRESS_SYSTEM_DIR "/run/vkmill"
#define ADDRESS_RPC_SOCKET "rpc.sock"
#define ADDRESS_LANE_SOCKET "lane.sock"
/* A daemon holds an exclusive flock on this file while it owns its directory. To test for a daemon,
 * take a shared lock and release it. The file stays when the daemon exits: if it were removed, two
 * daemons could each lock a different file of that name. */
#define ADDRESS_LOCK_FILE "lock"

/* address_user_dir() writes the path $XDG_RUNTIME_DIR/vkmill, or /tmp/vkmill-UID if that variable
 * is not an absolute path. It does not create the directory. */
bool address_user_dir(char *path, size_t size, struct error *error);

/* Anyone can create a name in /tmp, so address_check_private() trusts the user's directory only if
 * it is a real directory, owned by the user and closed to others. It fails with VKM_NO_DAEMON if
 * the directory is missing, and otherwise with VKM_DENIED. */
bool address_check_private(const char *dir, struct error *error);

/* These two give the address of each transport of the daemon in `dir`. Both fail if the longer of
 * the two paths does not fit a socket's address. */
bool address_lane(const char *dir, struct sockaddr_un *address, struct error *error);
#define ADDRESS_URL_SIZE 128
bool address_rpc_url(const char *dir, char url[ADDRESS_URL_SIZE], struct error *error);

/* True if a process listens at the socket. The test does not start a socket-activated service. */
bool address_is_listened_at(const struct sockaddr_un *lane);

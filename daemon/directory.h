/* The daemon's directory, and the lock that makes it one daemon's. */
#ifndef DAEMON_DIRECTORY_H
#define DAEMON_DIRECTORY_H

#include <limits.h>
#include <sys/types.h>

#include "proto/error.h"

#define NO_GROUP ((gid_t)-1)

bool directory_join(char path[PATH_MAX], const char *dir, const char *name, struct error *error);
/* Creates what is missing of the path, closed to other users. */
bool directory_create(const char *dir, struct error *error);

/* The caller sets the first four. */
struct directory {
    const char *path;
    gid_t group;     /* that may connect, or NO_GROUP */
    int passed_lane; /* a service manager's listener at the lane's path, which stays; or -1 */
    int lock;        /* inherited, and held; or -1 */
    char rpc_socket[PATH_MAX], lane_socket[PATH_MAX];
};

/* Creates and locks the directory, and removes the sockets that a dead daemon left. It changes
 * nothing if a daemon runs there, or if something other than a socket has a socket's name. */
bool directory_claim(struct directory *directory, bool must_be_private, struct error *error);
/* Opens a new socket of the directory's to the daemon's user, and to its group if it has one. */
bool directory_permit(const struct directory *directory, const char *socket, struct error *error);
/* Of a claimed directory. The second also unlocks it. */
void directory_remove_sockets(const struct directory *directory);
void directory_release(struct directory *directory);

#endif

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

/* A socket's path, and which file the daemon has there. */
struct socket_file {
    char path[PATH_MAX];
    dev_t device;
    ino_t inode; /* 0 while the daemon has none */
};

/* The caller sets the first four. */
struct directory {
    const char *path;
    gid_t group;     /* that may connect, or NO_GROUP */
    int passed_lane; /* a service manager's listener at the lane's path, which stays; or -1 */
    int lock;        /* inherited, and held; or -1 */
    struct socket_file rpc, lane;
};

/* Creates and locks the directory, and removes the sockets that a dead daemon left. It changes
 * nothing if a daemon runs there, or if something other than a socket has a socket's name. */
bool directory_claim(struct directory *directory, bool must_be_private, struct error *error);
/* Takes the socket that was just bound at `bound` as the daemon's own. It opens that to the
 * daemon's user and any group, and moves it to the file's path if it is not there. */
bool directory_adopt(const struct directory *directory, struct socket_file *file, const char *bound,
                     struct error *error);
/* Whether the path no longer leads to the daemon's socket. */
bool directory_has_lost(const struct socket_file *file);
/* These remove the sockets that are still the daemon's own. The second also unlocks the directory.
 * They may be repeated. */
void directory_remove_sockets(struct directory *directory);
void directory_release(struct directory *directory);

#endif

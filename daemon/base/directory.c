#include "daemon/base/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "proto/address.h"

/* A command holds the lock for microseconds, unless a busy machine suspends it meanwhile. */
#define LOCK_WAIT_MS 5000
/* A killed daemon's socket can still listen for a moment after its lock has gone. */
#define LISTENER_WAIT_MS 2000

bool directory_join(char path[PATH_MAX], const char *dir, const char *name, struct error *error) {
    return snprintf(path, PATH_MAX, "%s/%s", dir, name) < PATH_MAX ||
           BAD(error, "the path is too long: %s", dir);
}

bool directory_create(const char *dir, mode_t mode, struct error *error) {
    char path[PATH_MAX];
    if (!directory_join(path, dir, "", error))
        return false;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, mode) == 0 ? chmod(path, mode) != 0 : errno != EEXIST)
            return FAIL(error, VKM_FAILED, "cannot create the directory %s: %m", path);
        *slash = '/';
    }
    return true;
}

/* A daemon's lock is exclusive. A shared lock is that of a command which is checking for a daemon,
 * and is soon released. */
static bool take_lock(int lock, const char *dir, struct error *error) {
    for (int waited_ms = 0; waited_ms < LOCK_WAIT_MS; waited_ms++) {
        if (flock(lock, LOCK_EX | LOCK_NB) == 0)
            return true;
        if (errno != EWOULDBLOCK || flock(lock, LOCK_SH | LOCK_NB) != 0)
            break;
        flock(lock, LOCK_UN);
        poll(NULL, 0, 1);
    }
    if (errno == EWOULDBLOCK)
        return FAIL(error, VKM_BUSY, "another vkmilld is already running in %s", dir);
    return FAIL(error, VKM_FAILED, "cannot lock %s: %m", dir);
}

static bool is_socket_or_absent(const char *path, struct error *error) {
    struct stat found;
    if (lstat(path, &found) != 0)
        return errno == ENOENT || FAIL(error, VKM_FAILED, "cannot look at %s: %m", path);
    return S_ISSOCK(found.st_mode) ||
           FAIL(error, VKM_FAILED, "%s is in the way, and is not a socket", path);
}

static bool remove_socket(const char *path, struct error *error) {
    return is_socket_or_absent(path, error) &&
           (unlink(path) == 0 || errno == ENOENT ||
            FAIL(error, VKM_FAILED, "cannot remove %s: %m", path));
}

static bool lane_is_vacant(const char *dir, const struct sockaddr_un *lane, struct error *error) {
    for (int waited_ms = 0; address_is_listened_at(lane); waited_ms += 10) {
        if (waited_ms >= LISTENER_WAIT_MS)
            return FAIL(error, VKM_BUSY,
                        "another program listens in %s; if it is systemd, stop vkmill.socket first",
                        dir);
        poll(NULL, 0, 10);
    }
    return is_socket_or_absent(lane->sun_path, error);
}

static void warn_if_group_cannot_enter(const struct directory *directory) {
    struct stat found;
    if (stat(directory->path, &found) == 0 && !(found.st_mode & S_IXOTH) &&
        !(found.st_gid == directory->group && found.st_mode & S_IXGRP))
        log_warning("the group cannot enter %s, whose mode is %03o", directory->path,
                    (unsigned)(found.st_mode & ACCESSPERMS));
}

static void note_inode(struct socket_file *file) {
    struct stat found = {0};
    lstat(file->path, &found);
    file->device = found.st_dev;
    file->inode = found.st_ino;
}

bool directory_claim(struct directory *directory, bool must_be_private, struct error *error) {
    const char *dir = directory->path;
    struct sockaddr_un lane;
    char path[PATH_MAX];
    if (!address_lane(dir, &lane, error) || !directory_join(path, dir, ADDRESS_LOCK_FILE, error) ||
        !directory_join(directory->rpc.path, dir, ADDRESS_RPC_SOCKET, error) ||
        !directory_join(directory->lane.path, dir, ADDRESS_LANE_SOCKET, error) ||
        !directory_create(dir, directory->group == NO_GROUP ? 0700 : 0755, error) ||
        (must_be_private && !address_check_private(dir, error)))
        return false;
    if (directory->group != NO_GROUP)
        warn_if_group_cannot_enter(directory);
    if (directory->lock < 0)
        directory->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (directory->lock < 0)
        return FAIL(error, VKM_FAILED, "cannot open %s: %m", path);
    bool keeps_lane = directory->passed_lane >= 0;
    if (keeps_lane)
        note_inode(&directory->lane);
    if (take_lock(directory->lock, dir, error) &&
        (keeps_lane || lane_is_vacant(dir, &lane, error)) &&
        remove_socket(directory->rpc.path, error) &&
        (keeps_lane || remove_socket(directory->lane.path, error)))
        return true;
    close(directory->lock);
    return false;
}

/* A sandbox may forbid chown() even where it would change nothing. */
static bool set_access(const struct directory *directory, const char *socket, struct error *error) {
    struct stat found;
    gid_t group = directory->group;
    if (group != NO_GROUP && (lstat(socket, &found) != 0 ||
                              (found.st_gid != group && lchown(socket, (uid_t)-1, group) != 0)))
        return FAIL(error, VKM_DENIED,
                    "cannot give %s to group %ju, which the daemon's user must be in: %m", socket,
                    (uintmax_t)group);
    return chmod(socket, group == NO_GROUP ? 0600 : 0660) == 0 ||
           FAIL(error, VKM_FAILED, "cannot set the mode of %s: %m", socket);
}

bool directory_adopt(const struct directory *directory, struct socket_file *file, const char *bound,
                     struct error *error) {
    if (rename(bound, file->path) != 0)
        return FAIL(error, VKM_FAILED, "cannot move %s to %s: %m", bound, file->path);
    note_inode(file);
    return set_access(directory, file->path, error);
}

/* A bound socket keeps its inode, so no other file can have taken the number. */
bool directory_has_lost(const struct socket_file *file) {
    struct stat found;
    if (lstat(file->path, &found) != 0)
        return errno == ENOENT || errno == ENOTDIR;
    return found.st_dev != file->device || found.st_ino != file->inode;
}

static void remove_own(struct socket_file *file) {
    if (file->inode && !directory_has_lost(file))
        unlink(file->path);
    file->inode = 0;
}

void directory_remove_sockets(struct directory *directory) {
    remove_own(&directory->rpc);
    if (directory->passed_lane < 0)
        remove_own(&directory->lane);
}

void directory_release(struct directory *directory) {
    directory_remove_sockets(directory);
    if (directory->lock >= 0)
        close(directory->lock);
    directory->lock = -1;
}

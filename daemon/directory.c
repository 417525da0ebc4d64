#include "daemon/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/address.h"

/* A look at the lock takes microseconds, unless a busy machine suspends it halfway. */
#define LOOK_PATIENCE_MS 5000

bool directory_join(char path[PATH_MAX], const char *dir, const char *name, struct error *error) {
    return snprintf(path, PATH_MAX, "%s/%s", dir, name) < PATH_MAX ||
           FAIL(error, VKM_BAD_ARGUMENT, "the path is too long: %s", dir);
}

bool directory_create(const char *dir, struct error *error) {
    char path[PATH_MAX];
    if (!directory_join(path, dir, "", error))
        return false;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0700) != 0 && errno != EEXIST)
            return FAIL(error, VKM_FAILED, "cannot create the directory %s: %m", path);
        *slash = '/';
    }
    return true;
}

/* A daemon's lock is exclusive. A shared one is a command's, which only looks and lets go. */
static bool take_lock(int lock, const char *dir, struct error *error) {
    for (int waited_ms = 0; waited_ms < LOOK_PATIENCE_MS; waited_ms++) {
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

bool directory_claim(struct directory *directory, const char *dir, bool must_be_private,
                     struct error *error) {
    char url[ADDRESS_URL_SIZE], path[PATH_MAX];
    if (!address_rpc_url(dir, url, error) || !directory_join(path, dir, ADDRESS_LOCK_FILE, error) ||
        !directory_join(directory->rpc_socket, dir, ADDRESS_RPC_SOCKET, error) ||
        !directory_join(directory->lane_socket, dir, ADDRESS_LANE_SOCKET, error) ||
        !directory_create(dir, error) || (must_be_private && !address_check_private(dir, error)))
        return false;
    directory->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (directory->lock < 0)
        return FAIL(error, VKM_FAILED, "cannot open %s: %m", path);
    if (take_lock(directory->lock, dir, error) &&
        is_socket_or_absent(directory->lane_socket, error) &&
        remove_socket(directory->rpc_socket, error) && remove_socket(directory->lane_socket, error))
        return true;
    close(directory->lock);
    return false;
}

void directory_release(struct directory *directory) {
    struct error ignored;
    remove_socket(directory->rpc_socket, &ignored);
    remove_socket(directory->lane_socket, &ignored);
    close(directory->lock);
}

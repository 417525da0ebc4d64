#include "client/cli/files/destination.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "client/cli/files/array.h"

/* Linux's own limit on a chain of symbolic links. */
#define MAX_LINKS 40

bool path_sibling(const char *path, const char *name, char result[PATH_MAX]) {
    int directory = name[0] == '/' ? 0 : (int)(basename(path) - path);
    errno = ENAMETOOLONG;
    return snprintf(result, PATH_MAX, "%.*s%s", directory, path, name) < PATH_MAX;
}

/* follow_links() follows symbolic links to the name to replace, which need not exist. A link in
 * /proc, where /dev/stdout and /dev/fd lead, stands for a file that a process holds open. */
static bool follow_links(const char *path, char target[PATH_MAX], bool *held_open) {
    if (!path_sibling("", path, target))
        return false;
    for (int hops = 0; hops < MAX_LINKS; hops++) {
        char link[PATH_MAX];
        char next[PATH_MAX];
        ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0)
            return true;
        link[length] = '\0';
        struct statfs filesystem;
        *held_open = path_sibling(target, ".", next) && statfs(next, &filesystem) == 0 &&
                     filesystem.f_type == PROC_SUPER_MAGIC;
        if (*held_open)
            return true;
        if (!path_sibling(target, link, next))
            return false;
        memcpy(target, next, PATH_MAX);
    }
    errno = ELOOP;
    return false;
}

bool destination_find(const char *path, struct destination *destination) {
    struct stat *status = &destination->status;
    *destination = (struct destination){.kind = DESTINATION_STANDARD};
    if (path_is_standard(path) || strcmp(path, "/dev/stdout") == 0) {
        destination->exists = fstat(STDOUT_FILENO, status) == 0;
        return true;
    }
    bool held_open = false;
    if (!follow_links(path, destination->target, &held_open))
        return false;
    destination->exists = stat(destination->target, status) == 0;
    if (!destination->exists && errno != ENOENT)
        return false;
    if (destination->exists && S_ISDIR(status->st_mode)) {
        errno = EISDIR;
        return false;
    }
    destination->kind = held_open                                          ? DESTINATION_HELD_OPEN
                        : destination->exists && !S_ISREG(status->st_mode) ? DESTINATION_SPECIAL
                                                                           : DESTINATION_FILE;
    return true;
}

bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool find_directory(const char *path, struct stat *status) {
    char directory[PATH_MAX];
    return path_sibling(path, ".", directory) && stat(directory, status) == 0;
}

bool destinations_collide(const char *a, const char *b) {
    struct destination first, second;
    if (!destination_find(a, &first) || !destination_find(b, &second))
        return false;
    if (strcmp(first.target, second.target) == 0)
        return true;
    /* Two outputs may share a character device, such as /dev/null or a terminal. */
    if (first.exists && second.exists)
        return same_file(&first.status, &second.status) && !S_ISCHR(first.status.st_mode);
    return strcmp(basename(first.target), basename(second.target)) == 0 &&
           find_directory(first.target, &first.status) &&
           find_directory(second.target, &second.status) &&
           same_file(&first.status, &second.status);
}

#include "client/cli/files/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "client/cli/files/npy.h"
#include "client/cli/files/text.h"

/* Linux's own limit on a chain of symbolic links. */
#define MAX_LINKS 40

/* The unfinished file, which a fatal signal removes. */
static char temporary[PATH_MAX];

static void remove_and_die(int signal_number) {
    unlink(temporary);
    raise(signal_number);
}

static void remove_temporary_on_signals(void) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGTERM};
    struct sigaction action = {.sa_handler = remove_and_die, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction old;
        if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(fatal[i], &action, NULL);
    }
    /* A limit on file size then shows as a failed write. */
    signal(SIGXFSZ, SIG_IGN);
}

static bool fail_write(struct error *error) {
    return FAIL(error, VKM_FAILED, "cannot write: %s", strerror(errno));
}

static bool write_array(FILE *stream, enum format format, const struct array *array,
                        struct error *error) {
    if (format == FORMAT_NPY)
        npy_write_header(stream, &array->layout);
    if (format == FORMAT_NPY || format == FORMAT_RAW)
        fwrite(array->data, 1, array->layout.span, stream);
    else
        text_write(stream, array,
                   (char)(format == FORMAT_CSV   ? ','
                          : format == FORMAT_TSV ? '\t'
                                                 : ' '));
    return (!ferror(stream) && fflush(stream) == 0) || fail_write(error);
}

/* Writes and closes the descriptor. */
static bool write_to(int fd, bool sync, enum format format, const struct array *array,
                     struct error *error) {
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (!stream) {
        fail_write(error);
        if (fd >= 0)
            close(fd);
        return false;
    }
    bool good =
        write_array(stream, format, array, error) && (!sync || fsync(fd) == 0 || fail_write(error));
    return fclose(stream) == 0 ? good : good && fail_write(error);
}

/* Puts `name` in place of the path's last part. */
static bool sibling(const char *path, const char *name, char result[PATH_MAX]) {
    int directory = name[0] == '/' ? 0 : (int)(basename(path) - path);
    errno = ENAMETOOLONG;
    return snprintf(result, PATH_MAX, "%.*s%s", directory, path, name) < PATH_MAX;
}

/* Follows symbolic links to the name to replace, which need not exist. A link in /proc, which is
 * where /dev/stdout and /dev/fd lead, stands for a file that someone holds open. */
static bool follow_links(const char *path, char target[PATH_MAX], bool *held_open) {
    if (!sibling("", path, target))
        return false;
    for (int hops = 0; hops < MAX_LINKS; hops++) {
        char link[PATH_MAX];
        char next[PATH_MAX];
        ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0)
            return true;
        link[length] = '\0';
        struct statfs filesystem;
        *held_open = sibling(target, ".", next) && statfs(next, &filesystem) == 0 &&
                     filesystem.f_type == PROC_SUPER_MAGIC;
        if (*held_open)
            return true;
        if (!sibling(target, link, next))
            return false;
        memcpy(target, next, PATH_MAX);
    }
    errno = ELOOP;
    return false;
}

/* Gives a new file the mode that open() would, and a replacement the old file's owner and mode.
 * Where the group cannot be kept, another group does not inherit its rights. */
static void set_access(int fd, const struct stat *old) {
    mode_t mask = umask(0);
    umask(mask);
    mode_t mode = old ? old->st_mode & ACCESSPERMS : DEFFILEMODE & ~mask;
    if (old && fchown(fd, old->st_uid, old->st_gid) != 0 && fchown(fd, -1, old->st_gid) != 0)
        mode &= ~S_IRWXG;
    fchmod(fd, mode); /* Some file systems have no modes. */
}

static bool replace(const char *target, const struct stat *old, enum format format,
                    const struct array *array, struct error *error) {
    if ((old && access(target, W_OK) != 0) || !sibling(target, ".vkmill-XXXXXX", temporary))
        return fail_write(error);
    remove_temporary_on_signals();
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return FAIL(error, VKM_FAILED, "cannot create a file in its directory: %s",
                    strerror(errno));
    set_access(fd, old);
    /* Without the sync, a crash could leave neither the old contents nor the new. */
    bool good = write_to(fd, old != NULL, format, array, error) &&
                (rename(temporary, target) == 0 || fail_write(error));
    if (!good)
        unlink(temporary);
    temporary[0] = '\0';
    return good;
}

bool output_write(const char *path, enum format format, const struct array *array,
                  struct error *error) {
    if (path_is_standard(path) || strcmp(path, "/dev/stdout") == 0)
        return write_array(stdout, format, array, error);
    char target[PATH_MAX];
    bool held_open = false;
    if (!follow_links(path, target, &held_open))
        return fail_write(error);
    struct stat old;
    bool exists = stat(target, &old) == 0;
    if (held_open || (exists && !S_ISREG(old.st_mode)))
        return write_to(open(target, O_WRONLY | O_CLOEXEC | (held_open ? O_APPEND : 0)), false,
                        format, array, error);
    return replace(target, exists ? &old : NULL, format, array, error);
}

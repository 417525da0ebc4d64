#include "client/lib/base/fork.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "proto/containers.h"

unsigned fork_generation = 1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, private_fd) descriptors;

void fork_hold(void) {
    pthread_mutex_lock(&lock);
}

void fork_allow(void) {
    pthread_mutex_unlock(&lock);
}

static void enter_child(void) {
    fork_generation++;
    LIST_EACH(each, &descriptors, entry)
        close(each->fd);
    LIST_INIT(&descriptors);
    fork_allow();
}

/* The handlers are registered as the library loads. If that waited for their first use, a fork by
 * another thread could make the child register them twice. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(fork_hold, fork_allow, enter_child);
}

int fd_above_standard(int fd) {
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int cause = errno;
    close(fd);
    errno = cause;
    return moved;
}

bool private_fd_adopt(struct private_fd *private, int fd) {
    fd = fd_above_standard(fd);
    if (fd < 0)
        return false;
    private->fd = fd;
    LIST_INSERT_HEAD(&descriptors, private, entry);
    return true;
}

void private_fd_close(struct private_fd *private) {
    if (!private->fd)
        return;
    fork_hold();
    LIST_REMOVE(private, entry);
    close(private->fd);
    fork_allow();
    private->fd = 0;
}

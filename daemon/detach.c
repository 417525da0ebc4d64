#include "daemon/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/base/limits.h"
#include "daemon/base/log.h"

static pid_t child;

/* A signal to the waiting parent kills the daemon, which may be stuck in a driver. */
static void kill_child(int number) {
    (void)number;
    kill(child, SIGKILL);
}

static int await_child(int ready, int ready_fd) {
    char byte = 0;
    int wait_status = 0;
    signal(SIGTERM, kill_child);
    signal(SIGINT, kill_child);
    if (TEMP_FAILURE_RETRY(read(ready, &byte, 1)) == 1)
        return ready_fd < 0 || write(ready_fd, &byte, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
    TEMP_FAILURE_RETRY(waitpid(child, &wait_status, 0));
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    log_error("the daemon ended before it was ready: %s", strsignal(WTERMSIG(wait_status)));
    return EXIT_FAILURE;
}

bool detach(int *ready_fd, struct error *error) {
    int ready[2];
    limits_lift();
    signal(SIGCHLD, SIG_DFL);
    if (pipe2(ready, O_CLOEXEC) != 0 || (child = fork()) < 0)
        return FAIL(error, VKM_FAILED, "cannot detach: %m");
    if (child) {
        close(ready[1]);
        _exit(await_child(ready[0], *ready_fd));
    }
    close(ready[0]);
    setsid();
    /* The pipe takes the place of the starter's descriptor, which may be a standard stream. */
    if (*ready_fd < 0 || dup2(ready[1], *ready_fd) < 0)
        *ready_fd = ready[1];
    else
        close(ready[1]);
    return true;
}

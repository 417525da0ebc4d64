#include "client/cli/vkmilld.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/launch/launch.h"

enum exit_status vkmilld_list_devices(void) {
    char path[PATH_MAX];
    const char *program = launch_find_daemon(path);
    execlp(program, program, "--list-devices", (char *)NULL);
    report("cannot run " LAUNCH_DAEMON ", which belongs beside vkmill or on PATH: %s",
           strerror(errno));
    return EXIT_NO_DAEMON;
}

static int spawn_into(int output, const char *option, pid_t *pid) {
    char path[PATH_MAX];
    const char *words[] = {launch_find_daemon(path), option, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    bool unprepared = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
                      posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    int cause =
        unprepared ? ENOMEM : posix_spawnp(pid, words[0], &actions, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

bool vkmilld_ask(const char *option, char *text, size_t size) {
    pid_t pid = 0;
    int wait_status = -1, output = memfd_create(LAUNCH_DAEMON, MFD_CLOEXEC);
    int cause = output < 0 ? errno : spawn_into(output, option, &pid);
    if (cause) {
        snprintf(text, size, "it belongs beside vkmill or on PATH: %s", strerror(cause));
    } else {
        signal(SIGCHLD, SIG_DFL);
        waitpid(pid, &wait_status, 0);
        ssize_t length = pread(output, text, size - 1, 0);
        text[length > 0 ? length : 0] = '\0';
    }
    if (output >= 0)
        close(output);
    return wait_status == 0;
}

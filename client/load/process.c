#include "client/load/process.h"

#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/load/timing.h"
#include "proto/containers.h"

/* This signal is ignored by default, so it does no harm to a process that adopts an orphan. */
#define WAKE_SIGNAL SIGURG

static sigset_t awaited;
static int ending_signal;

void process_take_signals(void) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    /* If SIGCHLD were inherited as ignored, children would leave no status. */
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, WAKE_SIGNAL);
    for (size_t i = 0; i < COUNT(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&awaited, endings[i]);
    }
    sigprocmask(SIG_BLOCK, &awaited, NULL);
}

bool process_pause(int64_t time, struct error *error) {
    int64_t left = time - now_ns();
    const struct timespec timeout = timespec_of(MAX(left, 0));
    int caught = sigtimedwait(&awaited, NULL, &timeout);
    if (caught > 0 && caught != SIGCHLD && caught != WAKE_SIGNAL)
        ending_signal = caught;
    return !ending_signal || FAIL(error, VKM_CANCELLED, "interrupted");
}

void process_obey_signal(void) {
    if (ending_signal)
        raise(ending_signal);
    sigprocmask(SIG_UNBLOCK, &awaited, NULL);
}

pid_t process_fork(struct error *error) {
    pid_t parent = getpid(), pid = fork();
    if (pid < 0)
        error_set(error, VKM_FAILED, "cannot start a process: %m");
    if (pid != 0)
        return pid;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    /* Ctrl-C reaches the whole group, and is for the parent to act on. */
    signal(SIGINT, SIG_IGN);
    sigprocmask(SIG_UNBLOCK, &awaited, NULL);
    return 0;
}

void process_notify(void) {
    kill(getppid(), WAKE_SIGNAL);
}

void process_kill(pid_t pid) {
    if (pid > 0) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
}

bool process_succeeded(int status, const struct error *reason, struct error *error) {
    if (WIFSIGNALED(status))
        return FAIL(error, VKM_FAILED, "a process ended by signal %d (%s)", WTERMSIG(status),
                    strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) == 0)
        return true;
    if (reason->status == VKM_OK)
        return FAIL(error, VKM_FAILED, "a process exited with status %d", WEXITSTATUS(status));
    *error = *reason;
    return false;
}

void *process_share(size_t size, struct error *error) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED)
        return memory;
    return FAIL_NULL(error, VKM_NO_MEMORY, "cannot share %zu bytes: %m", size);
}

static bool await(pid_t pid, double timeout, const struct error *reason, struct error *error) {
    int64_t deadline = now_ns() + time_of_seconds(timeout);
    int status;
    while (waitpid(pid, &status, WNOHANG) != pid) {
        bool in_time = now_ns() < deadline ||
                       FAIL(error, VKM_NO_DAEMON, "no answer in %g s (see --timeout)", timeout);
        if (!in_time || !process_pause(deadline, error)) {
            process_kill(pid);
            return false;
        }
    }
    return process_succeeded(status, reason, error);
}

bool process_call(child_function *function, const void *argument, void *result, size_t size,
                  double timeout, struct error *error) {
    struct answer {
        struct error error;
        alignas(max_align_t) char result[];
    } *answer = process_share(sizeof *answer + size, error);
    if (!answer)
        return false;
    pid_t pid = process_fork(error);
    if (pid == 0)
        _exit(!function(argument, answer->result, &answer->error));
    bool done = pid > 0 && await(pid, timeout, &answer->error, error);
    if (done)
        memcpy(result, answer->result, size);
    munmap(answer, sizeof *answer + size);
    return done;
}

#include "tests/library/support/daemon.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

const char *vkmilld;
char daemon_home[32];
char daemon_dir[64];
pid_t daemon_pid;

void start_daemon(void) {
    int ready[2];
    char ready_text[16];
    assert_int_equal(pipe(ready), 0);
    snprintf(ready_text, sizeof ready_text, "%d", ready[1]);
    daemon_pid = fork();
    assert_true(daemon_pid >= 0);
    if (daemon_pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl(vkmilld, vkmilld, "--dir", daemon_dir, "--cache-dir", daemon_home, "--ready-fd",
              ready_text, NULL);
        _exit(127);
    }
    close(ready[1]);
    char newline = 0;
    assert_true(is_readable(ready[0], TIMEOUT_MS));
    assert_int_equal(read(ready[0], &newline, 1), 1);
    close(ready[0]);
}

int end_daemon(int signal) {
    int status = 0;
    if (daemon_pid > 0) {
        kill(daemon_pid, signal);
        waitpid(daemon_pid, &status, 0);
    }
    daemon_pid = 0;
    return status;
}

void pause_daemon(void) {
    assert_int_equal(kill(daemon_pid, SIGSTOP), 0);
    assert_int_equal(waitpid(daemon_pid, NULL, WUNTRACED), daemon_pid);
}

void resume_daemon(void) {
    assert_int_equal(kill(daemon_pid, SIGCONT), 0);
}

int set_up_daemon(void **state) {
    snprintf(daemon_home, sizeof daemon_home, "/tmp/vkmill-test-XXXXXX");
    assert_non_null(mkdtemp(daemon_home));
    snprintf(daemon_dir, sizeof daemon_dir, "%s/vkmill", daemon_home);
    setenv("XDG_RUNTIME_DIR", daemon_home, 1);
    setenv("VKMILL_ADDRESS", daemon_dir, 1);
    start_daemon();
    return open_client(state);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info, (void)type, (void)walk;
    return remove(path);
}

int tear_down_daemon(void **state) {
    vkm_close(*state);
    end_daemon(SIGKILL);
    return nftw(daemon_home, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#include "client/cli/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "client/cli/facts.h"
#include "proto/address.h"

#define DAEMON "vkmilld"
/* A command holds this lock while it starts a daemon. */
#define START_LOCK "start.lock"

/* Long enough to stay warm between commands typed by hand. */
#define IDLE_SECONDS "300"
/* A driver can take many seconds to wake a GPU, and a leaving daemon first finishes its work. */
#define PATIENCE_MS 60000
#define READY_FD 3
#define READY_FD_TEXT "3"

const char *launch_named_daemon(const char *address) {
    const char *named = address ? address : getenv("VKMILL_ADDRESS");
    return named && *named ? named : NULL;
}

/* The daemon beside this program, or else a bare name for a search of PATH. */
static const char *find_daemon(char path[PATH_MAX]) {
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - sizeof DAEMON);
    char *slash = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;
    if (!slash)
        return DAEMON;
    memcpy(slash + 1, DAEMON, sizeof DAEMON);
    return access(path, X_OK) == 0 ? path : DAEMON;
}

static enum exit_status report_not_run(int cause) {
    report("cannot run " DAEMON ", which belongs beside vkmill or on PATH: %s", strerror(cause));
    return EXIT_NO_DAEMON;
}

enum exit_status launch_list_devices(void) {
    char path[PATH_MAX];
    const char *program = find_daemon(path);
    execlp(program, program, "--list-devices", (char *)NULL);
    return report_not_run(errno);
}

static int spawn_into(int output, const char *option, pid_t *pid) {
    char path[PATH_MAX];
    const char *words[] = {find_daemon(path), option, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    bool unprepared = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
                      posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    int cause =
        unprepared ? ENOMEM : posix_spawnp(pid, words[0], &actions, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

bool launch_ask(const char *option, char *text, size_t size) {
    pid_t pid = 0;
    int wait_status = -1, output = memfd_create(DAEMON, MFD_CLOEXEC);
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

/* A session of its own, and nothing of the caller's: no descriptor, working directory or signal
 * setting. `log` and `ready` are above the standard streams, which main() holds open. */
static int spawn(const char *dir, int log, int ready, pid_t *pid) {
    char path[PATH_MAX];
    const char *program = find_daemon(path);
    const char *const words[] = {program,      "--dir",      dir,           "--idle-exit",
                                 IDLE_SECONDS, "--ready-fd", READY_FD_TEXT, NULL};
    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    bool unprepared =
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
        posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, ready, READY_FD) ||
        posix_spawn_file_actions_addclosefrom_np(&actions, READY_FD + 1) ||
        posix_spawn_file_actions_addchdir_np(&actions, "/");
    int cause = unprepared
                    ? ENOMEM
                    : posix_spawnp(pid, program, &actions, &attributes, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

/* Whether the daemon has begun to listen. If not, it has ended. */
static bool await_ready(int ready, pid_t pid, int *wait_status) {
    char byte = 0;
    if (poll(&(struct pollfd){.fd = ready, .events = POLLIN}, 1, PATIENCE_MS) <= 0) {
        report(DAEMON " is not ready after %d seconds", PATIENCE_MS / 1000);
        kill(pid, SIGKILL);
    } else if (read(ready, &byte, 1) == 1) {
        return true;
    }
    waitpid(pid, wait_status, 0);
    return false;
}

static void report_failed_start(FILE *log, int wait_status) {
    report("no daemon is running, and " DAEMON " could not start%s%s",
           WIFSIGNALED(wait_status) ? ": " : "",
           WIFSIGNALED(wait_status) ? strsignal(WTERMSIG(wait_status)) : "");
    rewind(log);
    for (char line[1024]; fgets(line, sizeof line, log);)
        report("%.*s", (int)strcspn(line, "\n"), line);
}

/* The log of the daemon before, which may tell why that one ended, is kept beside the new one. */
static FILE *open_log(const char *dir) {
    char path[PATH_MAX + sizeof LAUNCH_LOG];
    char old[sizeof path + sizeof ".old"];
    snprintf(path, sizeof path, "%s/" LAUNCH_LOG, dir);
    snprintf(old, sizeof old, "%s.old", path);
    rename(path, old);
    return fopen(path, "a+e");
}

/* Also succeeds, with *started false, if another daemon has taken the directory meanwhile. */
static enum exit_status start(const char *dir, bool *started) {
    int ready[2];
    FILE *log = open_log(dir);
    if (!log || pipe2(ready, O_CLOEXEC) != 0) {
        report("cannot start a daemon in %s: %s", dir, strerror(errno));
        if (log)
            fclose(log);
        return EXIT_NO_DAEMON;
    }
    pid_t pid = 0;
    int wait_status = 0;
    int cause = spawn(dir, fileno(log), ready[1], &pid);
    close(ready[1]);
    *started = !cause && await_ready(ready[0], pid, &wait_status);
    close(ready[0]);
    enum exit_status status = cause ? report_not_run(cause) : EXIT_DONE;
    if (!cause && !*started && !launch_is_occupied(dir)) {
        report_failed_start(log, wait_status);
        status = EXIT_NO_DAEMON;
    }
    fclose(log);
    return status;
}

/* A descriptor that holds the lock; -1 with EWOULDBLOCK if another process does. */
static int try_lock(const char *dir, const char *name, int open_flags, int kind) {
    char path[PATH_MAX + sizeof START_LOCK];
    snprintf(path, sizeof path, "%s/%s", dir, name);
    int fd = open(path, open_flags | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0 || flock(fd, kind | LOCK_NB) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

bool launch_is_occupied(const char *dir) {
    int fd = try_lock(dir, ADDRESS_LOCK_FILE, O_RDONLY, LOCK_SH);
    if (fd < 0)
        return errno == EWOULDBLOCK;
    close(fd);
    return false;
}

static bool make_user_dir(char dir[PATH_MAX], struct error *error) {
    if (!address_user_dir(dir, PATH_MAX, error))
        return false;
    if (mkdir(dir, 0700) != 0 && errno != EEXIST)
        return FAIL(error, VKM_FAILED, "cannot create %s: %s", dir, strerror(errno));
    return address_check_private(dir, error);
}

/* Starts a daemon unless another command is doing so, or one is on its way up or down. */
static enum exit_status start_if_vacant(char dir[PATH_MAX], bool *started) {
    struct error error;
    if (!make_user_dir(dir, &error)) {
        report("cannot start a daemon: %s", error.message);
        return EXIT_NO_DAEMON;
    }
    int lock = try_lock(dir, START_LOCK, O_RDWR | O_CREAT, LOCK_EX);
    if (lock < 0 && errno == EWOULDBLOCK)
        return EXIT_DONE;
    if (lock < 0) {
        report("cannot lock %s/" START_LOCK ": %s", dir, strerror(errno));
        return EXIT_NO_DAEMON;
    }
    enum exit_status status = launch_is_occupied(dir) ? EXIT_DONE : start(dir, started);
    close(lock);
    return status;
}

static void report_if_cpu(vkm_client *client) {
    vkm_arg *facts = NULL;
    if (vkm_query(client, "status", &facts) != VKM_OK)
        return;
    if (strcmp(fact_text(facts, "device.kind"), "cpu") == 0)
        report("started a daemon whose device is a CPU, not a GPU: %s",
               fact_text(facts, "device.name"));
    vkm_facts_free(facts);
}

static time_t seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

enum exit_status launch_connect(const char *address, vkm_client **client) {
    vkm_status status = vkm_connect(address, client);
    if (launch_named_daemon(address))
        return status == VKM_OK ? EXIT_DONE : report_no_connection();
    char dir[PATH_MAX];
    bool started = false;
    /* By the clock, since one attempt can wait long at a socket that a service manager holds. */
    for (time_t end = seconds_now() + PATIENCE_MS / 1000;
         status == VKM_NO_DAEMON || status == VKM_STOPPING;) {
        if (started)
            return report_no_connection();
        if (seconds_now() > end) {
            report("the daemon in %s neither answers nor leaves", dir);
            return EXIT_NO_DAEMON;
        }
        enum exit_status result = start_if_vacant(dir, &started);
        if (result != EXIT_DONE)
            return result;
        if (!started)
            poll(NULL, 0, LAUNCH_POLL_MS);
        status = vkm_connect(NULL, client);
    }
    if (status != VKM_OK)
        return report_no_connection();
    if (started)
        report_if_cpu(*client);
    return EXIT_DONE;
}

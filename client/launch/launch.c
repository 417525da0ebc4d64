#include "client/launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/facts.h"
#include "proto/address.h"
#include "proto/clock.h"
#include "proto/printable.h"
#include "proto/text.h"

/* A process holds this lock while it starts a daemon. */
#define START_LOCK "start.lock"

/* The daemon exits after this long idle, so it stays warm between commands typed by hand. */
#define IDLE_SECONDS "300"
/* A driver can take many seconds to wake a GPU, and a stopping daemon first finishes its work. */
#define PATIENCE_SECONDS 60
#define READY_FD 3
#define READY_FD_TEXT "3"

const char *launch_named_daemon(const char *address) {
    const char *named = address ? address : getenv("VKMILL_ADDRESS");
    return named && *named ? named : NULL;
}

const char *launch_find_daemon(char path[PATH_MAX]) {
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - sizeof LAUNCH_DAEMON);
    char *slash = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;
    if (!slash)
        return LAUNCH_DAEMON;
    memcpy(slash + 1, LAUNCH_DAEMON, sizeof LAUNCH_DAEMON);
    return access(path, X_OK) == 0 ? path : LAUNCH_DAEMON;
}

/* Appends as much of a line to launch->lines as fits. It returns false, for a caller that fails. */
__attribute__((format(printf, 2, 3))) static bool add_line(struct launch *launch,
                                                           const char *format, ...) {
    char shown[PRINTABLE_LINE_SIZE];
    va_list args;
    va_start(args, format);
    printable_format(shown, sizeof shown, format, args);
    va_end(args);
    text_append(launch->lines, sizeof launch->lines, "%s\n", shown);
    return false;
}

/* Finds vkmilld on PATH, as an absolute path: the daemon starts in another working directory. */
static bool search_path(char found[PATH_MAX]) {
    for (const char *dirs = getenv("PATH"); dirs;) {
        const char *end = strchrnul(dirs, ':');
        char dir[PATH_MAX];
        char whole[PATH_MAX];
        struct stat file;
        snprintf(dir, sizeof dir, "%.*s%s", (int)(end - dirs), dirs, end == dirs ? "." : "");
        if (realpath(dir, whole) &&
            snprintf(found, PATH_MAX, "%s/" LAUNCH_DAEMON, whole) < PATH_MAX &&
            stat(found, &file) == 0 && S_ISREG(file.st_mode) && access(found, X_OK) == 0)
            return true;
        dirs = *end ? end + 1 : NULL;
    }
    return false;
}

/* Starts the daemon, and returns 0 or an errno value. The daemon inherits no session, descriptor,
 * working directory or signal setting from the caller. */
static int spawn(const char *program, const char *dir, int device, int log, int ready, pid_t *pid) {
    char path[PATH_MAX];
    char index[16];
    snprintf(index, sizeof index, "%d", device);
    if (!program)
        program = launch_find_daemon(path) == path || search_path(path) ? path : LAUNCH_DAEMON;
    const char *device_option = device == LAUNCH_ANY_DEVICE ? NULL : "--device";
    const char *const words[] = {program,       "--detach",   "--dir",      dir,
                                 "--idle-exit", IDLE_SECONDS, "--ready-fd", READY_FD_TEXT,
                                 device_option, index,        NULL};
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
    /* Where the caller has closed its standard streams, `log` and `ready` may be among them. */
    const int temporary_fd = MAX(READY_FD, MAX(log, ready)) + 1;
    bool failed =
        posix_spawn_file_actions_adddup2(&actions, ready, temporary_fd) ||
        posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, temporary_fd, READY_FD) ||
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
        posix_spawn_file_actions_addclosefrom_np(&actions, READY_FD + 1) ||
        posix_spawn_file_actions_addchdir_np(&actions, "/");
    int cause = failed ? ENOMEM
                       : posix_spawnp(pid, program, &actions, &attributes, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

/* Returns true once the daemon listens, or false once it has ended. `pid` is the process that the
 * daemon detaches from, which ends in either case, and ends the daemon on SIGTERM. */
static bool await_ready(int ready, pid_t pid, int *wait_status, struct launch *launch) {
    char byte = 0;
    bool is_ready = false;
    struct pollfd watched = {.fd = ready, .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&watched, 1, PATIENCE_SECONDS * 1000)) <= 0) {
        add_line(launch, LAUNCH_DAEMON " is not ready after %d seconds", PATIENCE_SECONDS);
        kill(pid, SIGTERM);
    } else {
        is_ready = read(ready, &byte, 1) == 1;
    }
    TEMP_FAILURE_RETRY(waitpid(pid, wait_status, 0));
    return is_ready;
}

static bool explain_failed_start(FILE *log, int wait_status, struct launch *launch) {
    add_line(launch, "no daemon is running, and " LAUNCH_DAEMON " could not start%s%s",
             WIFSIGNALED(wait_status) ? ": " : "",
             WIFSIGNALED(wait_status) ? strsignal(WTERMSIG(wait_status)) : "");
    rewind(log);
    for (char line[1024]; fgets(line, sizeof line, log);)
        add_line(launch, "%.*s", (int)strcspn(line, "\n"), line);
    return false;
}

/* Opens a new log, and keeps the last daemon's beside it, since that may tell why it ended. */
static FILE *open_log(const char *dir) {
    char path[PATH_MAX + sizeof LAUNCH_LOG];
    char old[sizeof path + sizeof ".old"];
    snprintf(path, sizeof path, "%s/" LAUNCH_LOG, dir);
    snprintf(old, sizeof old, "%s.old", path);
    rename(path, old);
    return fopen(path, "a+e");
}

/* Starts a daemon. It also succeeds if another daemon has taken the directory meanwhile. */
static bool start(const char *dir, int device, struct launch *launch) {
    int ready[2];
    FILE *log = open_log(dir);
    if (!log || pipe2(ready, O_CLOEXEC) != 0) {
        add_line(launch, "cannot start a daemon in %s: %m", dir);
        if (log)
            fclose(log);
        return false;
    }
    pid_t pid = 0;
    int wait_status = 0;
    int cause = spawn(launch->program, dir, device, fileno(log), ready[1], &pid);
    close(ready[1]);
    bool ok = true;
    if (cause)
        ok = add_line(launch, "cannot run " LAUNCH_DAEMON ", which must be installed on PATH: %s",
                      strerror(cause));
    else if (await_ready(ready[0], pid, &wait_status, launch))
        launch->started = true;
    else if (!launch_is_occupied(dir))
        ok = explain_failed_start(log, wait_status, launch);
    close(ready[0]);
    fclose(log);
    return ok;
}

/* Returns a descriptor that holds the lock, or -1. errno is EWOULDBLOCK if the lock is taken. */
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

/* Closing alone would not unlock the file if another thread had forked meanwhile. */
static void release_lock(int fd) {
    flock(fd, LOCK_UN);
    close(fd);
}

bool launch_is_occupied(const char *dir) {
    int fd = try_lock(dir, ADDRESS_LOCK_FILE, O_RDONLY, LOCK_SH);
    if (fd < 0)
        return errno == EWOULDBLOCK;
    release_lock(fd);
    return false;
}

static bool make_private_dir(const char *dir, struct error *error) {
    if (mkdir(dir, 0700) != 0 && errno != EEXIST)
        return FAIL(error, VKM_FAILED, "cannot create %s: %m", dir);
    return address_check_private(dir, error);
}

bool launch_make_user_dir(char dir[PATH_MAX], struct error *error) {
    return address_user_dir(dir, PATH_MAX, error) && make_private_dir(dir, error);
}

static bool make_dir(int device, char dir[PATH_MAX], struct launch *launch) {
    struct error error;
    bool made = launch_make_user_dir(dir, &error);
    if (made && device != LAUNCH_ANY_DEVICE) {
        text_append(dir, PATH_MAX, "/device-%d", device);
        made = make_private_dir(dir, &error);
    }
    return made || add_line(launch, "cannot start a daemon: %s", error.message);
}

/* Starts a daemon unless another process is doing so, or a daemon is starting or stopping. */
static bool start_if_vacant(const char *dir, int device, struct launch *launch) {
    int lock = try_lock(dir, START_LOCK, O_RDWR | O_CREAT, LOCK_EX);
    if (lock < 0)
        return errno == EWOULDBLOCK || add_line(launch, "cannot lock %s/" START_LOCK ": %m", dir);
    bool ok = launch_is_occupied(dir) || start(dir, device, launch);
    release_lock(lock);
    return ok;
}

bool launch_notice_of_cpu(vkm_client *client, struct launch *launch) {
    vkm_arg *facts = NULL;
    if (vkm_require_gpu(client) == VKM_OK || vkm_query(client, "hello", &facts) != VKM_OK)
        return false;
    add_line(launch, "the daemon's device is a CPU, not a GPU, so results are right but slow: %s",
             fact_text(facts, "device.name"));
    vkm_facts_free(facts);
    return true;
}

static vkm_status explain_status(vkm_status status, struct launch *launch) {
    if (status != VKM_OK)
        add_line(launch, "%s", vkm_last_error());
    return status;
}

/* `address` is where the daemon of that device will answer, and NULL for the default. */
static vkm_status connect_or_start(const char *address, int device, vkm_client **client,
                                   struct launch *launch) {
    char dir[PATH_MAX];
    vkm_status status = vkm_connect(address, client);
    /* The limit is a time, since one attempt can wait long at a service manager's socket. */
    for (int64_t end = now_ns() + PATIENCE_SECONDS * NS_PER_SECOND;
         status_is_gone(status) && !launch->started;) {
        if (!make_dir(device, dir, launch))
            return VKM_NO_DAEMON;
        if (now_ns() > end) {
            add_line(launch, "the daemon in %s neither answers nor leaves", dir);
            return VKM_NO_DAEMON;
        }
        if (!start_if_vacant(dir, device, launch))
            return VKM_NO_DAEMON;
        if (!launch->started)
            poll(NULL, 0, LAUNCH_POLL_MS);
        status = vkm_connect(address, client);
    }
    return explain_status(status, launch);
}

vkm_status launch_connect(const char *address, vkm_client **client, struct launch *launch) {
    return launch_named_daemon(address) ? explain_status(vkm_connect(address, client), launch)
                                        : connect_or_start(NULL, LAUNCH_ANY_DEVICE, client, launch);
}

vkm_status launch_connect_device(int device, vkm_client **client, struct launch *launch) {
    *client = NULL;
    char dir[PATH_MAX];
    return make_dir(device, dir, launch) ? connect_or_start(dir, device, client, launch)
                                         : VKM_NO_DAEMON;
}

#include "client/cli/admin/doctor.h"

#include <errno.h>
#include <glob.h>
#include <grp.h>
#include <inttypes.h>
#include <libgen.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/facts.h"
#include "client/launch/launch.h"
#include "proto/address.h"
#include "proto/bounds.h"
#include "proto/containers.h"
#include "proto/device_table.h"

/* Each of these prints one line. A problem makes the command fail, and its remedy follows it. */
#define say_ok(...) say("ok", __VA_ARGS__)
#define say_problem(...) say("problem", __VA_ARGS__)
#define say_remedy(...) say("  remedy", __VA_ARGS__)

static bool found_problem;

__attribute__((format(printf, 2, 3))) static void say(const char *label, const char *format, ...) {
    char line[sizeof(struct shown)];
    va_list args;
    va_start(args, format);
    printable_format(line, sizeof line, format, args);
    va_end(args);
    printf("%-8s  %s\n", label, line);
    found_problem |= strcmp(label, "problem") == 0;
}

/* ---- Reaching the daemon ---- */

/* advise_group() says how the user can join the group that may write a file. It returns false
 * if joining the group would not help. */
static bool advise_group(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0 || !(file.st_mode & S_IWGRP) || group_member(file.st_gid))
        return false;
    const struct passwd *user = getpwuid(geteuid());
    const struct group *group = getgrgid(file.st_gid);
    bool is_listed = false;
    for (char **member = group ? group->gr_mem : NULL; user && member && *member; member++)
        is_listed |= strcmp(*member, user->pw_name) == 0;
    if (is_listed)
        say_remedy("log in again: you joined the group %s after this login began", group->gr_name);
    else if (user && group)
        say_remedy("as root, run `usermod -aG %s %s`; then log in again", group->gr_name,
                   user->pw_name);
    else
        say_remedy("run in group %ju, as with a container's --group-add", (uintmax_t)file.st_gid);
    return true;
}

static void explain_denial(const char *dir) {
    struct sockaddr_un lane;
    say_problem("permission: %s", vkm_last_error());
    if (!dir || !address_lane(dir, &lane, UNREAD_ERROR) || !advise_group(lane.sun_path))
        say_remedy("have the daemon's owner start it with --group, naming a group of yours, in "
                   "a directory that you may enter");
}

/* explain_leftovers() explains the socket or lock of a daemon that does not answer. It returns
 * false if the directory has neither. */
static bool explain_leftovers(const char *dir) {
    struct sockaddr_un lane;
    if (!address_lane(dir, &lane, UNREAD_ERROR))
        return false;
    bool has_socket = access(lane.sun_path, F_OK) == 0;
    if (!has_socket && !launch_is_occupied(dir))
        return false;
    if (!has_socket)
        say_problem(
            "daemon: one holds %s but has no socket there; it is starting, leaving or stuck", dir);
    else if (address_is_listened_at(&lane))
        say_problem("daemon: the one in %s is stuck, or cannot start: %s", dir, vkm_last_error());
    else
        say_problem("daemon: the one in %s is dead, and left its socket behind", dir);
    char log[sizeof lane.sun_path + sizeof LAUNCH_LOG];
    snprintf(log, sizeof log, "%s/" LAUNCH_LOG, dir);
    if (strcmp(dir, ADDRESS_SYSTEM_DIR) == 0)
        say_remedy("read `journalctl -u vkmill`, then run `systemctl restart vkmill` as root");
    else if (access(log, F_OK) == 0)
        say_remedy("read %s and kill any vkmilld of yours; the next operation starts a new one",
                   log);
    else
        say_remedy("read its log, then start it again: `systemctl --user restart vkmill`, or "
                   "`vkmilld --dir %s`",
                   dir);
    return true;
}

/* directory_of() returns the daemon's directory that an address names, or NULL if it names none. */
static const char *directory_of(const char *address, char dir[PATH_MAX]) {
    static const char scheme[] = "ipc://";
    if (!strstr(address, "://"))
        return address;
    const char *name = strrchr(address, '/'), *path = address + strlen(scheme);
    if (strncmp(address, scheme, strlen(scheme)) != 0 || name <= path ||
        strcmp(name, "/" ADDRESS_RPC_SOCKET) != 0)
        return NULL;
    snprintf(dir, PATH_MAX, "%.*s", (int)(name - path), path);
    return dir;
}

static void explain_address(const char *address, vkm_status status) {
    char path[PATH_MAX];
    const char *dir = directory_of(address, path);
    if (status == VKM_DENIED) {
        explain_denial(dir);
    } else if (status != VKM_NO_DAEMON || !dir || !explain_leftovers(dir)) {
        say_problem("daemon: %s", vkm_last_error());
        say_remedy("correct --connect or $VKMILL_ADDRESS, or start a daemon there with `vkmilld "
                   "--dir DIR`; a container needs that directory mounted");
    }
}

/* A logout removes the runtime directory, while a detached shell keeps the variable. */
static void explain_absence(const char *dir) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", dir);
    const char *parent = dirname(path);
    if (access(dir, F_OK) == 0 || access(parent, W_OK | X_OK) == 0) {
        say_ok("daemon: none is running; the vkmill command starts one when it needs to");
        return;
    }
    say_problem("daemon: none is running, and none can start in %s: %m", parent);
    say_remedy("unset XDG_RUNTIME_DIR, or set it to a directory of yours");
}

static void explain_default(vkm_status status) {
    char dir[PATH_MAX];
    struct error error;
    if (!address_user_dir(dir, sizeof dir, &error)) {
        say_problem("daemon: %s", error.message);
        say_remedy("correct XDG_RUNTIME_DIR, or name a daemon with $VKMILL_ADDRESS");
    } else if (!address_check_private(dir, &error) && error.status == VKM_DENIED) {
        say_problem("permission: %s", error.message);
        say_remedy("remove %s, or make it a directory of yours with mode 700", dir);
    } else if (status == VKM_DENIED) {
        explain_denial(ADDRESS_SYSTEM_DIR);
    } else if (status != VKM_NO_DAEMON) {
        explain_address(dir, status);
    } else if (!explain_leftovers(dir) && !explain_leftovers(ADDRESS_SYSTEM_DIR)) {
        explain_absence(dir);
    }
}

/* check_sockets() checks the nng socket of the daemon that answered at `address`, which is NULL for
 * the default. */
static void check_sockets(const char *address) {
    char path[PATH_MAX], url[ADDRESS_URL_SIZE];
    struct sockaddr_un lane;
    const char *dir = address ? directory_of(address, path) : ADDRESS_SYSTEM_DIR;
    if (!address && address_user_dir(path, sizeof path, UNREAD_ERROR) &&
        address_lane(path, &lane, UNREAD_ERROR) && address_is_listened_at(&lane))
        dir = path;
    if (!dir || !address_rpc_url(dir, url, UNREAD_ERROR) ||
        access(url + strlen("ipc://"), F_OK) == 0)
        return;
    say_problem("daemon: no client can reach it at %s: %m", url);
    say_remedy("restart it; a container needs the whole directory mounted");
}

/* explain_connection() explains why vkm_connect() failed with that status. */
static void explain_connection(const char *address, vkm_status status) {
    if (status == VKM_BUSY || status == VKM_STOPPING) {
        say_problem("daemon: %s", vkm_last_error());
        say_remedy("%s", status == VKM_BUSY
                             ? "close other clients, or have the daemon's owner raise that limit"
                             : "try again in a moment");
    } else if (address) {
        explain_address(address, status);
    } else {
        explain_default(status);
    }
}

/* ---- The device and its driver ---- */

#define INSTALL_A_DRIVER                                                                           \
    "install the GPU's Vulkan driver: NVIDIA's with its graphics libraries, or for AMD and Intel " \
    "mesa-vulkan-drivers"

static void check_driver_variables(void) {
    static const char *const variables[] = {"VK_DRIVER_FILES", "VK_ICD_FILENAMES"};
    for (size_t i = 0; i < COUNT(variables); i++) {
        if (getenv(variables[i]))
            say_remedy("or unset %s, which hides every driver that it does not name", variables[i]);
    }
}

static void check_device_files(void) {
    glob_t found = {0};
    glob("/dev/{dri/renderD*,nvidiactl,nvidia[0-9]*}", GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (access(found.gl_pathv[i], R_OK | W_OK) == 0)
            continue;
        say_problem("permission: you may not open the GPU's %s", found.gl_pathv[i]);
        if (!advise_group(found.gl_pathv[i]))
            say_remedy("have root give you access to it, or use the system's vkmill service");
        break;
    }
    globfree(&found);
}

static void report_cpu(const char *name) {
    say_problem("device: %s is a CPU, not a GPU, so results are right but slow", name);
}

static bool has_usable_gpu(const vkm_arg *facts) {
    for (unsigned i = 0;; i++) {
        const char *kind = fact_text(facts, short_text("devices.%u.kind", i).text);
        bool is_usable = fact_number(facts, short_text("devices.%u.usable", i).text);
        if (!*kind || (strcmp(kind, "cpu") != 0 && is_usable))
            return *kind;
    }
}

/* check_daemon() checks a running daemon's release and device, from its status. */
static void check_daemon(const vkm_arg *facts) {
    const char *device = fact_text(facts, "device.name");
    say_ok("daemon: release %s answers, with pid %" PRIu64, fact_text(facts, "release"),
           fact_number(facts, "pid"));
    if (strverscmp(fact_text(facts, "release"), PROTO_OLDEST_DAEMON) < 0) {
        say_problem("daemon: its release is too old for this command");
        say_remedy("end it with `vkmill stop`, or upgrade and restart its service");
    }
    if (strcmp(fact_text(facts, "device.kind"), "cpu") != 0) {
        say_ok("device: %s (%s)", device, fact_text(facts, "device.driver"));
    } else {
        report_cpu(device);
        say_remedy("%s", has_usable_gpu(facts)
                             ? "start the daemon without --device: it has a GPU to choose"
                             : INSTALL_A_DRIVER "; let the daemon's user open the GPU's files in "
                                                "/dev; then restart it. `vkmill devices` lists "
                                                "any GPU that it cannot use");
    }
    const vkm_arg *has_f64 = vkm_arg_find(facts, "device.has_f64");
    if (has_f64 && !has_f64->value.u)
        say("note", "device: it lacks f64, so products, exp and softmax need input of f32");
    uint64_t resets = fact_number(facts, "device.resets");
    if (resets) {
        say_problem("device: it was lost or hung, and the count of resets is %" PRIu64, resets);
        say_remedy("look for the cause in the daemon's log and the kernel's (`journalctl -k`)");
    }
}

/* check_devices() checks the table that `vkmilld --list-devices` printed. */
static void check_devices(char *table) {
    const char *cpu = NULL;
    bool has_gpu = false;
    strsep(&table, "\n"); /* the heading */
    for (const char *row; (row = strsep(&table, "\n"));) {
        char kind[16];
        int start = 0;
        if (sscanf(row, "%*u %15s %n", kind, &start) != 1)
            continue;
        if (strstr(row, DEVICE_TABLE_UNUSABLE)) {
            say("note", "device: %s", row + start);
        } else if (strcmp(kind, "cpu") == 0) {
            cpu = row + start;
        } else {
            say_ok("device: %s", row + start);
            has_gpu = true;
        }
    }
    if (has_gpu)
        return;
    if (cpu)
        report_cpu(cpu);
    else
        say_problem("device: none has what vkmill needs");
    say_remedy(INSTALL_A_DRIVER ", in a recent version");
    check_driver_variables();
    check_device_files();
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

/* ask_vkmilld() runs vkmilld with one flag, and returns true if it succeeded. `text` gets the start
 * of its output, or else why it did not run. */
static bool ask_vkmilld(const char *option, char *text, size_t size) {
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

/* check_machine() checks the device that a daemon would have if it started here. */
static void check_machine(bool needs_own_daemon) {
    char text[16384];
    bool has_run = ask_vkmilld("--version", text, sizeof text);
    if (!has_run && !needs_own_daemon)
        return;
    if (!has_run) {
        say_problem("vkmilld: %.*s", (int)strcspn(text, "\n"), text);
        say_remedy("install vkmill's daemon, or use another's through $VKMILL_ADDRESS");
        return;
    }
    if (ask_vkmilld("--list-devices", text, sizeof text)) {
        check_devices(text);
        return;
    }
    const char *cause = strstr(text, "vkmilld: error: ");
    cause = cause ? cause + strlen("vkmilld: error: ") : text;
    say_problem("driver: %.*s", (int)strcspn(cause, "\n"), cause);
    say_remedy(INSTALL_A_DRIVER ", which also has lavapipe for machines with no GPU");
    check_driver_variables();
    check_device_files();
}

enum exit_status doctor_run(const struct arguments *arguments) {
    vkm_client *client = NULL;
    vkm_arg *facts = NULL;
    vkm_status status = vkm_connect(arguments->address, &client);
    if (status == VKM_OK)
        status = vkm_query(client, "status", &facts);
    if (status == VKM_OK) {
        check_daemon(facts);
        check_sockets(launch_named_daemon(arguments->address));
    } else {
        explain_connection(launch_named_daemon(arguments->address), status);
    }
    /* A daemon that refuses this user has a device of its own. */
    if (status == VKM_NO_DAEMON)
        check_machine(!launch_named_daemon(arguments->address));
    vkm_facts_free(facts);
    vkm_close(client);
    return found_problem ? EXIT_FAILED : EXIT_DONE;
}

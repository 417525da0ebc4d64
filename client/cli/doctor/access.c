/* Why no daemon can be reached. */
#include "client/cli/doctor/doctor.h"

#include <grp.h>
#include <libgen.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/launch/launch.h"
#include "proto/address.h"

bool doctor_advise_group(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0 || !(file.st_mode & S_IWGRP) || group_member(file.st_gid))
        return false;
    const struct passwd *user = getpwuid(geteuid());
    const struct group *group = getgrgid(file.st_gid);
    bool is_listed = false;
    for (char **member = group ? group->gr_mem : NULL; user && member && *member; member++)
        is_listed |= strcmp(*member, user->pw_name) == 0;
    if (is_listed)
        doctor_remedy("log in again: you joined the group %s after this login began",
                      group->gr_name);
    else if (user && group)
        doctor_remedy("as root, run `usermod -aG %s %s`; then log in again", group->gr_name,
                      user->pw_name);
    else
        doctor_remedy("run in group %ju, as with a container's --group-add",
                      (uintmax_t)file.st_gid);
    return true;
}

static void explain_denial(const char *dir) {
    struct sockaddr_un lane;
    struct error unused;
    doctor_problem("permission: %s", vkm_last_error());
    if (!dir || !address_lane(dir, &lane, &unused) || !doctor_advise_group(lane.sun_path))
        doctor_remedy("have the daemon's owner start it with --group, naming a group of yours, in "
                      "a directory that you may enter");
}

/* Returns false if there is no trace of a daemon. */
static bool explain_remains(const char *dir) {
    struct sockaddr_un lane;
    struct error unused;
    if (!address_lane(dir, &lane, &unused))
        return false;
    bool has_socket = access(lane.sun_path, F_OK) == 0;
    if (!has_socket && !launch_is_occupied(dir))
        return false;
    if (!has_socket)
        doctor_problem(
            "daemon: one holds %s but has no socket there; it is starting, leaving or stuck", dir);
    else if (address_is_listened_at(&lane))
        doctor_problem("daemon: the one in %s is stuck, or cannot start: %s", dir,
                       vkm_last_error());
    else
        doctor_problem("daemon: the one in %s is dead, and left its socket behind", dir);
    char log[sizeof lane.sun_path + sizeof LAUNCH_LOG];
    snprintf(log, sizeof log, "%s/" LAUNCH_LOG, dir);
    if (strcmp(dir, ADDRESS_SYSTEM_DIR) == 0)
        doctor_remedy("read `journalctl -u vkmill`, then run `systemctl restart vkmill` as root");
    else if (access(log, F_OK) == 0)
        doctor_remedy("read %s and kill any vkmilld of yours; the next operation starts a new one",
                      log);
    else
        doctor_remedy("read its log, then start it again: `systemctl --user restart vkmill`, or "
                      "`vkmilld --dir %s`",
                      dir);
    return true;
}

/* NULL for a URL that names no daemon's directory. */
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

static void explain_named(const char *address, vkm_status status) {
    char path[PATH_MAX];
    const char *dir = directory_of(address, path);
    if (status == VKM_DENIED) {
        explain_denial(dir);
    } else if (status != VKM_NO_DAEMON || !dir || !explain_remains(dir)) {
        doctor_problem("daemon: %s", vkm_last_error());
        doctor_remedy("correct --connect or $VKMILL_ADDRESS, or start a daemon there with `vkmilld "
                      "--dir DIR`; a container needs that directory mounted");
    }
}

/* A logout removes the runtime directory, while a detached shell keeps the variable. */
static void explain_absence(const char *dir) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", dir);
    const char *parent = dirname(path);
    if (access(dir, F_OK) == 0 || access(parent, W_OK | X_OK) == 0) {
        doctor_ok("daemon: none is running; the vkmill command starts one when it needs to");
        return;
    }
    doctor_problem("daemon: none is running, and none can start in %s: %m", parent);
    doctor_remedy("unset XDG_RUNTIME_DIR, or set it to a directory of yours");
}

static void explain_default(vkm_status status) {
    char dir[PATH_MAX];
    struct error error;
    if (!address_user_dir(dir, sizeof dir, &error)) {
        doctor_problem("daemon: %s", error.message);
        doctor_remedy("correct XDG_RUNTIME_DIR, or name a daemon with $VKMILL_ADDRESS");
    } else if (!address_check_private(dir, &error) && error.status == VKM_DENIED) {
        doctor_problem("permission: %s", error.message);
        doctor_remedy("remove %s, or make it a directory of yours with mode 700", dir);
    } else if (status == VKM_DENIED) {
        explain_denial(ADDRESS_SYSTEM_DIR);
    } else if (status != VKM_NO_DAEMON) {
        explain_named(dir, status);
    } else if (!explain_remains(dir) && !explain_remains(ADDRESS_SYSTEM_DIR)) {
        explain_absence(dir);
    }
}

void doctor_check_sockets(const char *address) {
    char path[PATH_MAX], url[ADDRESS_URL_SIZE];
    struct sockaddr_un lane;
    struct error unused;
    const char *dir = address ? directory_of(address, path) : ADDRESS_SYSTEM_DIR;
    if (!address && address_user_dir(path, sizeof path, &unused) &&
        address_lane(path, &lane, &unused) && address_is_listened_at(&lane))
        dir = path;
    if (!dir || !address_rpc_url(dir, url, &unused) || access(url + strlen("ipc://"), F_OK) == 0)
        return;
    doctor_problem("daemon: no client can reach it at %s: %m", url);
    doctor_remedy("restart it; a container needs the whole directory mounted");
}

void doctor_explain_connection(const char *address, vkm_status status) {
    if (status == VKM_BUSY || status == VKM_STOPPING) {
        doctor_problem("daemon: %s", vkm_last_error());
        doctor_remedy("%s", status == VKM_BUSY
                                ? "close other clients, or have the daemon's owner raise that limit"
                                : "try again in a moment");
    } else if (address) {
        explain_named(address, status);
    } else {
        explain_default(status);
    }
}

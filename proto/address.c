#include "proto/address.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

bool address_user_dir(char *path, size_t size, struct error *error) {
    const char *runtime = secure_getenv("XDG_RUNTIME_DIR");
    int length = runtime && runtime[0] == '/'
                     ? snprintf(path, size, "%s/vkmill", runtime)
                     : snprintf(path, size, "/tmp/vkmill-%lu", (unsigned long)geteuid());
    if (length < 0 || (size_t)length >= size)
        return BAD(error, "XDG_RUNTIME_DIR is too long");
    return true;
}

bool address_check_private(const char *dir, struct error *error) {
    struct stat info;
    if (lstat(dir, &info) != 0)
        return FAIL(error, errno == ENOENT ? VKM_NO_DAEMON : VKM_DENIED, "%s: %m", dir);
    if (!S_ISDIR(info.st_mode))
        return FAIL(error, VKM_DENIED, "%s is a file or a link, not a directory", dir);
    if (info.st_uid != geteuid())
        return FAIL(error, VKM_DENIED, "%s belongs to another user", dir);
    if (info.st_mode & (S_IRWXG | S_IRWXO))
        return FAIL(error, VKM_DENIED, "%s is open to other users: its mode is %03o, not 700", dir,
                    (unsigned)(info.st_mode & ACCESSPERMS));
    return true;
}

bool address_lane(const char *dir, struct sockaddr_un *address, struct error *error) {
    size_t longest = sizeof address->sun_path - sizeof("/" ADDRESS_LANE_SOCKET);
    if (strlen(dir) > longest)
        return BAD(error,
                   "a socket's directory has a name of at most %zu bytes, and this is longer: %s",
                   longest, dir);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path, sizeof address->sun_path, "%s/" ADDRESS_LANE_SOCKET, dir);
    return true;
}

bool address_rpc_url(const char *dir, char url[ADDRESS_URL_SIZE], struct error *error) {
    struct sockaddr_un longer;
    if (!address_lane(dir, &longer, error))
        return false;
    snprintf(url, ADDRESS_URL_SIZE, "ipc://%s/" ADDRESS_RPC_SOCKET, dir);
    return true;
}

/* Linux refuses a datagram connection to this socket with EPROTOTYPE only if the socket is live. */
bool address_is_listened_at(const struct sockaddr_un *lane) {
    int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return false;
    bool live =
        connect(probe, (const struct sockaddr *)lane, sizeof *lane) != 0 && errno == EPROTOTYPE;
    close(probe);
    return live;
}

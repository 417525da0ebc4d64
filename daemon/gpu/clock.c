#include "daemon/gpu/clock.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/base/library.h"
#include "daemon/gpu/context.h"

/* A context takes about a second to make. A stopping daemon may have to wait this long for one. */
#define CONTEXT_TIMEOUT_MS 10000

/* These values are from CUDA's driver API, whose functions return 0 for a success. */
enum { ATTRIBUTE_COMPUTE_MODE = 20, COMPUTE_MODE_DEFAULT = 0 };

static struct {
    int (*init)(unsigned flags);
    int (*device_get)(int *device, int ordinal);
    int (*device_uuid)(uint8_t uuid[VK_UUID_SIZE], int device);
    int (*device_attribute)(int *value, int attribute, int device);
    int (*retain_context)(void **context, int device);
} cuda;

static bool load_cuda(void) {
    static const struct library_function functions[] = {
        {"cuInit", &cuda.init},
        {"cuDeviceGet", &cuda.device_get},
        {"cuDeviceGetUuid", &cuda.device_uuid},
        {"cuDeviceGetAttribute", &cuda.device_attribute},
        {"cuDevicePrimaryCtxRetain", &cuda.retain_context},
        {0}};
    return library_load("libcuda.so.1", "of NVIDIA's driver", functions, UNREAD_ERROR) &&
           cuda.init(0) == 0;
}

static bool find_device(const uint8_t *wanted, int *device) {
    for (int ordinal = 0; cuda.device_get(device, ordinal) == 0; ordinal++) {
        uint8_t uuid[VK_UUID_SIZE];
        if (cuda.device_uuid(uuid, *device) == 0 && memcmp(uuid, wanted, sizeof uuid) == 0)
            return true;
    }
    return false;
}

/* The child's standard input is a socket. It reads the device's UUID there, answers with a byte
 * once it has the context, and ends when the daemon kills it or dies. */
int gpu_clock_main(void) {
    uint8_t uuid[VK_UUID_SIZE];
    int device = 0, mode = 0;
    void *context = NULL;
    prctl(PR_SET_NAME, GPU_CLOCK_PROGRAM);
    if (recv(STDIN_FILENO, uuid, sizeof uuid, MSG_WAITALL) != sizeof uuid || !load_cuda() ||
        !find_device(uuid, &device) ||
        cuda.device_attribute(&mode, ATTRIBUTE_COMPUTE_MODE, device) != 0 ||
        mode != COMPUTE_MODE_DEFAULT || cuda.retain_context(&context, device) != 0)
        return 1;
    return send(STDIN_FILENO, "", 1, MSG_NOSIGNAL) != 1 || recv(STDIN_FILENO, uuid, 1, 0) != 0;
}

static bool spawn(pid_t *pid, int socket) {
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return false;
    bool spawned = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO) == 0 &&
                   posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1) == 0 &&
                   posix_spawn(pid, "/proc/self/exe", &actions, NULL,
                               (char *[]){GPU_CLOCK_PROGRAM, NULL}, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return spawned;
}

bool gpu_clock_hold(const struct gpu *gpu, struct clock_holder *holder) {
    int sockets[2];
    if (gpu->info.traits.device_class != GPU_CLASS_NVIDIA ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return false;
    holder->socket = sockets[0];
    bool spawned = spawn(&holder->pid, sockets[1]);
    close(sockets[1]);
    if (!spawned) {
        close(holder->socket);
        return false;
    }
    const uint8_t *uuid = gpu->adapter->v11.deviceUUID;
    if (send(holder->socket, uuid, VK_UUID_SIZE, MSG_NOSIGNAL) == VK_UUID_SIZE &&
        poll(&(struct pollfd){.fd = holder->socket, .events = POLLIN}, 1, CONTEXT_TIMEOUT_MS) ==
            1 &&
        recv(holder->socket, &(char){0}, 1, 0) == 1)
        return true;
    gpu_clock_release(holder);
    return false;
}

void gpu_clock_release(const struct clock_holder *holder) {
    close(holder->socket);
    kill(holder->pid, SIGKILL);
    waitpid(holder->pid, NULL, 0);
}

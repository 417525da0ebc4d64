/* Keeping an NVIDIA GPU's clock up. The driver lowers the clock to a fraction within seconds of a
 * Vulkan program's last heavy work, and takes some tenths of a second of such work to raise it. It
 * leaves the clock up while any CUDA context exists on the card, even an idle one. */
#pragma once

#include <sys/types.h>

#include "daemon/gpu/device.h"

/* A child process holds the context, since CUDA's library takes much memory and cannot be unloaded.
 * The child is the daemon's own program, which calls gpu_clock_main() when it has this name. */
#define GPU_CLOCK_PROGRAM "vkmilld-clock"
int gpu_clock_main(void);

struct clock_holder {
    pid_t pid;
    int socket;
};

/* These two are slow. gpu_clock_hold() returns false if the driver is not NVIDIA's, if it lacks
 * CUDA, or if the card allows only one context, which is then left to other programs. */
bool gpu_clock_hold(const struct gpu *gpu, struct clock_holder *holder);
void gpu_clock_release(const struct clock_holder *holder);

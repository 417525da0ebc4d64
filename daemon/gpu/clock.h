/* Keeping an NVIDIA GPU's clock up. The driver lowers the clock to a fraction within seconds of a
 * Vulkan program's last heavy work, and takes some tenths of a second of such work to raise it.
 * It does not while any CUDA context exists on the card, even an idle one. */
#ifndef GPU_CLOCK_H
#define GPU_CLOCK_H

#include <sys/types.h>

#include "daemon/gpu/device.h"

/* A child process has the context, since CUDA's library cannot be unloaded and takes much memory.
 * It is the daemon's own program, which must call gpu_clock_main() if it runs under this name. */
#define GPU_CLOCK_PROGRAM "vkmilld-clock"
int gpu_clock_main(void);

struct clock_holder {
    pid_t pid;
    int socket;
};

/* These two are slow. The first is false if there is no need or no way: the driver is another, it
 * lacks CUDA, or the card allows only one context, which is then left to other programs. */
bool gpu_clock_hold(const struct gpu *gpu, struct clock_holder *holder);
void gpu_clock_release(const struct clock_holder *holder);

#endif

/* Keeping an NVIDIA GPU's clock up. The driver lowers the clock to a fraction within seconds of a
 * Vulkan program's last heavy work, and takes some tenths of a second of such work to raise it.
 * It does not while any CUDA context exists on the card, even an idle one. */
#ifndef GPU_CLOCK_H
#define GPU_CLOCK_H

#include "daemon/gpu/device.h"

/* These are slow. One thread at a time may call them. */

/* Opens such a context. False if there is no need or no way: the driver is another, it lacks CUDA,
 * or the card allows only one context, which is then left to other programs. */
bool gpu_clock_hold(struct gpu *gpu);
void gpu_clock_release(struct gpu *gpu);

#endif

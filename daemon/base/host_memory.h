/* How much memory the host could give this process now. */
#pragma once

#include <stdint.h>

/* host_memory_available() returns the bytes that the process can take and still leave a margin free
 * in the machine and in each of its cgroups. Cached files count as free, and swap does not. `root`
 * goes before the paths of /proc and /sys, and is "" for this machine's. The call reads several
 * files, so it is not for the event loop. */
uint64_t host_memory_available(const char *root);

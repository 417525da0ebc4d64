/* Dropping the SPIR-V calls that a kernel's constants rule out. A driver inlines every call before
 * it applies the constants, and most of a shader's calls serve other types and tilings. */
#pragma once

#include "daemon/gpu/kernel.h"

/* Returns the kernel's pruned SPIR-V, which the caller frees, and sets *size to its bytes. Returns
 * NULL if memory runs out. The code is right only with the kernel's own constants. */
uint32_t *prune_calls(const struct kernel *kernel, size_t *size);

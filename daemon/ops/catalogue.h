/* The list of kernels that the daemon builds before any job asks for them. */
#pragma once

#include "daemon/ops/common/tuning.h"

typedef void catalogue_visitor(void *context, const struct kernel *kernel);

/* Visits every general kernel that any plan can need and, on a GPU, the specialised kernels of
 * common jobs on vectors. The commonest come first, and a kernel may come more than once. */
void catalogue_list(const struct tuning *tuning, catalogue_visitor *visit, void *context);

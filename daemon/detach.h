/* `vkmilld --detach`: going on in the background, apart from the program that started it. */
#pragma once

#include "proto/error.h"

/* Forks, and so must be called before any thread starts. Only the child returns: it has a session
 * of its own, its limits are lifted, and it says on the new *ready_fd when it is ready. The parent
 * passes that on to the former *ready_fd and exits with 0, or fails if the child ends first. */
bool detach(int *ready_fd, struct error *error);

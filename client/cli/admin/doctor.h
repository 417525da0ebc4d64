/* `vkmill doctor`, which finds what is wrong with the daemon or the device and says what to do. */
#pragma once

#include "client/cli/arguments.h"

enum exit_status doctor_run(const struct arguments *arguments);

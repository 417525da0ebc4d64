/* The commands put, get, ls and rm, which act on the daemon's named arrays. */
#pragma once

#include "client/cli/arguments.h"

enum exit_status named_put(const struct arguments *arguments);
enum exit_status named_get(const struct arguments *arguments);
enum exit_status named_list(const struct arguments *arguments);
enum exit_status named_remove(const struct arguments *arguments);

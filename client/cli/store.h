/* The commands on the arrays that a daemon holds by name. */
#ifndef CLI_STORE_H
#define CLI_STORE_H

#include "client/cli/arguments.h"

enum exit_status store_put(const struct arguments *arguments);
enum exit_status store_get(const struct arguments *arguments);
enum exit_status store_list(const struct arguments *arguments);
enum exit_status store_remove(const struct arguments *arguments);

#endif

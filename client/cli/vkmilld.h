/* Runs vkmilld for what it prints. */
#ifndef CLI_VKMILLD_H
#define CLI_VKMILLD_H

#include <stdbool.h>
#include <stddef.h>

#include "client/cli/report.h"

/* Replaces this process with `vkmilld --list-devices`, or reports why not. */
enum exit_status vkmilld_list_devices(void);

/* Runs vkmilld with one option, and returns whether it succeeded. `text` gets the start of all that
 * it printed, or else why it did not run. */
bool vkmilld_ask(const char *option, char *text, size_t size);

#endif

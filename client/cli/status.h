/* Showing the daemon's status. Every fact is shown as it comes, so a newer daemon's are too. */
#ifndef CLI_STATUS_H
#define CLI_STATUS_H

#include <vkmill.h>

#include "client/cli/report.h"

enum exit_status status_print(const vkm_arg *facts);
enum exit_status status_print_json(const vkm_arg *facts);

#endif

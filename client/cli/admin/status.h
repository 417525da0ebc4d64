/* Prints the daemon's status, as a table or as JSON. Every fact that the daemon sends is printed,
 * so a newer daemon's facts appear too. */
#pragma once

#include <vkmill.h>

#include "client/cli/report.h"

enum exit_status status_print(const vkm_arg *facts);
enum exit_status status_print_json(const vkm_arg *facts);

/* Runs an operation, from its input files to its output files. */
#pragma once

#include "client/cli/arguments.h"

enum exit_status job_run(const struct arguments *arguments);

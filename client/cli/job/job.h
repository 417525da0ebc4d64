/* Runs an operation, from its input files to its output files. */
#ifndef CLI_JOB_JOB_H
#define CLI_JOB_JOB_H

#include "client/cli/arguments.h"

enum exit_status job_run(const struct arguments *arguments);

#endif

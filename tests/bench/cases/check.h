/* Checks a case's output after it has been timed. */
#pragma once

#include "proto/error.h"
#include "tests/bench/cases/inputs.h"

/* Checks windows of a periodic case's output, and all of any other's. The output must have been
 * poisoned before the job, since the poison after a short result shows where it ends. */
bool case_check(const struct case_inputs *inputs, struct buffers buffers, struct error *error);

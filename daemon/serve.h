/* The daemon's life: starting, running and ending. */
#pragma once

#include "daemon/restart.h"

/* Runs the daemon until it stops, and returns the exit status. */
int serve(const struct options *options, const struct handover *handover);

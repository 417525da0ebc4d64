/* Reading vkmilld's configuration file. */
#pragma once

#include "daemon/options.h"

/* Adds the settings of the file that the options name, or of the default one if that exists. */
bool config_load(struct options *options, struct error *error);

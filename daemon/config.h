/* Reading vkmilld's configuration file. */
#ifndef DAEMON_CONFIG_H
#define DAEMON_CONFIG_H

#include "daemon/options.h"

/* Adds the settings of the file that the options name, or of the default one if that exists. */
bool config_load(struct options *options, struct error *error);

#endif

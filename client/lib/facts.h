/* Turning a reply into a flat list of named values. */
#ifndef LIB_FACTS_H
#define LIB_FACTS_H

#include <msgpack.h>
#include <vkmill.h>

#include "proto/error.h"

/* The bools, numbers and strings within a map, but for a reply's own version, id and status. The
 * list and its strings are one allocation. */
vkm_arg *facts_flatten(const msgpack_object *map, struct error *error);

#endif

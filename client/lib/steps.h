/* A list of steps as it is written in a request, and as it comes back in the reply. */
#ifndef LIB_STEPS_H
#define LIB_STEPS_H

#include "client/lib/bindings.h"
#include "client/lib/call.h"

/* Starts `run`, with the request's own options, which are checked. */
struct call *steps_run(vkm_client *client, const vkm_step *steps, size_t count,
                       const struct bindings *bindings, const vkm_arg *options, bool pollable,
                       struct error *error);
/* Starts `describe`, which carries no data. */
struct call *steps_describe(vkm_client *client, const vkm_step *steps, size_t count,
                            const struct bindings *bindings, struct error *error);

/* The reply's entry for an output, or NULL. */
const msgpack_object *steps_find_output(const msgpack_object *reply, const struct binding *output);
/* A map's `dtype` and `shape`, as a dense layout. False if they are missing or unknown. */
bool steps_read_layout(const msgpack_object *map, struct layout *layout);
/* The same of an output's entry. */
bool steps_read_result(const msgpack_object *reply, const struct binding *output,
                       struct layout *result, struct error *error);

#endif

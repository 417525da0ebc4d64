/* Writing a list of steps into a request, and reading their results from the reply. */
#pragma once

#include "client/lib/connection/connection.h"
#include "client/lib/encoding/operands.h"

/* steps_start_run() sends `run`, with the request's own options, which must have been checked. */
struct exchange *steps_start_run(struct connection *connection, const vkm_step *steps, size_t count,
                                 const struct operands *operands, const vkm_arg *options,
                                 bool pollable, struct error *error);
/* steps_start_describe() sends `describe`, which carries no data. */
struct exchange *steps_start_describe(struct connection *connection, const vkm_step *steps,
                                      size_t count, const struct operands *operands,
                                      struct error *error);

/* steps_begin_prepare() writes the `prepare` of steps that have no inline array. It is false, and
 * leaves nothing to free, if they are too long for that. */
bool steps_begin_prepare(struct message *message, uint32_t number, const vkm_step *steps,
                         size_t count, const struct operands *operands);
/* steps_begin_prepared_run() is false if that form cannot hold the request's own options, which
 * must have been checked. The message needs no freeing until steps_list_operands() completes it. */
bool steps_begin_prepared_run(struct message *message, const vkm_arg *options, bool pollable);
void steps_list_operands(struct message *message, const struct operands *operands);

/* steps_read_results() checks the reply to `run` against every output, and gives those of varying
 * length their true shapes. After that, steps_inline_data() gives an inline output's bytes. */
bool steps_read_results(const msgpack_object *reply, struct operands *operands,
                        struct error *error);
const msgpack_object *steps_inline_data(const msgpack_object *reply, const struct operand *output);
/* steps_read_description() sets the type and shape of the caller's outputs: all, or none. */
bool steps_read_description(const msgpack_object *reply, struct operands *operands,
                            struct error *error);
/* steps_read_layout() reads a map's `dtype` and `shape` as a dense layout. It is false if they are
 * missing or unknown. */
bool steps_read_layout(const msgpack_object *map, struct layout *layout);

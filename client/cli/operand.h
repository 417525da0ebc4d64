/* A command's arrays, between files, the daemon's names and the library's tensors. Each function
 * reports its own failure. */
#ifndef CLI_OPERAND_H
#define CLI_OPERAND_H

#include "client/cli/arguments.h"

/* The array in its own memory, or in `buffer` if that is not NULL. */
vkm_tensor operand_tensor(const struct array *array, vkm_buffer *buffer);
/* The tensor's type and shape, not resolved. */
struct layout operand_layout(const vkm_tensor *tensor);

/* Reads the file of each input that has one. The caller frees the arrays, after a failure too. */
bool operand_read(const struct arguments *arguments, struct array arrays[OPERATION_MAX_INPUTS]);
void operand_free(struct array arrays[OPERATION_MAX_INPUTS]);

/* These two are steps of a session's work. The buffer lasts as long as the client. */

/* Opens a named array. With a NULL client there is none. */
enum exit_status operand_open_name(vkm_client *client, const char *name, struct array *array,
                                   vkm_buffer **buffer);
/* Opens an input that is an @NAME, and holds it to its options. */
enum exit_status operand_open(vkm_client *client, const struct input *input, struct array *array,
                              vkm_buffer **buffer);

/* As session_outcome(), for a call on a name; VKM_NOT_FOUND also serves a NULL client. */
enum exit_status operand_outcome(const vkm_client *client, vkm_status status, const char *name);

/* Writes the array of each output that is asked for. */
bool operand_write(const struct arguments *arguments, const struct array arrays[]);

#endif

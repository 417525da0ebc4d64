/* Moves a command's arrays between files, the daemon's named arrays and the library's tensors. Each
 * function reports its own failure. */
#pragma once

#include "client/cli/arguments.h"

/* operand_tensor() returns the array as a tensor in its own memory, or in `buffer` if that is not
 * NULL. */
vkm_tensor operand_tensor(const struct array *array, vkm_buffer *buffer);
/* operand_layout() returns the tensor's type and shape, as a layout that is not resolved. */
struct layout operand_layout(const vkm_tensor *tensor);

/* operand_read() reads the inputs that are files. Call operand_free(), after a failure too. */
bool operand_read(const struct arguments *arguments, struct array arrays[OPERATION_MAX_INPUTS]);
void operand_free(struct array arrays[OPERATION_MAX_INPUTS]);

/* These three are parts of a session_work function. A NULL client has no named arrays, and a buffer
 * lasts as long as its client. operand_open_name() opens a named array. operand_open() opens an
 * input that is an @NAME, and applies its --dtype and --shape. operand_outcome() is
 * session_outcome() for a call about a name. */
enum exit_status operand_open_name(vkm_client *client, const char *name, struct array *array,
                                   vkm_buffer **buffer);
enum exit_status operand_open(vkm_client *client, const struct input *input, struct array *array,
                              vkm_buffer **buffer);
enum exit_status operand_outcome(const vkm_client *client, vkm_status status, const char *name);

/* operand_publish() gives a tensor a name, in place of any array that has it. It reports nothing.
 */
vkm_status operand_publish(vkm_client *client, const char *name, const vkm_tensor *tensor);

/* operand_write() writes each array that is not NULL to the file of the output at its index. */
bool operand_write(const struct arguments *arguments,
                   const struct array *const arrays[OPERATION_MAX_OUTPUTS]);

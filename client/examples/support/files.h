/* The examples' files and arguments. Each function ends the program, with a message, if it fails.
 */
#ifndef EXAMPLES_SUPPORT_FILES_H
#define EXAMPLES_SUPPORT_FILES_H

#include <stdbool.h>
#include <vkmill.h>

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed memory for free(). Its pages cost nothing until they are touched. */
void *allocate(uint64_t count, size_t size);

uint64_t element_count(const vkm_tensor *tensor);
bool holds_floats(const vkm_tensor *tensor);

/* Reads .npy or text, as the vkmill command does, into a dense tensor whose `data` is for free().
 * Numbers are converted to `dtype`, unless it is VKM_NO_DTYPE; one that does not fit is an error.
 */
vkm_tensor read_file(const char *path, vkm_dtype dtype);

/* Writes a dense tensor, from ordinary memory or a shared buffer, in the format of the path's
 * extension. "-" is standard output. */
void write_file(const char *path, const vkm_tensor *tensor);
/* Likewise, but neither file is replaced unless both can be. */
void write_pair(const char *path, const vkm_tensor *tensor, const char *other_path,
                const vkm_tensor *other);

/* Stores the argument that the usage calls `name` as one element of `dtype`. */
void read_number(const char *name, const char *text, vkm_dtype dtype, void *number);

/* An option with the number in `text`, which keeps every digit if it is an integer. */
vkm_arg number_option(const char *option, const char *name, const char *text);

#endif

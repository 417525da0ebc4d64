/* What the cookbook's programs share: files, arguments, the connection and a stopwatch. A function
 * that fails ends the program with a message. */
#pragma once

#include <stdbool.h>
#include <vkmill.h>

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* check() fails with the library's message, unless the status is VKM_OK. */
void check(vkm_status status);

/* allocate() returns zeroed memory for free(). Its pages cost nothing until they are touched. */
void *allocate(uint64_t count, size_t size);

uint64_t element_count(const vkm_tensor *tensor);

/* allocate_sums() returns a vector for sums of the values: of 64-bit integers, or else of f64. The
 * caller frees its `data`. */
vkm_tensor allocate_sums(const vkm_tensor *values, uint64_t length);

/* column_of() views one column of an earlier step's result, a matrix of 4-byte elements. */
vkm_tensor column_of(const vkm_tensor *matrix, uint64_t rows, uint64_t width, uint64_t column);

/* read_file() reads .npy or text, as the vkmill command does, into a dense tensor whose `data` the
 * caller frees. It converts the numbers to `dtype`, unless that is VKM_NO_DTYPE, and fails if one
 * does not fit. */
vkm_tensor read_file(const char *path, vkm_dtype dtype);

/* write_file() writes a dense tensor, from ordinary memory or a shared buffer, in the format of the
 * path's extension. "-" is standard output. */
void write_file(const char *path, const vkm_tensor *tensor);
/* write_pair() writes two files, and replaces neither unless it can replace both. */
void write_pair(const char *path, const vkm_tensor *tensor, const char *other_path,
                const vkm_tensor *other);

/* read_number() parses an argument as one element of `dtype`. A failure calls it `name`. */
void read_number(const char *name, const char *text, vkm_dtype dtype, void *number);
/* number_option() makes an option from the number in `text`. An integer keeps every digit. */
vkm_arg number_option(const char *option, const char *name, const char *text);

/* connect_to_daemon() connects to the default address. */
vkm_client *connect_to_daemon(void);

/* A table has three columns of one length in resident buffers, which last until the client closes.
 */
struct table {
    vkm_tensor keys, values, filter;
};

/* open_table() opens each column that is given as @NAME, and uploads each that is a file. */
struct table open_table(vkm_client *client, const char *keys, const char *values,
                        const char *filter);

/* share() returns the same dense tensor in a new shared buffer, which lasts until the client
 * closes. It copies the elements there, unless `data` is NULL. */
vkm_tensor share(vkm_client *client, vkm_tensor tensor);

/* stopwatch_lap() ends a lap that began when the last one ended. If $EXAMPLE_SECONDS is set, it
 * prints the lap's name and seconds on standard error. */
void stopwatch_lap(const char *name);

/* `while (stopwatch_repeat()) work();` normally runs the work once. If $EXAMPLE_SECONDS is set, it
 * runs it at least three times more, and for that long. Each run is a lap named "run", after one
 * named "setup". */
bool stopwatch_repeat(void);

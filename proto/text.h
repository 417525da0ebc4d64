/* Small helpers for strings that end with a NUL. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* text_append() formats onto the end of a string, and cuts what does not fit its `size` bytes. */
void text_append(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* text_read_digits() reads the decimal digits that start the text, and returns what follows them.
 * It returns NULL if there are none, or if their value needs more than 64 bits. */
const char *text_read_digits(const char *text, uint64_t *value);

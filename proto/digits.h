/* Reads whole numbers from text. strtoull() alone would also take a sign or leading space. */
#pragma once

#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>

/* digits_read() reads the decimal digits that start the text, and returns what follows them. It
 * returns NULL if there are none, or if their value needs more than 64 bits. */
static inline const char *digits_read(const char *text, uint64_t *value) {
    char *rest;
    errno = 0;
    *value = strtoull(text, &rest, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? rest : NULL;
}

/* Looks up names. Those in a message arrive with a length and no terminating NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

static inline bool name_is(const char *known, const char *name, size_t length) {
    /* Most names differ in their first byte, which saves the two calls. */
    return (length == 0 || *known == *name) && strlen(known) == length &&
           memcmp(known, name, length) == 0;
}

/* names_find() returns the name's position in a list that ends with NULL, or -1. */
static inline int names_find(const char *const *names, const char *name, size_t length) {
    for (int i = 0; names[i]; i++) {
        if (name_is(names[i], name, length))
            return i;
    }
    return -1;
}

/* names_find_any_case() does the same for a string, whose letters may be in either case. */
static inline int names_find_any_case(const char *const *names, const char *text) {
    for (int i = 0; names[i]; i++) {
        if (strcasecmp(names[i], text) == 0)
            return i;
    }
    return -1;
}

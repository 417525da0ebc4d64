/* Which request ids a connection has used, so that each runs once. */
#ifndef CORE_ID_WINDOW_H
#define CORE_ID_WINDOW_H

#include <stdbool.h>

#include "proto/bounds.h"

/* The highest id, and the PROTO_ID_WINDOW below it, lie in this many words wherever they start. */
#define ID_WINDOW_WORDS (PROTO_ID_WINDOW / 64 + 1)

/* Starts as zeroes. */
struct id_window {
    uint64_t highest;
    uint64_t words[ID_WINDOW_WORDS];
};

/* An id too far below the highest to be remembered counts as used. */
bool id_window_has(const struct id_window *window, uint64_t id);
/* False if the id was used. */
bool id_window_add(struct id_window *window, uint64_t id);

#endif

/* An id window remembers which request ids a connection has used, so that each request runs once.
 */
#pragma once

#include <stdbool.h>

#include "proto/bounds.h"

/* The highest id, and the PROTO_ID_WINDOW below it, lie in this many words wherever they start. */
#define ID_WINDOW_WORDS (PROTO_ID_WINDOW / 64 + 1)

/* The window starts as zeroes. */
struct id_window {
    uint64_t highest;
    uint64_t words[ID_WINDOW_WORDS];
};

/* An id too far below the highest to be remembered counts as used. */
bool id_window_has(const struct id_window *window, uint64_t id);
/* id_window_add() returns false if the id was used before. */
bool id_window_add(struct id_window *window, uint64_t id);

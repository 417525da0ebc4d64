/* A client's recent recipes. Workers send one request over and over, with other ids and offsets,
 * and decoding, checking and planning it would be most of the daemon's work on a small job. */
#ifndef CORE_MEMO_H
#define CORE_MEMO_H

#include "daemon/core/recipe.h"

#define MEMO_RECIPES 16

/* Starts as zeroes. */
struct memo {
    struct recipe *recipes[MEMO_RECIPES]; /* the latest first */
    unsigned count;
};

/* A new reference to a planned recipe that is exactly what decoding this message would give, or
 * NULL. A message that would be refused is never recalled. */
struct recipe *memo_recall(struct memo *memo, const char *message, size_t size);
/* Remembers a planned recipe, if it is of a kind that can be recalled and there is memory. */
void memo_keep(struct memo *memo, struct recipe *recipe, const char *message, size_t size);
void memo_clear(struct memo *memo);

/* The reply to any success of the recipe, but for its id; NULL if it has to be packed. */
const char *memo_reply(const struct recipe *recipe, size_t *size);

#endif

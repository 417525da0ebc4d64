/* A user's recent recipes. Workers send one request over and over, with other ids and offsets,
 * and decoding, checking and planning it would be most of the daemon's work on a small job. */
#ifndef CORE_MEMO_H
#define CORE_MEMO_H

#include "daemon/core/recipe.h"

/* Enough for a few operations on every length up to some thousands. */
#define MEMO_SETS 2048
#define MEMO_WAYS 4

struct memo_entry {
    uint64_t hash;
    struct recipe *recipe;
};

/* Starts as zeroes. */
struct memo {
    struct recipe *latest; /* or NULL */
    size_t bytes;
    unsigned hand; /* goes round the entries, forgetting them when the bytes are too many */
    struct memo_entry sets[MEMO_SETS][MEMO_WAYS]; /* in each, the latest first */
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

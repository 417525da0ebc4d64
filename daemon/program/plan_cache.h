/* The plan cache keeps one user's recent programs. Workers send one request over and over, with
 * other ids and offsets, and decoding, checking and planning it would be most of the daemon's work
 * on a small job. */
#pragma once

#include "daemon/program/program.h"

/* The cache has enough entries for a few operations on every length up to some thousands. */
#define PLAN_CACHE_SETS 2048
#define PLAN_CACHE_WAYS 4

struct plan_cache_entry {
    uint64_t hash;
    struct program *program;
};

/* A user owns the cache, which is set-associative and starts as zeroes. */
struct plan_cache {
    struct program *latest; /* the program that was last found or added, or NULL */
    size_t bytes;
    unsigned hand; /* the next entry to evict when the bytes are over the limit */
    struct plan_cache_entry sets[PLAN_CACHE_SETS]
                                [PLAN_CACHE_WAYS]; /* Each set has its latest entry first. */
};

/* plan_cache_find() returns a new reference to a planned program that is exactly what decoding this
 * message would give, or NULL. It never finds a message that would be refused. */
struct program *plan_cache_find(struct plan_cache *cache, const char *message, size_t size);
/* plan_cache_add() keeps a planned program, if its message can recur and host memory allows. */
void plan_cache_add(struct plan_cache *cache, struct program *program, const char *message,
                    size_t size);
void plan_cache_clear(struct plan_cache *cache);

/* plan_cache_reply() returns the reply to any success of a cached program, but for the id. It
 * returns NULL if the reply has to be packed. */
const char *plan_cache_reply(const struct program *program, size_t *size);

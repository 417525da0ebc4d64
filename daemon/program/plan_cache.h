/* The plan cache holds the programs that one user's clients have prepared. It keeps each one's
 * source, which is its encoded steps, for as long as a client has a number for it. It keeps the
 * plans made from a source only while they fit: without one, a run is planned from the source as an
 * ordinary request is. So no run can tell what the cache has dropped. */
#pragma once

#include "daemon/program/program.h"
#include "proto/byte_set.h"

/* A user owns the cache, which starts with plan_cache_init(). It is empty once every table is. */
struct plan_cache {
    struct byte_set sources;
    TAILQ_HEAD(, prepared_program) planned; /* those that have a plan, the next to lose it first */
    uint64_t source_bytes, plan_bytes;
};

/* A client owns a table, which gives its prepared programs by number. It starts as zeroes but for
 * `cache`. */
struct program_table {
    struct plan_cache *cache;
    struct prepared_program **programs;
    uint32_t capacity;
};

void plan_cache_init(struct plan_cache *cache);
/* plan_cache_drop_plans() drops every plan, and so the cache's hold on the device's pipelines. */
void plan_cache_drop_plans(struct plan_cache *cache);

/* program_table_set() gives the source of a checked `prepare` its number. */
bool program_table_set(struct program_table *table, const struct request *prepare,
                       struct error *error);
void program_table_clear(struct program_table *table);

/* program_table_find_plan() returns a new reference to a planned program that is exactly what
 * planning this prepared run would give, but for the handles and offsets in its steps. It returns
 * NULL if there is none, as always for a run that checking would refuse. */
struct program *program_table_find_plan(const struct program_table *table,
                                        const struct request *run,
                                        const struct buffer_table *buffers);
/* program_table_expand() gives a prepared run its steps, so that it can be checked and planned. */
bool program_table_expand(const struct program_table *table, struct request *run,
                          struct error *error);
/* program_table_keep_plan() keeps the planned program of a run that has just been expanded, if
 * other runs can share it. */
void program_table_keep_plan(const struct program_table *table, struct program *program);

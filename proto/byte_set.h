/* A hash set of byte strings, whose entries lie inside their owners. The library and the daemon
 * both use one to find a program by bytes that describe it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The entry's owner keeps the bytes in place while the entry is in a set. */
struct byte_set_entry {
    struct byte_set_entry *next;
    const char *bytes;
    uint32_t size;
    uint32_t hash;
};

/* A set starts as zeroes, and is not thread-safe. */
struct byte_set {
    struct byte_set_entry **buckets;
    uint32_t bucket_count; /* 0 or a power of two */
    uint32_t count;
    struct byte_set_entry *latest; /* the entry that was last found, or NULL */
};

/* byte_set_find() returns the entry with these bytes, or NULL. */
struct byte_set_entry *byte_set_find(struct byte_set *set, const char *bytes, uint32_t size);
/* byte_set_add() adds an entry for bytes that the set lacks. It returns false if host memory runs
 * out. */
bool byte_set_add(struct byte_set *set, struct byte_set_entry *entry, const char *bytes,
                  uint32_t size);
/* byte_set_remove() also frees the set's own memory with its last entry. */
void byte_set_remove(struct byte_set *set, struct byte_set_entry *entry);

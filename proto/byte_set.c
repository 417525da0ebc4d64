#include "proto/byte_set.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_BUCKETS 16
/* The hash is not secret, so a client could put all its strings in one bucket. A search gives up
 * after this many entries, which costs that client only a second copy of a string. */
#define MAX_PROBES 32

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * GOLDEN_RATIO;
    return hash ^ hash >> 32;
}

static uint32_t hash_of(const char *bytes, uint32_t size) {
    uint64_t hash = size, word = 0;
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix(hash, word);
    }
    while (size)
        word = word << 8 | (uint8_t)bytes[--size];
    return (uint32_t)mix(hash, word);
}

static struct byte_set_entry **bucket_of(const struct byte_set *set, uint32_t hash) {
    return &set->buckets[hash & (set->bucket_count - 1)];
}

static bool has_bytes(const struct byte_set_entry *entry, const char *bytes, uint32_t size) {
    return entry->size == size && memcmp(entry->bytes, bytes, size) == 0;
}

struct byte_set_entry *byte_set_find(struct byte_set *set, const char *bytes, uint32_t size) {
    if (!set->count || (set->latest && has_bytes(set->latest, bytes, size)))
        return set->latest;
    uint32_t hash = hash_of(bytes, size);
    struct byte_set_entry *entry = *bucket_of(set, hash);
    for (int probes = 0; entry && probes < MAX_PROBES; entry = entry->next, probes++) {
        if (entry->hash == hash && has_bytes(entry, bytes, size))
            return set->latest = entry;
    }
    return NULL;
}

static void put_in_bucket(const struct byte_set *set, struct byte_set_entry *entry) {
    struct byte_set_entry **bucket = bucket_of(set, entry->hash);
    entry->next = *bucket;
    *bucket = entry;
}

static bool grow(struct byte_set *set) {
    struct byte_set grown = *set;
    grown.bucket_count = set->bucket_count ? 2 * set->bucket_count : FIRST_BUCKETS;
    grown.buckets = calloc(grown.bucket_count, sizeof(struct byte_set_entry *));
    if (!grown.buckets)
        return false;
    for (uint32_t i = 0; i < set->bucket_count; i++) {
        for (struct byte_set_entry *entry = set->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            put_in_bucket(&grown, entry);
        }
    }
    free(set->buckets);
    *set = grown;
    return true;
}

bool byte_set_add(struct byte_set *set, struct byte_set_entry *entry, const char *bytes,
                  uint32_t size) {
    if (set->count >= set->bucket_count / 2 && !grow(set))
        return false;
    *entry = (struct byte_set_entry){.bytes = bytes, .size = size, .hash = hash_of(bytes, size)};
    put_in_bucket(set, entry);
    set->count++;
    return true;
}

void byte_set_remove(struct byte_set *set, struct byte_set_entry *entry) {
    struct byte_set_entry **link = bucket_of(set, entry->hash);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    set->latest = NULL;
    if (--set->count == 0) {
        free(set->buckets);
        *set = (struct byte_set){0};
    }
}

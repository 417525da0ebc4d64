/* The bytes that a case got through its first transport, which it must get again through the
 * others. */
#pragma once

#include "tests/conformance/run.h"

struct entry;

/* A transcript belongs to one case, and owns its entries. Start from zeroes. */
struct transcript {
    struct entry *first, *last;
    const struct entry *due; /* the next entry to be matched */
    bool replaying;
};

/* Keeps the bytes in the run's transcript or, when that is replaying, matches them with its next
 * entry. A case must do so in the same order on every run. */
bool transcript_note(struct run *run, const void *bytes, uint64_t size);
/* Starts matching from the first entry. */
void transcript_replay(struct transcript *transcript);
void transcript_free(struct transcript *transcript);

#include "tests/conformance/transcript.h"

#include <stdlib.h>
#include <string.h>

#include "tests/model/number.h"

struct entry {
    struct entry *next;
    uint64_t size;
    uint8_t bytes[];
};

bool transcript_note(struct run *run, const void *bytes, uint64_t size) {
    struct transcript *transcript = run->transcript;
    if (transcript->replaying) {
        const struct entry *due = transcript->due;
        if (!due || due->size != size)
            return fail(run, "the case takes another course than through the first transport");
        transcript->due = due->next;
        return same_bytes(run, bytes, due->bytes, size,
                          "other bits than through the first transport");
    }
    struct entry *entry = allocate(1, sizeof *entry + size);
    entry->size = size;
    memcpy(entry->bytes, bytes, size);
    *(transcript->last ? &transcript->last->next : &transcript->first) = entry;
    transcript->last = entry;
    return true;
}

void transcript_replay(struct transcript *transcript) {
    transcript->due = transcript->first;
    transcript->replaying = true;
}

void transcript_free(struct transcript *transcript) {
    for (struct entry *entry = transcript->first, *next; entry; entry = next) {
        next = entry->next;
        free(entry);
    }
}

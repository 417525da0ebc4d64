#include "daemon/core/meters.h"

#include <string.h>

#define PERIOD_MS 60000

static uint64_t upper_edge(unsigned bucket) {
    return bucket < 8 ? bucket + 1 : (uint64_t)(9 + bucket % 8) << (bucket / 8 - 1);
}

uint64_t tally_up_to(const struct tally *tally, uint64_t edge) {
    uint64_t count = 0;
    for (unsigned i = 0; i < TALLY_BUCKETS && upper_edge(i) <= edge; i++)
        count += tally->buckets[i];
    return count;
}

uint64_t tally_percentile(const struct tally *tally, unsigned percent) {
    uint64_t count = 0;
    for (unsigned i = 0; tally->count && i < TALLY_BUCKETS; i++) {
        count += tally->buckets[i];
        if (count * 100 >= tally->count * percent)
            return upper_edge(i);
    }
    return 0;
}

void meters_age(struct meters *meters, uint64_t now_ms) {
    uint64_t periods = (now_ms - meters->newer_ms) / PERIOD_MS;
    if (!periods)
        return;
    /* All that came after the newer totals came within a period of them. */
    memcpy(meters->older, periods == 1 ? meters->newer : meters->totals, sizeof meters->older);
    memcpy(meters->newer, meters->totals, sizeof meters->newer);
    meters->newer_ms += periods * PERIOD_MS;
    meters->older_ms = meters->newer_ms - PERIOD_MS;
}

void meters_recent(const struct meters *meters, enum meter meter, struct tally *recent) {
    const struct tally *older = &meters->older[meter];
    *recent = meters->totals[meter];
    recent->count -= older->count;
    recent->sum -= older->sum;
    for (unsigned i = 0; i < TALLY_BUCKETS; i++)
        recent->buckets[i] -= older->buckets[i];
}

#include "daemon/stats/counters.h"

#include <string.h>
#include <time.h>

#define PERIOD_MS 60000

static uint64_t upper_edge(unsigned bucket) {
    return bucket < 8 ? bucket + 1 : (uint64_t)(9 + bucket % 8) << (bucket / 8 - 1);
}

uint64_t histogram_up_to(const struct histogram *histogram, uint64_t edge) {
    uint64_t count = 0;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS && upper_edge(i) <= edge; i++)
        count += histogram->buckets[i];
    return count;
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent) {
    uint64_t count = 0;
    for (unsigned i = 0; histogram->count && i < HISTOGRAM_BUCKETS; i++) {
        count += histogram->buckets[i];
        if (count * 100 >= histogram->count * percent)
            return upper_edge(i);
    }
    return 0;
}

void counters_start(struct counters *counters, uint64_t now_ms) {
    counters->started_ms = counters->older_ms = counters->newer_ms = now_ms;
    counters->start_time = (uint64_t)time(NULL);
}

void counters_age(struct counters *counters, uint64_t now_ms) {
    uint64_t periods = (now_ms - counters->newer_ms) / PERIOD_MS;
    if (!periods)
        return;
    /* Every value since the newer totals was added within one period of them. */
    memcpy(counters->older, periods == 1 ? counters->newer : counters->totals,
           sizeof counters->older);
    memcpy(counters->newer, counters->totals, sizeof counters->newer);
    counters->newer_ms += periods * PERIOD_MS;
    counters->older_ms = counters->newer_ms - PERIOD_MS;
}

void counters_recent(const struct counters *counters, enum measure measure,
                     struct histogram *recent) {
    const struct histogram *older = &counters->older[measure];
    *recent = counters->totals[measure];
    recent->count -= older->count;
    recent->sum -= older->sum;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        recent->buckets[i] -= older->buckets[i];
}

#include "daemon/device/estimator.h"

#include <sys/param.h>

/* A general kernel is taken to be this many times slower than others, until it is measured. */
#define GENERAL_SLOWNESS 4
/* Other programs can hold up a submission. So one measurement counts for only half against the
 * earlier ones, and as no further than this factor from the prediction. */
#define MOST_SURPRISE 8.0

static bool is_general(const struct gpu_command *command) {
    return command->kind == GPU_DISPATCH && command->constants;
}

static uint32_t key_of(const struct pacing *pacing, const struct gpu_command *command) {
    uint32_t kernel = command->kind == GPU_DISPATCH ? command->kernel_hash : command->kind;
    bool crosses_bus = command->host_bytes * pacing->host_cost > command->bytes;
    return kernel << 3 | (uint32_t)is_general(command) << 2 | (uint32_t)crosses_bus << 1 | 1;
}

static uint32_t set_of(uint32_t key) {
    return key / 2 % ESTIMATOR_SETS;
}

/* way_of() returns ESTIMATOR_WAYS if the key has no rate. */
static uint32_t way_of(const struct estimator *estimator, uint32_t key) {
    uint32_t way = 0;
    while (way < ESTIMATOR_WAYS && estimator->rates[set_of(key)][way].key != key)
        way++;
    return way;
}

static float first_guess(const struct pacing *pacing, const struct gpu_command *command) {
    return pacing->guessed_ns_per_cost * (is_general(command) ? GENERAL_SLOWNESS : 1.0F);
}

double estimator_predict(const struct estimator *estimator, const struct pacing *pacing,
                         const struct gpu_command *command) {
    uint32_t key = key_of(pacing, command), way = way_of(estimator, key);
    return (double)command_cost(pacing, command) *
           (way < ESTIMATOR_WAYS ? estimator->rates[set_of(key)][way].ns_per_cost
                                 : first_guess(pacing, command));
}

/* find_or_add() returns NULL if it has no room, because the submission has used the whole set. */
static struct rate *find_or_add(struct estimator *estimator, uint32_t key, float guess) {
    struct rate *set = estimator->rates[set_of(key)];
    uint32_t way = way_of(estimator, key);
    if (way < ESTIMATOR_WAYS)
        return &set[way];
    for (way = 0; way < ESTIMATOR_WAYS && set[way].key;)
        way++;
    struct rate *rate = &set[way < ESTIMATOR_WAYS ? way : estimator->evictions++ % ESTIMATOR_WAYS];
    if (rate->pending_ns > 0)
        return NULL;
    *rate = (struct rate){.key = key, .ns_per_cost = guess};
    return rate;
}

void estimator_note(struct estimator *estimator, const struct pacing *pacing,
                    const struct gpu_command *command, double fraction) {
    struct rate *rate =
        find_or_add(estimator, key_of(pacing, command), first_guess(pacing, command));
    if (!rate)
        return;
    float ns = (float)((double)command_cost(pacing, command) * fraction) * rate->ns_per_cost;
    if (ns > 0 && rate->pending_ns == 0)
        estimator->pending[estimator->pending_count++] = rate;
    rate->pending_ns += ns;
}

/* Only the total time is known, so each rate takes the blame by its share of the prediction. */
void estimator_correct(struct estimator *estimator, const struct pacing *pacing, double ns) {
    double predicted = 0;
    for (uint32_t i = 0; i < estimator->pending_count; i++)
        predicted += estimator->pending[i]->pending_ns;
    while (estimator->pending_count) {
        struct rate *rate = estimator->pending[--estimator->pending_count];
        double surprise = MIN(MAX(ns / predicted, 1 / MOST_SURPRISE), MOST_SURPRISE);
        double weight = rate->pending_ns / predicted * (rate->is_measured ? 0.5 : 1);
        float corrected = rate->ns_per_cost * (float)(1 + weight * (surprise - 1));
        *rate = (struct rate){rate->key, true, MAX(corrected, pacing->least_ns_per_cost), 0};
    }
}

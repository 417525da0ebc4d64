#include "client/load/config.h"

#include <sched.h>
#include <sys/param.h>

const char *const transport_names[] = {"lane", "nng", NULL};
const char *const op_names[] = {"scan", "sum", "softmax", "sort-offset", "sort", NULL};
const char *const memory_names[] = {"ordinary", "shared", "resident", NULL};
const char *const scenario_names[] = {"steady", "noisy", "kill", "connect", NULL};

uint64_t mix_largest_input(const struct mix *mix) {
    uint64_t largest = 0;
    for (size_t i = 0; i < mix->size_count; i++) {
        for (size_t j = 0; j < mix->op_count; j++)
            largest = MAX(largest, op_size(mix->ops[j], mix->sizes[i].high));
    }
    return largest;
}

uint64_t mix_largest_output(const struct mix *mix) {
    uint64_t input = mix_largest_input(mix), largest = 0;
    for (size_t i = 0; i < mix->op_count; i++)
        largest = MAX(largest, op_results(mix->ops[i], input));
    return largest;
}

unsigned config_neighbours(const struct config *config) {
    return config->scenario == SCENARIO_KILL ? VICTIMS : config->scenario == SCENARIO_NOISY;
}

struct config config_for_neighbour(const struct config *config) {
    struct config own = *config;
    own.rate = 0;
    own.depth = MIN(config->depth, VICTIM_DEPTH);
    if (config->scenario == SCENARIO_NOISY) {
        const struct noise noise = config->noise;
        own.mix = (struct mix){
            .ops = {noise.op}, .sizes = {{noise.size, noise.size}}, .op_count = 1, .size_count = 1};
        own.memory = noise.memory;
        own.depth = NOISE_DEPTH;
        own.one_output = noise.memory != MEMORY_ORDINARY;
        own.check_all = false;
    }
    return own;
}

static double array_bytes(const struct mix *mix, unsigned outputs) {
    return ((double)mix_largest_input(mix) * (double)mix->op_count +
            (double)mix_largest_output(mix) * outputs) *
           ELEMENT_BYTES;
}

static double process_bytes(const struct config *config) {
    if (config->memory == MEMORY_RESIDENT)
        return 0;
    return array_bytes(&config->mix, config->one_output ? 1 : config->depth);
}

double config_host_bytes(const struct config *config) {
    const struct config neighbour = config_for_neighbour(config);
    double workers = process_bytes(config) * config->clients +
                     process_bytes(&neighbour) * config_neighbours(config);
    /* Timing the CPU takes one set of arrays, wherever the clients keep theirs. */
    return MAX(workers, array_bytes(&config->mix, 1));
}

unsigned usable_cores(void) {
    cpu_set_t cores;
    /* The call fails only where the machine has more cores than the set holds. */
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

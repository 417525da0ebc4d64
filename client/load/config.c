#include "client/load/config.h"

#include <sched.h>
#include <sys/param.h>

const char *const transport_names[] = {"lane", "nng", NULL};
const char *const op_names[] = {"scan", "sum", "softmax", "sort-offset", NULL};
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
        own.mix = (struct mix){.ops = {OP_SCAN},
                               .sizes = {{config->noise_size, config->noise_size}},
                               .op_count = 1,
                               .size_count = 1};
        own.memory = MEMORY_RESIDENT;
        own.depth = NOISE_DEPTH;
        own.one_output = true;
        own.check_all = false;
    }
    return own;
}

double config_host_bytes(const struct config *config) {
    double input = (double)mix_largest_input(&config->mix);
    double output = (double)mix_largest_output(&config->mix);
    double inputs = input * (double)config->mix.op_count;
    /* Timing the CPU takes one set of arrays, wherever the clients keep theirs. */
    if (config->memory == MEMORY_RESIDENT)
        return (inputs + output) * ELEMENT_BYTES;
    unsigned processes = config->clients + (config->scenario == SCENARIO_KILL ? VICTIMS : 0);
    return (inputs + output * config->depth) * ELEMENT_BYTES * processes;
}

unsigned usable_cores(void) {
    cpu_set_t cores;
    /* The call fails only where the machine has more cores than the set holds. */
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

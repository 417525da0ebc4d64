#include "plan.h"

#include <sched.h>
#include <sys/param.h>

const char *const door_names[] = {"lane", "nng", NULL};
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

unsigned plan_neighbours(const struct plan *plan) {
    return plan->scenario == SCENARIO_KILL ? VICTIMS : plan->scenario == SCENARIO_NOISY;
}

struct plan plan_for_neighbour(const struct plan *plan) {
    struct plan own = *plan;
    own.rate = 0;
    own.depth = MIN(plan->depth, VICTIM_DEPTH);
    if (plan->scenario == SCENARIO_NOISY) {
        own.mix = (struct mix){.ops = {OP_SCAN},
                               .sizes = {{plan->noise_size, plan->noise_size}},
                               .op_count = 1,
                               .size_count = 1};
        own.memory = MEMORY_RESIDENT;
        own.depth = NOISE_DEPTH;
        own.one_output = true;
        own.check_all = false;
    }
    return own;
}

double plan_host_bytes(const struct plan *plan) {
    double input = (double)mix_largest_input(&plan->mix);
    double output = (double)mix_largest_output(&plan->mix);
    double inputs = input * (double)plan->mix.op_count;
    /* Timing the CPU takes one set of arrays, wherever the clients keep theirs. */
    if (plan->memory == MEMORY_RESIDENT)
        return (inputs + output) * ELEMENT_BYTES;
    unsigned processes = plan->clients + (plan->scenario == SCENARIO_KILL ? VICTIMS : 0);
    return (inputs + output * plan->depth) * ELEMENT_BYTES * processes;
}

unsigned usable_cores(void) {
    cpu_set_t cores;
    /* The call fails only where the machine has more cores than the set holds. */
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

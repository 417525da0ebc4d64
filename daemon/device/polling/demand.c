#include "daemon/device/polling/demand.h"

#include <sys/param.h>

/* A polled pipeline is built after this many jobs, so that new shapes cause no needless builds. */
#define RECURRING_ASKS 32
#define MOST_FOR_ONE_KERNEL 16

static void forget(struct demand *demand, uint32_t index) {
    if (demand->submitted[index])
        kernel_entry_release(demand->submitted[index]);
    if (demand->kernels[index].polled)
        kernel_entry_release(demand->kernels[index].polled);
    demand->submitted[index] = NULL;
    demand->kernels[index] = (struct polled_kernel){0};
}

static bool is_recent(const struct demand *demand, const struct polled_kernel *kernel,
                      uint64_t now) {
    return kernel->polled && now - kernel->asked_at < demand->memory_ns;
}

/* add() returns the index of the new kernel, or DEMAND_KERNELS if it cannot have one. */
static uint32_t add(struct demand *demand, const struct kernel *kernel, uint64_t now) {
    uint32_t index = demand->count < DEMAND_KERNELS ? demand->count++ : 0;
    while (index < DEMAND_KERNELS &&
           (demand->kernels[index].launches || demand->kernels[index].busy ||
            is_recent(demand, &demand->kernels[index], now)))
        index++;
    if (index == DEMAND_KERNELS)
        return index;
    forget(demand, index);
    struct kernel polled = *kernel;
    polled.shader = kernel->shader->polled;
    demand->submitted[index] = pipelines_acquire(demand->pipelines, kernel);
    demand->kernels[index].polled = pipelines_acquire(demand->pipelines, &polled);
    if (demand->submitted[index] && demand->kernels[index].polled)
        return index;
    forget(demand, index);
    return DEMAND_KERNELS;
}

struct polled_kernel *demand_ask(struct demand *demand, const struct kernel *kernel,
                                 const struct kernel_entry *entry, uint64_t now) {
    uint32_t index = 0;
    while (index < demand->count && demand->submitted[index] != entry)
        index++;
    if (index == demand->count && (index = add(demand, kernel, now)) == DEMAND_KERNELS)
        return NULL;
    struct polled_kernel *asked = &demand->kernels[demand->latest = index];
    asked->asked_at = now;
    asked->asks++;
    asked->peak = MAX(asked->peak, asked->busy + 1);
    return asked;
}

bool demand_insist(struct polled_kernel *kernel) {
    kernel->asks = RECURRING_ASKS;
    return kernel_entry_specialise(kernel->polled);
}

/* A kernel whose workgroups were all busy when a job came gets twice as many. */
static uint32_t wanted_by(const struct demand *demand, struct polled_kernel *kernel, uint64_t now) {
    if (!is_recent(demand, kernel, now) || kernel->asks < RECURRING_ASKS ||
        (demand->is_serial && kernel != &demand->kernels[demand->latest]) ||
        !kernel_entry_specialise(kernel->polled))
        return 0;
    uint32_t wanted = kernel->peak > kernel->granted ? 2 * kernel->granted : kernel->peak;
    return MIN(MAX(wanted, 1), MOST_FOR_ONE_KERNEL);
}

bool demand_share(struct demand *demand, uint64_t now, uint32_t workgroups[DEMAND_KERNELS]) {
    uint32_t wanted[DEMAND_KERNELS], left = demand->capacity;
    for (uint32_t i = 0; i < DEMAND_KERNELS; i++) {
        wanted[i] = wanted_by(demand, &demand->kernels[i], now);
        workgroups[i] = 0;
    }
    bool grows = false;
    for (uint32_t round = 0; round < MOST_FOR_ONE_KERNEL; round++) {
        for (uint32_t i = 0; i < demand->count && left; i++) {
            if (wanted[i] > round) {
                left--;
                grows |= ++workgroups[i] > demand->kernels[i].granted;
            }
        }
    }
    return grows;
}

void demand_grant(struct demand *demand, const uint32_t *workgroups) {
    for (uint32_t i = 0; i < demand->count; i++) {
        struct polled_kernel *kernel = &demand->kernels[i];
        kernel->granted = workgroups[i];
        kernel->peak = kernel->busy;
    }
}

void demand_clear(struct demand *demand) {
    while (demand->count)
        forget(demand, --demand->count);
}

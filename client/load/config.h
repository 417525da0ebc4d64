/* The settings of one run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum transport { TRANSPORT_LANE, TRANSPORT_NNG };
enum op { OP_SCAN, OP_SUM, OP_SOFTMAX, OP_SORT_OFFSET, OP_SORT, OP_COUNT };
enum memory { MEMORY_ORDINARY, MEMORY_SHARED, MEMORY_RESIDENT };
enum scenario { SCENARIO_STEADY, SCENARIO_NOISY, SCENARIO_KILL, SCENARIO_CONNECT };

/* Each list of names is in its enumeration's order, and ends with NULL. */
extern const char *const transport_names[], *const op_names[];
extern const char *const memory_names[], *const scenario_names[];

#define MAX_LIST 64      /* the most values that one flag takes */
#define ELEMENT_BYTES 4  /* every operation takes u32 or f32 */
#define DIGITS 16        /* sort-offset's counts have this many columns */
#define NOISE_DEPTH 4    /* the noisy neighbour's jobs in flight */
#define VICTIMS 2        /* the scenario "kill" keeps this many victims alive */
#define VICTIM_DEPTH 32U /* a victim has the clients' depth, up to this */

/* A range of job sizes, in elements. It includes both ends. */
struct size_range {
    uint64_t low, high;
};

/* The operations and sizes from which each job is drawn. */
struct mix {
    enum op ops[MAX_LIST];
    struct size_range sizes[MAX_LIST];
    size_t op_count, size_count;
};

/* The jobs with which the noisy neighbour floods the daemon. */
struct noise {
    enum op op;
    enum memory memory;
    uint64_t size;
};

struct config {
    const char *address; /* NULL for the library's default */
    enum transport transport;
    enum memory memory;
    enum scenario scenario;
    struct mix mix;
    unsigned clients, depth;
    double rate; /* jobs a second from all clients together, or 0 for a closed loop */
    double seconds, warm_up, timeout;
    uint64_t seed;
    struct noise noise;
    bool check_all;
    bool one_output; /* a client's jobs all write one buffer, so only their samples are checked */
};

/* op_size() rounds a size up to one that the operation takes: whole rows, for sort-offset. */
static inline uint64_t op_size(enum op op, uint64_t size) {
    return op == OP_SORT_OFFSET ? (size + DIGITS - 1) / DIGITS * DIGITS : size;
}

static inline uint64_t op_results(enum op op, uint64_t size) {
    return op == OP_SUM ? 1 : size;
}

/* These return the most elements that one job of the mix reads, and the most that it writes. */
uint64_t mix_largest_input(const struct mix *mix);
uint64_t mix_largest_output(const struct mix *mix);

/* Neighbours are the processes that run beside the clients. These return their number, and the
 * settings that each of them follows. */
unsigned config_neighbours(const struct config *config);
struct config config_for_neighbour(const struct config *config);

/* config_host_bytes() estimates how much of the host's memory the run's arrays take. */
double config_host_bytes(const struct config *config);

/* usable_cores() counts the cores that this process may run on. */
unsigned usable_cores(void);

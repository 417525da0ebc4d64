/* What one run does. */
#ifndef LOAD_PLAN_H
#define LOAD_PLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum door { DOOR_LANE, DOOR_NNG };
enum op { OP_SCAN, OP_SUM, OP_SOFTMAX, OP_SORT_OFFSET, OP_COUNT };
enum memory { MEMORY_ORDINARY, MEMORY_SHARED, MEMORY_RESIDENT };
enum scenario { SCENARIO_STEADY, SCENARIO_NOISY, SCENARIO_KILL, SCENARIO_CONNECT };

/* Each is in its enumeration's order, and ends with NULL. */
extern const char *const door_names[], *const op_names[], *const memory_names[],
                                                              *const scenario_names[];

#define MAX_LIST 64      /* values of one flag */
#define ELEMENT_BYTES 4  /* every operation takes u32 or f32 */
#define DIGITS 16        /* sort-offset's counts have this many columns */
#define NOISE_DEPTH 4    /* the noisy neighbour's jobs in flight */
#define VICTIMS 2        /* alive at once in the scenario "kill" */
#define VICTIM_DEPTH 32U /* a victim has the others' depth, up to this */

/* In elements; both ends are included. */
struct size_range {
    uint64_t low, high;
};

/* What each job is drawn from. */
struct mix {
    enum op ops[MAX_LIST];
    struct size_range sizes[MAX_LIST];
    size_t op_count, size_count;
};

struct plan {
    const char *address; /* NULL for the library's default */
    enum door door;
    enum memory memory;
    enum scenario scenario;
    struct mix mix;
    unsigned clients, depth;
    double rate; /* of all clients together; 0 in a closed loop */
    double seconds, warm_up, timeout;
    uint64_t seed, noise_size;
    bool check_all;
    bool one_output; /* a client's jobs all write one buffer, so only their samples are checked */
};

/* sort-offset takes whole rows. */
static inline uint64_t op_size(enum op op, uint64_t size) {
    return op == OP_SORT_OFFSET ? (size + DIGITS - 1) / DIGITS * DIGITS : size;
}

static inline uint64_t op_results(enum op op, uint64_t size) {
    return op == OP_SUM ? 1 : size;
}

/* The most elements that a job of the mix reads, and writes. */
uint64_t mix_largest_input(const struct mix *mix);
uint64_t mix_largest_output(const struct mix *mix);

/* The processes that run beside the clients, and the plan that each of them follows. */
unsigned plan_neighbours(const struct plan *plan);
struct plan plan_for_neighbour(const struct plan *plan);

/* About how much of the host's memory the run's arrays take. */
double plan_host_bytes(const struct plan *plan);

/* The cores that this process may run on. */
unsigned usable_cores(void);

#endif

#include "cpu.h"

#include <math.h>
#include <stdlib.h>

#include "cpu_kernels.h"
#include "process.h"
#include "timing.h"
#include "workload.h"

/* Long enough for a steady mean, and short beside a run. */
#define LONGEST_SECONDS 0.2
/* Between looks at the clock, so that those cost nothing beside even the smallest jobs. */
#define ELEMENTS_PER_LOOK (1 << 16)
/* The work is finite, so the only limit on it is the user's patience. */
#define TIMEOUT_SECONDS 86400

struct bench {
    struct workload workload;
    union element *inputs[OP_COUNT], *output;
};

static void compute(const struct bench *bench, struct work work) {
    const union element *in = bench->inputs[work.op] + work.window.start;
    union element *out = bench->output;
    if (work.op == OP_SCAN)
        cpu_scan(&in->u, &out->u, work.window.size);
    else if (work.op == OP_SUM)
        out->f = cpu_sum(&in->f, work.window.size);
    else if (work.op == OP_SOFTMAX)
        cpu_softmax(&in->f, &out->f, work.window.size);
    else
        cpu_sort_offset(&in->u, &out->u, work.window.size);
}

/* The CPU is held to the daemon's accuracy. This also warms it. */
static bool prepare(struct bench *bench, const struct tape *tape, struct error *error) {
    bench->inputs[tape->op] = array_allocate(tape->length, error);
    if (!bench->inputs[tape->op])
        return false;
    tape_copy(tape, 0, tape->length, bench->inputs[tape->op]);
    struct work work = workload_make(&bench->workload, tape->op, tape->length - TAPE_HEAD);
    compute(bench, work);
    return tape_agrees(tape, work.window, 0, work_results(work), bench->output) ||
           FAIL(error, VKM_FAILED, "the CPU's own %s is wrong", op_names[tape->op]);
}

/* The mean job's time, whichever sizes of the range happen to be drawn. */
static double time_range(struct bench *bench, enum op op, struct size_range range, double seconds) {
    int64_t start = time_now(), now;
    uint64_t elements = 0;
    do {
        for (uint64_t look = elements + ELEMENTS_PER_LOOK; elements < look;) {
            struct work work = workload_draw_from(&bench->workload, op, range);
            compute(bench, work);
            elements += work.window.size;
        }
        now = time_now();
    } while (now - start < time_of_seconds(seconds));
    double mean_size = (double)(op_size(op, range.low) + op_size(op, range.high)) / 2;
    return time_in_seconds(now - start) / (double)elements * mean_size;
}

/* Each part is timed alone. So few large jobs fit in the time that a random draw would give them
 * far from their share. */
static double time_mix(struct bench *bench, const struct mix *mix, double seconds) {
    double parts = (double)(mix->op_count * mix->size_count), total = 0;
    for (size_t i = 0; i < mix->op_count; i++) {
        for (size_t j = 0; j < mix->size_count; j++)
            total += time_range(bench, mix->ops[i], mix->sizes[j], seconds / parts);
    }
    return total / parts;
}

static bool measure(const void *argument, void *seconds_per_job, struct error *error) {
    const struct plan *plan = argument;
    struct bench bench = {.output = array_allocate(mix_largest_output(&plan->mix), error)};
    bool ready = bench.output && workload_init(&bench.workload, &plan->mix, plan->seed, 0, error);
    for (int op = 0; ready && op < OP_COUNT; op++) {
        const struct tape *tape = &bench.workload.tapes[op];
        ready = !tape->length || prepare(&bench, tape, error);
    }
    if (ready)
        *(double *)seconds_per_job =
            time_mix(&bench, &plan->mix, fmin(plan->seconds, LONGEST_SECONDS));
    for (int op = 0; op < OP_COUNT; op++)
        free(bench.inputs[op]);
    free(bench.output);
    workload_free(&bench.workload);
    return ready;
}

bool cpu_measure(const struct plan *plan, double *seconds_per_job, struct error *error) {
    return process_errand(measure, plan, seconds_per_job, sizeof *seconds_per_job, TIMEOUT_SECONDS,
                          error);
}

#include "client/load/cpu.h"

#include <math.h>
#include <stdlib.h>

#include "client/load/cpu_kernels.h"
#include "client/load/process.h"
#include "client/load/timing.h"
#include "client/load/workload.h"

/* The CPU is timed for at most this long, which is enough for a steady mean. */
#define LONGEST_SECONDS 0.2
/* The clock is read once for this many elements, so that it adds nothing to the smallest jobs. */
#define ELEMENTS_PER_READING (1 << 16)
/* The work is finite, so it needs no real timeout. */
#define TIMEOUT_SECONDS 86400

struct bench {
    struct workload workload;
    union element *inputs[OP_COUNT], *output;
    union element *scratch; /* only a sort has one */
};

static void compute(const struct bench *bench, struct job_spec spec) {
    const union element *in = bench->inputs[spec.op] + spec.window.start;
    union element *out = bench->output;
    if (spec.op == OP_SCAN)
        cpu_scan(&in->u, &out->u, spec.window.size);
    else if (spec.op == OP_SUM)
        out->f = cpu_sum(&in->f, spec.window.size);
    else if (spec.op == OP_SOFTMAX)
        cpu_softmax(&in->f, &out->f, spec.window.size);
    else if (spec.op == OP_SORT)
        cpu_sort(&in->u, &out->u, &bench->scratch->u, spec.window.size);
    else
        cpu_sort_offset(&in->u, &out->u, spec.window.size);
}

/* Makes an operation's input, and checks that the CPU is as accurate as the daemon must be. This
 * also warms the caches. */
static bool prepare(struct bench *bench, const struct dataset *dataset, struct error *error) {
    bench->inputs[dataset->op] = array_allocate(dataset->length, error);
    if (!bench->inputs[dataset->op])
        return false;
    if (dataset->op == OP_SORT) {
        bench->scratch = array_allocate(dataset->length, error);
        if (!bench->scratch)
            return false;
    }
    dataset_copy(dataset, 0, dataset->length, bench->inputs[dataset->op]);
    struct job_spec spec =
        workload_make(&bench->workload, dataset->op, dataset->length - DATASET_HEAD);
    compute(bench, spec);
    return dataset_agrees(dataset, spec.window, 0, job_results(spec), bench->output) ||
           FAIL(error, VKM_FAILED, "the CPU's own %s is wrong", op_names[dataset->op]);
}

/* Returns the time of a job of the range's mean size, whichever sizes happen to be drawn. */
static double time_range(struct bench *bench, enum op op, struct size_range range, double seconds) {
    int64_t start = now_ns(), now;
    uint64_t elements = 0;
    do {
        for (uint64_t next_reading = elements + ELEMENTS_PER_READING; elements < next_reading;) {
            struct job_spec spec = workload_draw_from(&bench->workload, op, range);
            compute(bench, spec);
            elements += spec.window.size;
        }
        now = now_ns();
    } while (now - start < time_of_seconds(seconds));
    double mean_size = (double)(op_size(op, range.low) + op_size(op, range.high)) / 2;
    return time_in_seconds(now - start) / (double)elements * mean_size;
}

/* Each operation and range is timed alone. So few large jobs fit in the time that a random draw
 * would give them far from their share. */
static double time_mix(struct bench *bench, const struct mix *mix, double seconds) {
    double parts = (double)(mix->op_count * mix->size_count), total = 0;
    for (size_t i = 0; i < mix->op_count; i++) {
        for (size_t j = 0; j < mix->size_count; j++)
            total += time_range(bench, mix->ops[i], mix->sizes[j], seconds / parts);
    }
    return total / parts;
}

static bool measure(const void *argument, void *seconds_per_job, struct error *error) {
    const struct config *config = argument;
    struct bench bench = {.output = array_allocate(mix_largest_output(&config->mix), error)};
    bool ready =
        bench.output && workload_init(&bench.workload, &config->mix, config->seed, 0, error);
    for (int op = 0; ready && op < OP_COUNT; op++) {
        const struct dataset *dataset = &bench.workload.datasets[op];
        ready = !dataset->length || prepare(&bench, dataset, error);
    }
    if (ready)
        *(double *)seconds_per_job =
            time_mix(&bench, &config->mix, fmin(config->seconds, LONGEST_SECONDS));
    for (int op = 0; op < OP_COUNT; op++)
        free(bench.inputs[op]);
    free(bench.output);
    free(bench.scratch);
    workload_free(&bench.workload);
    return ready;
}

bool cpu_measure(const struct config *config, double *seconds_per_job, struct error *error) {
    return process_call(measure, config, seconds_per_job, sizeof *seconds_per_job, TIMEOUT_SECONDS,
                        error);
}

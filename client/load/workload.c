#include "client/load/workload.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool workload_init(struct workload *workload, const struct mix *mix, uint64_t seed, uint64_t stream,
                   struct error *error) {
    *workload = (struct workload){.mix = mix, .random = {seed}};
    workload->random.state = random_bits(&workload->random) + stream;
    workload->random.state = random_bits(&workload->random);
    for (size_t i = 0; i < mix->op_count; i++) {
        struct dataset *dataset = &workload->datasets[mix->ops[i]];
        if (!dataset->length &&
            !dataset_init(dataset, mix->ops[i], mix_largest_input(mix), &workload->random, error))
            return false;
    }
    return true;
}

void workload_free(struct workload *workload) {
    for (int op = 0; op < OP_COUNT; op++)
        dataset_free(&workload->datasets[op]);
}

void workload_shift(struct workload *workload, struct job_spec *spec) {
    workload->start_index = (workload->start_index + 1) % DATASET_STARTS;
    spec->window.start = (uint64_t)workload->start_index * DATASET_STEP;
}

struct job_spec workload_make(struct workload *workload, enum op op, uint64_t size) {
    struct job_spec spec = {op, {.size = op_size(op, size)}};
    workload_shift(workload, &spec);
    return spec;
}

/* Most runs have one operation and one size, and need not pay for a division. */
static uint64_t choose(struct workload *workload, uint64_t count) {
    return count > 1 ? random_below(&workload->random, count) : 0;
}

struct job_spec workload_draw_from(struct workload *workload, enum op op, struct size_range range) {
    return workload_make(workload, op, range.low + choose(workload, range.high - range.low + 1));
}

struct job_spec workload_draw(struct workload *workload) {
    const struct mix *mix = workload->mix;
    enum op op = mix->ops[choose(workload, mix->op_count)];
    return workload_draw_from(workload, op, mix->sizes[choose(workload, mix->size_count)]);
}

union element *array_allocate(uint64_t count, struct error *error) {
    void *array;
    uint64_t bytes = count * ELEMENT_BYTES;
    if (posix_memalign(&array, (size_t)getpagesize(), bytes) == 0)
        return memset(array, 0, bytes);
    return FAIL_NULL(error, VKM_NO_MEMORY, "no memory for an array of %" PRIu64 " bytes", bytes);
}

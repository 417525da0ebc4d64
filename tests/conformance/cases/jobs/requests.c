/* Steps and requests take effect in order, and no job sees the bytes that another left behind. */
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/cases/cases.h"
#include "tests/conformance/fixtures/sequence.h"

enum { SLOTS = 3, STEPS = 8, POOL_BUFFERS = 4 };

static struct op choose_step(const struct op *base, struct random *random) {
    static const struct op steps[] = {
        {.kind = SCAN},
        {.kind = SCAN, .reverse = true},
        {.kind = REDUCE},
        {.kind = COPY},
        {.kind = SORT_OFFSET},
        {.kind = SORT},
        /* These keep floats in range however often they are applied. */
        {.kind = SCAN, .fold = MAX},
        {.kind = REDUCE, .fold = MEAN},
        {.kind = SOFTMAX, .log = true},
    };
    enum { INTEGER_STEPS = 6 };
    struct op op =
        steps[is_float(base->dtype) ? random_between(random, INTEGER_STEPS, COUNT(steps) - 1)
                                    : random_below(random, INTEGER_STEPS)];
    op.dtype = base->dtype;
    op.shape = base->shape;
    op.has_axis = op.kind != COPY && op.kind != SORT_OFFSET;
    op.axis = (int)random_below(random, 2);
    return op;
}

/* Adds steps that read and write a few slots of one buffer at random, so that each kind of hazard
 * (read after write, write after read, write after write) comes up. */
static void add_steps(struct sequence *sequence, const struct spec *base) {
    struct random random = {base->seed};
    uint64_t slot = shape_count(&base->op.shape);
    for (int i = 0; i < STEPS; i++) {
        struct op op = choose_step(&base->op, &random);
        uint64_t from = random_below(&random, SLOTS);
        uint64_t to = (from + random_between(&random, op.kind == REDUCE, SLOTS - 1)) % SLOTS;
        sequence_add(sequence, &op, from * slot, to * slot);
    }
}

/* Sends the steps in requests of `group` and reads the buffer, all without waiting for any. */
static bool run_in_groups(struct run *run, struct sequence *sequence, size_t group,
                          const char *complaint) {
    vkm_job *jobs[STEPS] = {0};
    struct array *array = &sequence->array;
    bool passed = sequence_rewind(run, sequence);
    for (size_t i = 0; passed && i < STEPS; i += group)
        passed = succeeds(run, vkm_submit(run->client, &sequence->steps[i], group, NULL, &jobs[i]));
    passed = passed &&
             succeeds(run, vkm_buffer_read(array->tensor.buffer, 0, array->bytes, array->size)) &&
             same_bytes(run, array->bytes, sequence->end, array->size, complaint);
    for (size_t i = 0; i < STEPS; i += group) {
        passed = passed && succeeds(run, vkm_wait(jobs[i], -1));
        vkm_job_free(jobs[i]);
    }
    return passed && sequence_check_end(run, sequence, complaint);
}

static bool check_sequence(struct run *run, const struct spec *spec) {
    struct sequence *sequence = allocate(1, sizeof *sequence);
    bool passed = sequence_create(run, sequence, spec, SLOTS * shape_count(&spec->op.shape));
    add_steps(sequence, spec);
    passed = passed && sequence_run_one_by_one(run, sequence) &&
             run_in_groups(run, sequence, STEPS, "the steps differ in one request") &&
             run_in_groups(run, sequence, 2, "the steps differ in pipelined pairs") &&
             run_in_groups(run, sequence, 1, "the steps differ in pipelined requests");
    sequence_free(sequence);
    free(sequence);
    return passed;
}

/* Another client fills buffers, staging and scratch memory with poison, and leaves. */
static bool poison_pools(struct run *run, uint64_t elements) {
    vkm_client *other;
    if (!succeeds(run, vkm_connect(run->transport->address, &other)))
        return false;
    void *poison = memset(allocate(elements, 4), POISON, elements * 4);
    vkm_tensor host = vkm_vector(VKM_U32, poison, elements), repeated = host;
    repeated.flags = VKM_TENSOR_STRIDED;
    bool passed = true;
    for (int i = 0; passed && i < POOL_BUFFERS; i++) {
        vkm_tensor resident = vkm_vector(VKM_U32, NULL, elements);
        passed =
            succeeds(run, vkm_buffer_alloc(other, elements * 4, &resident.buffer)) &&
            succeeds(run, vkm_scan(other, &repeated, &resident, VKM_ARGS(vkm_text("op", "max")))) &&
            succeeds(run, vkm_copy(other, &resident, &host, NULL));
        if (i % 2) /* the rest go with the connection */
            vkm_buffer_free(resident.buffer);
    }
    vkm_close(other);
    free(poison);
    return passed;
}

/* New buffers are zero, both to a read and to a kernel. */
static bool check_new_buffers(struct run *run, uint64_t elements) {
    void *zeros = allocate(elements, 4), *bytes = allocate(elements, 4);
    vkm_buffer *buffers[2 * POOL_BUFFERS] = {0};
    bool passed = true;
    for (size_t i = 0; passed && i < COUNT(buffers); i++) {
        vkm_tensor x = vkm_vector(VKM_U32, NULL, elements), out = x;
        out.data = memset(bytes, NAN_BYTE, elements * 4);
        passed = succeeds(run, vkm_buffer_alloc(run->client, elements * 4, &buffers[i]));
        x.buffer = buffers[i];
        passed = passed &&
                 succeeds(run, i % 2 ? vkm_buffer_read(x.buffer, 0, bytes, elements * 4)
                                     : vkm_copy(run->client, &x, &out, NULL)) &&
                 same_bytes(run, bytes, zeros, elements * 4, "a new buffer holds old bytes");
    }
    for (size_t i = 0; i < COUNT(buffers); i++)
        vkm_buffer_free(buffers[i]);
    free(zeros);
    free(bytes);
    return passed;
}

static bool check_leftovers(struct run *run, const struct spec *spec) {
    uint64_t elements = spec->op.shape.dims[0];
    return poison_pools(run, elements) && check_new_buffers(run, elements) &&
           poison_pools(run, elements) && check_spec(run, spec);
}

bool check_after_poison(struct run *run, const struct spec *spec) {
    /* The three sizes are those of the counts of digits, of the keys, and of all
     * scratch together. */
    uint64_t count = shape_count(&spec->op.shape);
    return poison_pools(run, count / 16 + 1) && poison_pools(run, count) &&
           poison_pools(run, 8 * count) && check_spec(run, spec);
}

void add_request_cases(struct suite *suite) {
    suite_begin(suite, "chains");
    for (int i = 0; i < (suite->full ? 24 : 4); i++) {
        struct spec spec = {.op.dtype = i % 2 ? VKM_F32 : VKM_U32, .in_place = true};
        /* The first four cases have each type and each shape in both kinds of buffer. */
        spec.x.memory = (i + i / 2 + i / 4) % 2 ? RESIDENT : SHARED;
        spec.op.shape = i % 4 < 2 ? SHAPE(5, 33001) : SHAPE(300, 20);
        suite_add(suite, check_sequence, spec);
    }

    /* These outputs hold bytes that no input element accounts for: an empty axis's identities, and
     * padding lanes. The sizes run from a corner of a slab to more than a message. */
    const uint64_t sizes[] = {3, 1001, 70001, 4300001};
    suite_begin(suite, "leftovers");
    for (size_t i = 0; i < COUNT(sizes); i++) {
        struct spec spec = {.op = {.kind = REDUCE, .dtype = VKM_U32, .has_axis = true, .axis = 1}};
        spec.op.shape = SHAPE(sizes[i], 0);
        spec.out.layout = i + 1 < COUNT(sizes) ? PACKED8 : DENSE;
        suite_add(suite, check_leftovers, spec);
    }
}

#include "selection.h"

#include <inttypes.h>
#include <stdlib.h>

#include "chunks.h"
#include "elements.h"
#include "regions.h"

/* Keeps the second input apart from the first. */
#define SECOND_SEED (UINT64_C(3) << 40)

struct inputs {
    const struct bench_case *c;
    struct regions regions;
    struct key_source source;
};

struct checker {
    struct inputs in;
    vkm_buffer *output;
    uint64_t *kept_before; /* compact: for each chunk of the input, and then for its end */
};

static struct inputs inputs_of(const struct bench_case *c) {
    struct inputs in = {c, case_regions(c), case_key_source(c)};
    if (c->work == WORK_SEARCHSORTED) {
        in.source.kind = KEYS_SORTED;
        in.source.step = UINT64_MAX / in.regions.x.count;
    }
    return in;
}

/* Whole numbers of either sign, whose sums are exact. */
static float operand(uint64_t seed) {
    return (float)(scramble(seed) >> 41) - 0x1p22f;
}

static uint64_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Each stretch of `run` elements has the start of one run, at a random place. */
static uint64_t run_start(const struct bench_case *c, uint64_t run) {
    return run ? run * c->run + scramble(SECOND_SEED + run) % c->run : 0;
}

static uint64_t run_of(const struct bench_case *c, uint64_t index) {
    return index / c->run - (index < run_start(c, index / c->run));
}

static uint64_t first_at(const void *context, uint64_t index) {
    const struct inputs *in = context;
    if (in->c->work == WORK_ADD || in->c->work == WORK_LT)
        return float_bits(operand(index));
    return in->c->work == WORK_RUNS ? run_of(in->c, index) : key_at(&in->source, index);
}

static uint64_t second_at(const void *context, uint64_t index) {
    const struct inputs *in = context;
    switch (in->c->work) {
    case WORK_COMPACT:
        return mask_keeps(in->c->keep, index);
    case WORK_ADD:
        return float_bits(operand(SECOND_SEED + index));
    case WORK_GATHER:
        return scramble(SECOND_SEED + index) % in->regions.x.count;
    default:
        return scramble(SECOND_SEED + index) >> 32;
    }
}

bool selection_fill(const struct bench_case *c, vkm_buffer *input, struct error *error) {
    struct inputs in = inputs_of(c);
    return region_fill(input, in.regions.x, first_at, &in, error) &&
           region_fill(input, in.regions.values, second_at, &in, error);
}

static bool is_right(const struct inputs *in, uint64_t index, uint64_t got) {
    switch (in->c->work) {
    case WORK_RUNS:
        return got == smaller(run_start(in->c, index), in->regions.x.count);
    case WORK_ADD:
        return got == float_bits(operand(index) + operand(SECOND_SEED + index));
    case WORK_LT:
        return got == (operand(index) < LT_SCALAR);
    case WORK_GATHER:
        return got == first_at(in, second_at(in, index));
    default:
        break;
    }
    uint64_t query = second_at(in, index), length = in->regions.x.count;
    return got <= length && (got == 0 || first_at(in, got - 1) < query) &&
           (got == length || query <= first_at(in, got));
}

static bool wrong_at(uint64_t index, struct error *error) {
    return FAIL(error, VKM_FAILED, "wrong result at element %" PRIu64, index);
}

static bool check_chunk(void *context, const struct chunk *chunk, struct error *error) {
    const struct checker *k = context;
    struct region out = k->in.regions.out;
    if (!region_read(k->output, out, chunk->start, chunk->count, chunk->scratch, error))
        return false;
    unsigned size = dtype_size(out.dtype);
    for (uint64_t i = 0; i < chunk->count; i++)
        if (!is_right(&k->in, chunk->start + i, element_get(chunk->scratch, size, i)))
            return wrong_at(chunk->start + i, error);
    return true;
}

static bool count_kept(void *context, const struct chunk *chunk, struct error *error) {
    (void)error;
    const struct checker *k = context;
    uint64_t kept = 0;
    for (uint64_t i = 0; i < chunk->count; i++)
        kept += second_at(&k->in, chunk->start + i);
    k->kept_before[chunk->start / CHUNK_ELEMENTS + 1] = kept;
    return true;
}

static bool check_kept(void *context, const struct chunk *chunk, struct error *error) {
    const struct checker *k = context;
    const uint64_t *range = k->kept_before + chunk->start / CHUNK_ELEMENTS;
    struct region out = k->in.regions.out;
    if (!region_read(k->output, out, range[0], range[1] - range[0], chunk->scratch, error))
        return false;
    unsigned size = dtype_size(out.dtype);
    for (uint64_t i = chunk->start, kept = 0; i < chunk->start + chunk->count; i++) {
        if (!second_at(&k->in, i))
            continue;
        if (element_get(chunk->scratch, size, kept) != first_at(&k->in, i))
            return wrong_at(range[0] + kept, error);
        kept++;
    }
    return true;
}

static bool ends_at(const struct checker *k, uint64_t length, struct error *error) {
    uint64_t bits = UINT64_MAX;
    struct region out = k->in.regions.out;
    return region_read(k->output, out, length, length < out.count, (unsigned char *)&bits, error) &&
           (bits == UINT64_MAX ||
            FAIL(error, VKM_FAILED, "wrong result: it has over %" PRIu64 " elements", length));
}

static bool check_compact(struct checker *k, struct error *error) {
    uint64_t count = k->in.regions.x.count, chunks = (count - 1) / CHUNK_ELEMENTS + 1;
    k->kept_before = calloc(chunks + 1, sizeof *k->kept_before);
    if (!k->kept_before)
        return FAIL(error, VKM_NO_MEMORY, "the host is out of memory");
    bool ok = chunks_visit(count, count_kept, k, error);
    for (uint64_t i = 0; i < chunks; i++)
        k->kept_before[i + 1] += k->kept_before[i];
    ok = ok && chunks_visit(count, check_kept, k, error) &&
         ends_at(k, k->kept_before[chunks], error);
    free(k->kept_before);
    return ok;
}

bool selection_check(const struct bench_case *c, vkm_buffer *output, struct error *error) {
    struct checker k = {inputs_of(c), output, NULL};
    if (c->work == WORK_COMPACT)
        return check_compact(&k, error);
    uint64_t length = c->work == WORK_RUNS ? run_of(c, case_count(c) - 1) + 2 : case_count(c);
    return chunks_visit(length, check_chunk, &k, error) && ends_at(&k, length, error);
}

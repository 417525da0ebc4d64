/* Lines too long to sort on a CPU. Each key is a function of its position, so a result can be
 * checked piece by piece, in linear time. */
#include <inttypes.h>
#include <stdlib.h>

#include "reference_keys.h"
#include "suite.h"
#include "trial.h"

enum { PIECE = 1 << 22, BEYOND = 70001 /* how far a length passes its power of two */ };

struct huge_sort {
    const struct spec *spec;
    uint64_t length, kept;
    vkm_tensor x, values, outputs[OUTPUTS];
    void *keys, *positions; /* a piece of each */
    uint64_t checksum;      /* of the input's keys, less that of the output's, in any order */
    struct rank last;
};

static uint64_t scramble(uint64_t bits) {
    return random_bits(&(struct random){bits});
}

static uint64_t key_of(const struct spec *spec, uint64_t position) {
    uint64_t bits = scramble(spec->seed + position);
    if (spec->pattern == SKEWED)
        bits &= scramble(bits);
    return bits & low_bits(type_bits(spec->dtype));
}

static uint64_t piece_length(uint64_t first, uint64_t length) {
    return length - first < PIECE ? length - first : PIECE;
}

static bool create_vector(struct run *run, vkm_tensor *tensor, vkm_dtype type, uint64_t length) {
    *tensor = vkm_vector(type, NULL, length);
    return !type || succeeds(run, vkm_buffer_alloc(run->client, length * vkm_dtype_size(type),
                                                   &tensor->buffer));
}

static bool write_piece(struct run *run, const vkm_tensor *tensor, uint64_t first,
                        const void *piece) {
    uint64_t size = vkm_dtype_size(tensor->dtype), count = piece_length(first, tensor->shape[0]);
    return !tensor->buffer ||
           succeeds(run, vkm_buffer_write(tensor->buffer, first * size, piece, count * size));
}

static bool read_piece(struct run *run, const vkm_tensor *tensor, uint64_t first, void *piece) {
    uint64_t size = vkm_dtype_size(tensor->dtype), count = piece_length(first, tensor->shape[0]);
    return !tensor->buffer ||
           succeeds(run, vkm_buffer_read(tensor->buffer, first * size, piece, count * size));
}

/* Each value is its own position. */
static bool write_inputs(struct run *run, struct huge_sort *huge) {
    const struct spec *spec = huge->spec;
    for (uint64_t first = 0; first < huge->length; first += PIECE) {
        for (uint64_t i = 0; i < piece_length(first, huge->length); i++) {
            uint64_t key = key_of(spec, first + i);
            huge->checksum += scramble(key);
            store_bits(spec->dtype, huge->keys, i, key);
            if (spec->values_dtype)
                store_bits(spec->values_dtype, huge->positions, i, first + i);
        }
        if (!write_piece(run, &huge->x, first, huge->keys) ||
            !write_piece(run, &huge->values, first, huge->positions))
            return false;
    }
    return true;
}

/* Keys that strictly rise with their true positions hold no position twice. */
static bool check_piece(struct run *run, struct huge_sort *huge, uint64_t first) {
    const struct spec *spec = huge->spec;
    const vkm_tensor *origins = &huge->outputs[spec->indices ? INDICES : MOVED_VALUES];
    if (!read_piece(run, &huge->outputs[OUT], first, huge->keys) ||
        !read_piece(run, origins, first, huge->positions))
        return false;
    for (uint64_t i = 0; i < piece_length(first, huge->kept); i++) {
        uint64_t key = load_bits(spec->dtype, huge->keys, i), at = first + i;
        uint64_t position = origins->buffer ? load_bits(origins->dtype, huge->positions, i) : at;
        if (origins->buffer && (position >= huge->length || key != key_of(spec, position)))
            return fail(run, "keys[%" PRIu64 "] was not at %" PRIu64, at, position);
        struct rank rank = reference_rank(spec, huge->keys, i, position);
        if (at > 0 && !rank_is_before(huge->last, rank))
            return fail(run, "keys[%" PRIu64 "] is out of order", at);
        huge->last = rank;
        huge->checksum -= scramble(key);
    }
    return true;
}

static bool check_none_left_out(struct run *run, const struct huge_sort *huge) {
    const struct spec *spec = huge->spec;
    if (spec->operation == SORT)
        return huge->checksum == 0 || fail(run, "the output holds other keys than the input");
    uint64_t before = 0;
    for (uint64_t i = 0; i < huge->length; i++) {
        store_bits(spec->dtype, huge->keys, 0, key_of(spec, i));
        before += rank_is_before(reference_rank(spec, huge->keys, 0, i), huge->last);
    }
    return before == spec->k - 1 ||
           fail(run, "%" PRIu64 " keys come before the last one chosen", before);
}

static bool check_huge_sort(struct run *run, const struct spec *spec) {
    struct huge_sort huge = {.spec = spec,
                             .length = spec->shape.dims[0],
                             .kept = spec_result_shape(spec).dims[0],
                             .keys = allocate(PIECE, sizeof(uint64_t)),
                             .positions = allocate(PIECE, sizeof(uint64_t))};
    bool passed = create_vector(run, &huge.x, spec->dtype, huge.length) &&
                  create_vector(run, &huge.values, spec->values_dtype, huge.length);
    for (enum output output = OUT; passed && output < OUTPUTS; output++)
        passed =
            create_vector(run, &huge.outputs[output], spec_output_type(spec, output), huge.kept);
    struct call call;
    call_init(&call, spec, &huge.x, &huge.values, huge.outputs);
    passed = passed && write_inputs(run, &huge) &&
             succeeds(run, vkm_run(run->client, &call.step, 1, NULL));
    for (uint64_t first = 0; passed && first < huge.kept; first += PIECE)
        passed = check_piece(run, &huge, first);
    passed = passed && check_none_left_out(run, &huge);

    for (enum output output = OUT; output < OUTPUTS; output++)
        vkm_buffer_free(huge.outputs[output].buffer);
    vkm_buffer_free(huge.x.buffer);
    vkm_buffer_free(huge.values.buffer);
    free(huge.keys);
    free(huge.positions);
    return passed;
}

/* A new buffer is all zeros, which are more than a count of 32 bits can hold. */
static bool check_huge_histogram(struct run *run, const struct spec *spec) {
    const uint8_t tail[] = {2, 1, 2};
    uint64_t zeros = spec->shape.dims[0] - COUNT(tail), want[] = {zeros, 1, 2},
             got[COUNT(want)] = {0};
    vkm_tensor x, out = vkm_vector(VKM_I64, got, COUNT(got));
    bool passed = create_vector(run, &x, VKM_U8, spec->shape.dims[0]) &&
                  succeeds(run, vkm_buffer_write(x.buffer, zeros, tail, sizeof tail)) &&
                  succeeds(run, call_run(run, spec, &x, &out)) &&
                  same_bytes(run, got, want, sizeof want, "the counts are wrong");
    vkm_buffer_free(x.buffer);
    return passed;
}

static void add(struct suite *suite, check_function *check, enum operation operation, unsigned bits,
                struct spec spec) {
    spec.operation = operation;
    spec.shape = SHAPE((UINT64_C(1) << bits) + BEYOND);
    spec.x.memory = spec.values.memory = RESIDENT;
    spec.out.memory = operation == HISTOGRAM ? ORDINARY : RESIDENT;
    spec.indices_out.memory = spec.values_out.memory = RESIDENT;
    suite_add(suite, check, spec);
}

void add_huge_key_cases(struct suite *suite, unsigned bits) {
    static const struct spec sorts[] = {
        {.dtype = VKM_U32},
        {.dtype = VKM_U32, .values_dtype = VKM_U32, .pattern = SKEWED},
        {.dtype = VKM_F32, .indices = true, .descending = true},
        {.dtype = VKM_U64, .values_dtype = VKM_I64},
    };
    unsigned sort_bits = bits < 32 ? bits : 32; /* a line to sort is shorter than 2^32 */
    suite_begin(suite, "sort/huge");
    for (size_t i = 0; i < COUNT(sorts); i++) {
        suite->optional = i != 1;
        add(suite, check_huge_sort, SORT, sort_bits - 4, sorts[i]);
    }
    /* More keys than a word can count beside two flags. */
    add(suite, check_huge_sort, SORT, sort_bits - 2, (struct spec){.dtype = VKM_U8});

    struct spec topk = {.dtype = VKM_F32, .indices = true, .k = 100};
    suite_begin(suite, "topk/huge");
    add(suite, check_huge_sort, TOPK, sort_bits - 4, topk);
    topk.k = UINT64_C(1) << (sort_bits - 6);
    topk.descending = suite->optional = true;
    add(suite, check_huge_sort, TOPK, sort_bits - 4, topk);

    suite_begin(suite, "histogram/huge");
    add(suite, check_huge_histogram, HISTOGRAM, bits, (struct spec){.dtype = VKM_U8, .bins = 3});
}

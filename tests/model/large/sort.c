#include "tests/model/large/sort.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "client/load/random.h"
#include "tests/model/large/chunks.h"
#include "tests/model/model.h"
#include "tests/model/order.h"

struct checker {
    const struct op *op;
    const struct source *x, *offsets;
    const vkm_tensor *keys;
    const vkm_tensor *origins; /* the indices or the values; has no type if there are neither */
    struct lines lines;
    uint64_t kept;             /* the length of a line of the result */
    uint64_t segments;         /* is 0 if the op has none */
    _Atomic uint64_t checksum; /* of the keys that came out, less those that went in */
};

/* Where an element of the result lies. */
struct cursor {
    uint64_t index;        /* in the whole result */
    uint64_t along, inner; /* its position in its line, and its position across lines */
    uint64_t line, length; /* the index in x of its line's first key, and that line's length */
    uint64_t segment;
};

static uint64_t hash(uint64_t bits) {
    return random_bits(&(struct random){bits});
}

/* Gives a cursor the segment that holds its element, searching forward from the one it has. */
static void enter_segment(const struct checker *checker, struct cursor *at) {
    while (source_bits(checker->offsets, at->segment + 1) <= at->index &&
           at->segment + 1 < checker->segments)
        at->segment++;
    at->line = source_bits(checker->offsets, at->segment);
    at->length = source_bits(checker->offsets, at->segment + 1) - at->line;
    at->along = at->index - at->line;
}

static struct cursor locate(const struct checker *checker, uint64_t index) {
    struct cursor at = {.index = index};
    if (checker->segments) {
        at.segment = segment_holding(checker->offsets, checker->segments, index);
        enter_segment(checker, &at);
        return at;
    }
    struct lines lines = checker->lines;
    uint64_t row = index / lines.inner;
    at.along = row % checker->kept;
    at.inner = index % lines.inner;
    at.line = row / checker->kept * lines.length * lines.inner + at.inner;
    at.length = lines.length;
    return at;
}

/* Moves a cursor to the next element. It divides only where a new group of lines begins. */
static void advance(const struct checker *checker, struct cursor *at) {
    at->index++;
    if (checker->segments) {
        if (++at->along == at->length)
            enter_segment(checker, at);
    } else if (at->inner + 1 < checker->lines.inner) {
        at->inner++;
        at->line++;
    } else if (at->along + 1 < checker->kept) {
        at->along++;
        at->line -= at->inner;
        at->inner = 0;
    } else {
        *at = locate(checker, at->index);
    }
}

/* True if `origin` names a place in the cursor's line at which x has `key`. */
static bool is_origin(const struct checker *checker, const struct cursor *at, uint64_t key,
                      uint64_t origin) {
    uint64_t along = origin, stride = checker->lines.inner;
    if (!checker->op->indices) {
        along = stride == 1 ? origin - at->line : (origin - at->line) / stride;
        if (at->line + along * stride != origin)
            return false;
    }
    return along < at->length && source_bits(checker->x, at->line + along * stride) == key;
}

/* Counts the keys of the cursor's line in x that come before `rank`. */
static uint64_t count_before(const struct checker *checker, const struct cursor *at,
                             struct rank rank) {
    uint64_t count = 0;
    for (uint64_t i = 0; i < at->length; i++) {
        uint64_t key = source_bits(checker->x, at->line + i * checker->lines.inner);
        count += rank_is_before(rank_of(checker->op, key, i), rank);
    }
    return count;
}

/* Reads a chunk so that its element i is at `lead` + i, and the one before that in its line is at
 * i. The lines' first elements have none before them. */
static bool read_chunk(const struct checker *checker, const vkm_tensor *tensor,
                       const struct chunk *chunk, uint64_t lead, unsigned char *to,
                       struct error *error) {
    uint64_t size = type_size(tensor->dtype), stride = checker->lines.inner;
    uint64_t absent = smaller(lead, stride - smaller(stride, chunk->start));
    return tensor_read(tensor, chunk->start + absent - stride, lead - absent, to + absent * size,
                       error) &&
           tensor_read(tensor, chunk->start, chunk->count, to + lead * size, error);
}

static bool wrong_at(const struct cursor *at, const char *fault, struct error *error) {
    return FAIL(error, VKM_FAILED, "wrong result at element %" PRIu64 ": %s", at->index, fault);
}

/* Keys that each have an origin, and whose ranks strictly rise, are the stable sort. Keys without
 * origins must be in order, and have the checksum of their line of x. */
static bool check_chunk(void *context, const struct chunk *chunk, struct error *error) {
    struct checker *checker = context;
    const struct op *op = checker->op;
    unsigned char *keys = chunk->scratch, *origins = keys + CHUNK_SCRATCH_BYTES / 2;
    vkm_dtype origin_type = checker->origins->dtype;
    uint64_t lead = smaller(checker->lines.inner, chunk->count), checksum = 0;
    if (!read_chunk(checker, checker->keys, chunk, lead, keys, error) ||
        !read_chunk(checker, checker->origins, chunk, lead, origins, error))
        return false;
    struct cursor at = locate(checker, chunk->start);
    for (uint64_t i = 0; i < chunk->count; i++, advance(checker, &at)) {
        /* Without origins, 1 here and 0 for the previous key let equal keys pass. */
        uint64_t key = load_bits(op->dtype, keys, lead + i), origin = 1;
        if (origin_type) {
            origin = load_bits(origin_type, origins, lead + i);
            if (!is_origin(checker, &at, key, origin))
                return wrong_at(&at, "its index or value does not go with its key", error);
        } else {
            uint64_t salt = hash(at.line);
            checksum += hash(key ^ salt) - hash(source_bits(checker->x, at.index) ^ salt);
        }
        struct rank rank = rank_of(op, key, origin);
        if (at.along > 0) {
            uint64_t previous = load_bits(op->dtype, keys, i);
            uint64_t previous_origin = origin_type ? load_bits(origin_type, origins, i) : 0;
            if (!rank_is_before(rank_of(op, previous, previous_origin), rank))
                return wrong_at(&at,
                                previous == key ? "equal keys are out of order"
                                                : "the keys are out of order",
                                error);
        }
        if (op->kind == TOPK && at.along == checker->kept - 1 &&
            count_before(checker, &at, rank) != at.along)
            return wrong_at(&at, "a key that comes before it is missing", error);
    }
    checker->checksum += checksum;
    return true;
}

bool large_check_sort(const struct op *op, const struct source *inputs, const vkm_tensor *outputs,
                      struct error *error) {
    struct checker checker = {.op = op,
                              .x = &inputs[INPUT_X],
                              .offsets = &inputs[INPUT_SEGMENTS],
                              .keys = &outputs[OUT],
                              .origins = &outputs[op->indices ? INDICES : MOVED_VALUES],
                              .lines = op_lines(op),
                              .kept = op->kind == TOPK ? op->k : op_lines(op).length,
                              .segments = op->segments.dtype ? op->segments.shape.dims[0] - 1 : 0};
    return chunks_visit(tensor_count(checker.keys), check_chunk, &checker, error) &&
           (checker.checksum == 0 ||
            FAIL(error, VKM_FAILED, "wrong result: the keys are in order, but not the input's"));
}

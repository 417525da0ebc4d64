#include "check_keys.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "chunks.h"
#include "elements.h"
#include "regions.h"

struct checker {
    enum work work;
    const struct segments *segments;
    vkm_buffer *output;
    struct key_source source;
    struct regions regions;
    uint64_t length, out_length, stride;
    _Atomic uint64_t checksum; /* of the keys that came out, less those that went in */
    _Atomic uint64_t counts[HISTOGRAM_BINS];
};

/* An element of the output, and where it is. */
struct place {
    uint64_t index, along, inner;
    uint64_t line;            /* the index in the input of its line's first key */
    uint64_t length, segment; /* of that line; its number, if it is a segment */
};

struct entry {
    uint64_t key, payload;
};

static uint64_t chunk_lead(const struct checker *k, const struct chunk *chunk) {
    return smaller(k->stride, chunk->count);
}

/* Puts the chunk's element i at `lead` + i, and the one before it in its line at i. */
static bool read_chunk(const struct checker *k, struct region region, const struct chunk *chunk,
                       unsigned char *to, struct error *error) {
    uint64_t size = dtype_size(region.dtype), lead = chunk_lead(k, chunk);
    uint64_t absent = smaller(lead, k->stride - smaller(k->stride, chunk->start));
    return region_read(k->output, region, chunk->start + absent - k->stride, lead - absent,
                       to + absent * size, error) &&
           region_read(k->output, region, chunk->start, chunk->count, to + lead * size, error);
}

static struct place in_segment(const struct checker *k, uint64_t index, uint64_t segment) {
    while (segment + 1 < k->segments->count && k->segments->offsets[segment + 1] <= index)
        segment++;
    uint64_t line = k->segments->offsets[segment];
    return (struct place){index,  index - line, 0, line, segments_length(k->segments, segment),
                          segment};
}

static struct place locate(const struct checker *k, uint64_t index) {
    if (k->segments)
        return in_segment(k, index, segments_find(k->segments, index));
    uint64_t inner = index % k->stride, row = index / k->stride;
    return (struct place){index,     row % k->out_length,
                          inner,     row / k->out_length * k->length * k->stride + inner,
                          k->length, 0};
}

/* Divides only where a new group of lines begins. */
static struct place next_place(const struct checker *k, struct place at) {
    if (k->segments)
        return in_segment(k, at.index + 1, at.segment);
    if (at.inner + 1 < k->stride)
        return (struct place){at.index + 1, at.along, at.inner + 1, at.line + 1, at.length, 0};
    if (at.along + 1 < k->out_length)
        return (struct place){at.index + 1, at.along + 1, 0, at.line - at.inner, at.length, 0};
    return locate(k, at.index + 1);
}

static bool precedes(const struct checker *k, struct entry a, struct entry b) {
    uint64_t left = key_rank(&k->source, a.key), right = key_rank(&k->source, b.key);
    if (left != right)
        return (left < right) != (k->work == WORK_TOPK);
    return k->work == WORK_SORT || a.payload < b.payload;
}

/* Whether the payload names a place in the entry's line that had its key. */
static bool has_origin(const struct checker *k, struct place at, struct entry entry) {
    uint64_t along = entry.payload;
    if (k->work == WORK_PAIRS) {
        along = k->stride == 1 ? along - at.line : (along - at.line) / k->stride;
        if (at.line + along * k->stride != entry.payload)
            return false;
    }
    return along < at.length && key_at(&k->source, at.line + along * k->stride) == entry.key;
}

static uint64_t count_preceding(const struct checker *k, struct place at, struct entry entry) {
    uint64_t count = 0;
    for (uint64_t i = 0; i < k->length; i++)
        count += precedes(k, (struct entry){key_at(&k->source, at.line + i * k->stride), i}, entry);
    return count;
}

/* Entries that each have an origin and strictly follow one another are the stable sort. */
static const char *find_fault(const struct checker *k, struct place at, struct entry before,
                              struct entry entry) {
    if (k->work != WORK_SORT && !has_origin(k, at, entry))
        return "its index or value does not go with its key";
    if (at.along > 0 && !precedes(k, before, entry))
        return before.key == entry.key ? "equal keys are out of order"
                                       : "the keys are out of order";
    if (k->work == WORK_TOPK && at.along == k->out_length - 1 &&
        count_preceding(k, at, entry) != at.along)
        return "a key that comes before it is missing";
    return NULL;
}

static bool check_chunk(void *context, const struct chunk *chunk, struct error *error) {
    struct checker *k = context;
    unsigned char *keys = chunk->scratch, *payloads = keys + CHUNK_SCRATCH_BYTES / 2;
    if (!read_chunk(k, k->regions.out, chunk, keys, error) ||
        !read_chunk(k, k->regions.payload, chunk, payloads, error))
        return false;
    unsigned key_size = k->source.bits / 8, size = dtype_size(k->regions.payload.dtype);
    uint64_t lead = chunk_lead(k, chunk), checksum = 0;
    struct place at = locate(k, chunk->start);
    for (uint64_t i = 0; i < chunk->count; i++, at = next_place(k, at)) {
        struct entry before = {element_get(keys, key_size, i), 0};
        struct entry entry = {element_get(keys, key_size, lead + i), 0};
        if (k->work == WORK_SORT) {
            uint64_t salt = scramble(at.line);
            checksum += scramble(entry.key ^ salt) - scramble(key_at(&k->source, at.index) ^ salt);
        } else {
            before.payload = element_get(payloads, size, i);
            entry.payload = element_get(payloads, size, lead + i);
        }
        const char *fault = find_fault(k, at, before, entry);
        if (fault)
            return FAIL(error, VKM_FAILED, "wrong result at element %" PRIu64 ": %s", at.index,
                        fault);
    }
    k->checksum += checksum;
    return true;
}

static bool count_chunk(void *context, const struct chunk *chunk, struct error *error) {
    (void)error;
    struct checker *k = context;
    uint64_t counts[HISTOGRAM_BINS] = {0};
    for (uint64_t i = 0; i < chunk->count; i++)
        counts[key_at(&k->source, chunk->start + i) % HISTOGRAM_BINS]++;
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        k->counts[bin] += counts[bin];
    return true;
}

static bool check_histogram(struct checker *k, struct error *error) {
    uint64_t got[HISTOGRAM_BINS] = {0};
    if (!chunks_visit(k->regions.x.count, count_chunk, k, error) ||
        !region_read(k->output, k->regions.out, 0, HISTOGRAM_BINS, (unsigned char *)got, error))
        return false;
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++) {
        uint64_t want = k->counts[bin];
        if (got[bin] != want)
            return FAIL(error, VKM_FAILED,
                        "wrong result at element %d: %" PRIu64 " in place of %" PRIu64, bin,
                        got[bin], want);
    }
    return true;
}

bool check_keys(const struct bench_case *c, const struct segments *segments, vkm_buffer *output,
                struct error *error) {
    struct checker k = {.work = c->work,
                        .segments = segments,
                        .output = output,
                        .source = case_key_source(c),
                        .regions = case_regions(c),
                        .length = case_length(c),
                        .out_length = case_out_length(c),
                        .stride = case_stride(c)};
    if (c->work == WORK_HISTOGRAM)
        return check_histogram(&k, error);
    return chunks_visit(k.regions.out.count, check_chunk, &k, error) &&
           (k.checksum == 0 ||
            FAIL(error, VKM_FAILED, "wrong result: the keys are in order, but not the input's"));
}

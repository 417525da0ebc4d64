#include "cases.h"

#include <math.h>

/* A buffer's second tensor starts as far past a multiple of this as its first. */
#define REGION_ALIGNMENT 4096

bool case_reduces(const struct bench_case *c) {
    return c->work == WORK_SUM || c->work == WORK_MAX || c->work == WORK_ARGMAX;
}

bool case_takes_keys(const struct bench_case *c) {
    return c->work >= WORK_SORT && c->work <= WORK_HISTOGRAM;
}

bool case_is_selection(const struct bench_case *c) {
    return c->work >= WORK_COMPACT;
}

bool case_has_segments(const struct bench_case *c) {
    return c->segment_dtype != VKM_NO_DTYPE;
}

static uint64_t count_from(const struct bench_case *c, uint32_t axis) {
    uint64_t count = 1;
    for (uint32_t i = axis; i < c->ndim; i++)
        count *= c->shape[i];
    return count;
}

uint64_t case_count(const struct bench_case *c) {
    return count_from(c, 0);
}

uint64_t case_length(const struct bench_case *c) {
    return c->axis == ALL_AXES ? case_count(c) : c->shape[c->axis];
}

uint64_t case_out_length(const struct bench_case *c) {
    if (c->work == WORK_HISTOGRAM)
        return HISTOGRAM_BINS;
    if (c->work == WORK_TOPK)
        return c->k;
    return case_reduces(c) ? 1 : case_length(c);
}

uint64_t case_stride(const struct bench_case *c) {
    return c->axis == ALL_AXES ? 1 : count_from(c, (uint32_t)c->axis + 1);
}

static uint64_t infinity_bits(vkm_dtype dtype) {
    switch (dtype) {
    case VKM_F16:
        return half_from_double(INFINITY);
    case VKM_BF16:
        return bfloat_from_double(INFINITY);
    case VKM_F32:
        return UINT64_C(0xff) << 23;
    case VKM_F64:
        return UINT64_C(0x7ff) << 52;
    default:
        return 0;
    }
}

struct key_source case_key_source(const struct bench_case *c) {
    return (struct key_source){c->keys, 8 * dtype_size(c->dtype), dtype_is_signed_integer(c->dtype),
                               infinity_bits(c->dtype), UINT64_MAX / case_count(c)};
}

static vkm_dtype out_dtype(const struct bench_case *c) {
    if (c->work == WORK_ARGMAX || c->work == WORK_HISTOGRAM || c->work == WORK_RUNS ||
        c->work == WORK_SEARCHSORTED)
        return VKM_I64;
    if (c->work == WORK_LT)
        return VKM_U8;
    bool sums = c->work == WORK_SCAN || c->work == WORK_SUM || c->work == WORK_SORT_OFFSET;
    if (sums && dtype_size(c->dtype) < 4 && !dtype_is_float(c->dtype))
        return dtype_is_signed_integer(c->dtype) ? VKM_I64 : VKM_U64;
    return c->dtype;
}

static uint64_t bytes(struct region region) {
    return region.count * dtype_size(region.dtype);
}

static uint64_t end(struct region region) {
    return region.offset + bytes(region);
}

static uint64_t round_up(uint64_t value, uint64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

static struct region place(const struct bench_case *c, vkm_dtype dtype, uint64_t count,
                           uint64_t after) {
    uint64_t offset = round_up(after, REGION_ALIGNMENT) + round_up(c->offset, dtype_size(dtype));
    return (struct region){dtype, offset, count};
}

/* A power law takes millions of steps, and every job asks, so the latest answer is kept. */
static uint64_t segment_count(const struct bench_case *c) {
    static _Thread_local struct {
        enum pattern_kind kind;
        uint64_t elements, segments;
    } latest;
    uint64_t count = case_count(c);
    if (c->pattern.kind == PATTERN_EVEN)
        return round_up(count, c->pattern.length) / c->pattern.length;
    if (latest.kind != c->pattern.kind || latest.elements != count) {
        latest.kind = c->pattern.kind;
        latest.elements = count;
        latest.segments = 0;
        for (uint64_t at = 0; at < count;)
            at = segment_end(c->pattern, count, latest.segments++, at);
    }
    return latest.segments;
}

static uint64_t out_count(const struct bench_case *c) {
    if (case_has_segments(c) && case_reduces(c))
        return segment_count(c);
    return case_count(c) / case_length(c) * case_out_length(c) + (c->work == WORK_RUNS);
}

static vkm_dtype second_dtype(const struct bench_case *c) {
    switch (c->work) {
    case WORK_PAIRS:
    case WORK_GATHER:
        return VKM_U32;
    case WORK_COMPACT:
        return VKM_U8;
    case WORK_ADD:
    case WORK_SEARCHSORTED:
        return c->dtype;
    default:
        return VKM_NO_DTYPE;
    }
}

struct regions case_regions(const struct bench_case *c) {
    uint64_t count = case_count(c);
    struct regions r = {.x = place(c, c->dtype, c->table ? c->table : count, 0),
                        .out = place(c, out_dtype(c), out_count(c), 0)};
    if (second_dtype(c) != VKM_NO_DTYPE)
        r.values = place(c, second_dtype(c), count, end(r.x));
    if (c->work == WORK_PAIRS)
        r.payload = place(c, VKM_U32, count, end(r.out));
    else if (c->work == WORK_ARGSORT || c->work == WORK_TOPK)
        r.payload = place(c, VKM_I64, r.out.count, end(r.out));
    if (case_has_segments(c))
        r.segments = place(c, c->segment_dtype, segment_count(c) + 1, 0);
    return r;
}

uint64_t case_in_extent(const struct bench_case *c) {
    struct regions r = case_regions(c);
    return end(r.values.count ? r.values : r.x);
}

uint64_t case_out_extent(const struct bench_case *c) {
    struct regions r = case_regions(c);
    return end(r.payload.count ? r.payload : r.out);
}

uint64_t case_segments_extent(const struct bench_case *c) {
    return end(case_regions(c).segments);
}

uint64_t case_traffic(const struct bench_case *c) {
    struct regions r = case_regions(c);
    if (c->work == WORK_COMPACT)
        r.out.count = r.out.count * c->keep / 100;
    else if (c->work == WORK_RUNS)
        r.out.count = r.x.count / c->run + 1;
    else if (case_reduces(c) && !c->all_traffic && !case_has_segments(c))
        r.out.count = 0;
    return bytes(r.x) + bytes(r.values) + bytes(r.segments) + bytes(r.out) + bytes(r.payload);
}

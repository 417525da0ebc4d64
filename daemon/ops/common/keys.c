#include "daemon/ops/common/keys.h"

#include <sys/param.h>

/* More copies of a digit's counter take longer to add up than they save. */
#define MAX_COPIES 8

vkm_dtype bits_dtype(vkm_dtype dtype) {
    static const vkm_dtype by_size[] = {[1] = VKM_U8, [2] = VKM_U16, [4] = VKM_U32, [8] = VKM_U64};
    return by_size[dtype_size(dtype)];
}

static uint64_t flip_of(const struct ordering *ordering) {
    uint64_t all = all_bits(ordering->dtype);
    uint64_t sign = dtype_is_signed_integer(ordering->dtype) ? all ^ all >> 1 : 0;
    return ordering->descending ? sign ^ all : sign;
}

struct dispatch *build_on_keys(struct builder *builder, const struct shader *modules,
                               const struct ordering *ordering, struct tile_shape shape,
                               uint32_t rounds, struct pairs in, struct pairs out) {
    vkm_dtype dtype = ordering->dtype;
    uint64_t elements = ordering->rows * ordering->length;
    struct dispatch *dispatch = build_striped(builder, &modules[bits_accumulator(dtype)], elements,
                                              shape, in.keys, out.keys);
    builder->plan.cost += elements * (dtype_size(in.payload.dtype) + dtype_size(out.payload.dtype));
    dispatch_bind(dispatch, ARG_PAYLOAD_IN, in.payload);
    dispatch_bind(dispatch, ARG_PAYLOAD_OUT, out.payload);

    /* Types that differ only in their sign share a pipeline. */
    uint32_t *constants = dispatch->kernel.constants;

    constants[ID_IN_TYPE] = dtype_is_float(dtype) ? dtype : bits_dtype(dtype);
    constants[ID_PAYLOAD_TYPE] = bits_dtype(in.payload.dtype);
    constants[ID_OUT_TYPE] = bits_dtype(out.payload.dtype);

    struct dispatch_args *args = &dispatch->args;
    args->KEY_FLIP = flip_of(ordering);
    args->low_bit = ordering->bits.low;
    args->high_bit = ordering->bits.high;
    args->kept = (uint32_t)ordering->kept;
    args->rounds = rounds;
    args->lines = ordering->rows;
    args->extent = ordering->length;
    args->tiles = (uint32_t)divide_up(ordering->length, tile_size(shape) * rounds);
    args->groups = (uint32_t)ordering->rows * args->tiles;
    return dispatch;
}

uint32_t counting_rounds(const struct tuning *tuning, uint64_t elements) {
    uint64_t round = tuning->count_groups * tile_size(tuning->count_tile);
    return (uint32_t)MIN(divide_up(elements, round), tuning->max_rounds);
}

void dispatch_counting(struct dispatch *dispatch, const struct tuning *tuning, uint32_t counting,
                       uint32_t places) {
    dispatch->kernel.constants[ID_COUNTING] = counting;
    dispatch->kernel.constants[ID_PLACES] = places;
    dispatch->kernel.constants[ID_COPIES] = MIN(tuning->count_slots / places, MAX_COPIES);
}

struct dispatch *build_digit_counts(struct builder *builder, const struct ordering *ordering,
                                    uint32_t counting, struct tile_shape shape, struct array keys,
                                    struct array snapshot, struct array counts) {
    const struct tuning *tuning = builder->tuning;
    uint32_t rounds =
        counting == COUNT_TILES ? 1 : counting_rounds(tuning, ordering->rows * ordering->length);
    struct dispatch *dispatch =
        build_on_keys(builder, count_modules, ordering, shape, rounds, (struct pairs){.keys = keys},
                      (struct pairs){.keys = snapshot});
    dispatch_counting(dispatch, tuning, counting,
                      counting == COUNT_ROWS ? dtype_size(ordering->dtype) : 1);
    dispatch_bind(dispatch, ARG_COUNTS, counts);
    return dispatch;
}

struct array snapshot_of(struct builder *builder, struct array keys, struct array scratch) {
    if (keys.base != BASE_INPUT)
        return keys;
    builder->plan.snapshot_offset = scratch.offset;
    return (struct array){.base = BASE_SNAPSHOT, .dtype = keys.dtype};
}

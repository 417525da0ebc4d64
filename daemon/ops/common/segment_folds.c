#include "daemon/ops/common/segment_folds.h"

/* The state that the passes of one segmented fold share. `logits` is NULL for a plain fold. */
struct folding {
    const struct segments *segments;
    enum accumulator accumulator;
    enum fold fold;
    const struct logits *logits;
    bool mean;
    uint64_t empty;
    struct array in, tails;
};

vkm_dtype segment_input_dtype(const struct fold_types *types) {
    return dtype_is_float(types->initial) || !dtype_is_float(types->loaded) ? types->loaded
                                                                            : types->initial;
}

/* Wider accumulators get fewer rows at a time. */
struct tile_shape segment_fold_shape(const struct tuning *tuning, enum accumulator accumulator,
                                     uint32_t mode) {
    if (mode == SEGMENT_CARRIES)
        return (struct tile_shape){tuning->max_threads, 1};
    if (mode == SEGMENT_HEADS)
        return (struct tile_shape){tuning->threads, 1};
    struct tile_shape shape = mode == SEGMENT_TAILS  ? tuning->tail_tile
                              : mode == SEGMENT_ENDS ? tuning->end_tile
                                                     : tuning->segment_tile;
    if (accumulator != ACC_U32 && accumulator != ACC_F32)
        shape.items = (shape.items + 1) / 2;
    return shape;
}

static struct dispatch *build_pass(struct builder *builder, const struct folding *folding,
                                   uint32_t mode, uint64_t count, struct array in,
                                   struct array out) {
    const struct shader *modules = folding->logits ? segment_logits_modules : segment_fold_modules;
    struct dispatch *dispatch =
        build_striped(builder, &modules[folding->accumulator], count,
                      segment_fold_shape(builder->tuning, folding->accumulator, mode), in, out);
    dispatch->kernel.constants[ID_MODE] = mode;
    dispatch->kernel.constants[ID_FOLD] = folding->fold;
    dispatch_bind(dispatch, ARG_TAILS, folding->tails);
    if (folding->logits)
        dispatch_on_logits(dispatch, builder->tuning, folding->logits);
    return dispatch;
}

static struct dispatch *build_slices(struct builder *builder, const struct folding *folding,
                                     uint32_t mode, struct array out) {
    const struct segments *segments = folding->segments;
    struct dispatch *dispatch =
        build_pass(builder, folding, mode, segments->count + segments->length, folding->in, out);
    dispatch_on_segments(dispatch, segments);
    dispatch_bind(dispatch, ARG_OFFSETS, segments->offsets);
    uint32_t *constants = dispatch->kernel.constants;
    constants[ID_REVERSE] = segments->reverse;
    uint32_t team = mode == SEGMENT_HEADS ? 1 : constants[ID_SUBGROUP];
    dispatch->args.groups = (uint32_t)divide_up(segments->slices, constants[ID_THREADS] / team);
    dispatch->args.CARRY_FAN_IN = builder->tuning->max_threads;
    return dispatch;
}

static void reserve_tails(struct builder *builder, struct folding *folding) {
    uint64_t entries = 1, fan = builder->tuning->max_threads;
    for (uint64_t count = folding->segments->slices; count > 1; count = divide_up(count, fan))
        entries += count;
    folding->tails = build_scratch(builder, VKM_U8, entries * TAIL_BYTES);
}

static void build_carries(struct builder *builder, const struct folding *folding) {
    uint64_t fan = builder->tuning->max_threads;
    struct folding level = *folding;
    for (uint64_t count = folding->segments->slices; count > 1; count = divide_up(count, fan)) {
        struct array next = {.base = BASE_SCRATCH,
                             .offset = level.tails.offset + count * TAIL_BYTES};
        build_pass(builder, &level, SEGMENT_CARRIES, count, NO_ARRAY, next);
        level.tails = next;
    }
}

struct dispatch *build_segment_scan(struct builder *builder, const struct segments *segments,
                                    const struct fold_types *types, struct array in,
                                    struct array out) {
    struct folding folding = {segments, types->accumulator, types->fold, .in = in};
    if (segments->slices > 1) {
        reserve_tails(builder, &folding);
        build_slices(builder, &folding, SEGMENT_TAILS, NO_ARRAY);
        build_carries(builder, &folding);
    }
    return build_slices(builder, &folding, SEGMENT_ELEMENTS, out);
}

static void build_results(struct builder *builder, const struct folding *folding, uint32_t mode,
                          struct array out) {
    struct dispatch *dispatch = build_slices(builder, folding, mode, out);
    if (folding->logits)
        return;
    dispatch->kernel.constants[ID_MEAN] = folding->mean;
    dispatch->args.EMPTY_RESULT = folding->empty;
}

static void build_reduction(struct builder *builder, struct folding *folding, struct array out) {
    reserve_tails(builder, folding);
    build_results(builder, folding, SEGMENT_ENDS, out);
    build_carries(builder, folding);
    if (folding->segments->slices > 1)
        build_results(builder, folding, SEGMENT_HEADS, out);
}

void build_segment_reduce(struct builder *builder, const struct segments *segments,
                          const struct fold_types *types, bool mean, uint64_t empty,
                          struct array in, struct array out) {
    struct folding folding = {segments, types->accumulator, types->fold, NULL, mean, empty,
                              .in = in};
    build_reduction(builder, &folding, out);
}

struct dispatch *build_segment_softmax(struct builder *builder, const struct step *step,
                                       const struct logits *logits, struct array out) {
    struct segments segments = build_marked_segments(builder, step, false, false);
    struct folding folding = {&segments, logits_accumulator(builder->tuning, logits),
                              .logits = logits, .in = logits->x};
    if (segments.length == 0 || segments.count == 0)
        return NULL;
    struct array summaries = build_scratch(
        builder, folding.accumulator == ACC_F64 ? VKM_F64 : VKM_F32, segments.count * 2);
    summaries.dtype = VKM_NO_DTYPE;
    build_reduction(builder, &folding, summaries);
    struct dispatch *last = build_slices(builder, &folding, SEGMENT_ELEMENTS, out);
    dispatch_bind(last, ARG_SUMMARIES, summaries);
    return last;
}

void build_segment_logsumexp(struct builder *builder, const struct step *step,
                             const struct logits *logits, struct array out) {
    struct segments segments = build_marked_segments(builder, step, false, false);
    struct folding folding = {&segments, logits_accumulator(builder->tuning, logits),
                              .logits = logits, .in = logits->x};
    if (segments.count > 0)
        build_reduction(builder, &folding, out);
}

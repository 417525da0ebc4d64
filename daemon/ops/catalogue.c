#include "daemon/ops/catalogue.h"

#include <sys/param.h>

#include "daemon/ops/common/builder.h"
#include "daemon/ops/common/segment_folds.h"
#include "daemon/ops/ops.h"
#include "daemon/ops/sort/segments/segment_sort.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ONLY(accumulator) (1U << (accumulator))
#define ANY (~0U)
#define PRODUCTS (ONLY(ACC_SCALED32) | ONLY(ACC_SCALED64))

struct listing {
    const struct tuning *tuning;
    catalogue_visitor *visit;
    void *context;
};

static bool is_usable(const struct tuning *tuning, enum accumulator accumulator) {
    bool needs_f64 = accumulator == ACC_F64 || accumulator == ACC_SCALED64;
    return tuning->has_f64 ? accumulator != ACC_EMULATED : !needs_f64;
}

/* `accumulators` has a bit for each that may be meant. */
static void list_shaped(const struct listing *listing, const struct shader *modules,
                        unsigned accumulators, struct tile_shape shape) {
    for (int i = 0; i < ACC_COUNT; i++) {
        if (!(accumulators & ONLY(i)) || !modules[i].words || !is_usable(listing->tuning, i))
            continue;
        const struct kernel kernel = kernel_of(listing->tuning, modules[i].general, shape);
        listing->visit(listing->context, &kernel);
    }
}

static void list_tiled(const struct listing *listing, const struct shader *modules,
                       unsigned accumulators, uint32_t threads) {
    for (int i = 0; i < ACC_COUNT; i++) {
        list_shaped(listing, modules, accumulators & ONLY(i),
                    (struct tile_shape){threads, geometry_most_items(listing->tuning, i)});
    }
}

static void list_folds(const struct listing *listing, unsigned accumulators, uint32_t threads) {
    const struct shader *const folds[] = {reduce_modules, scan_modules, softmax_modules,
                                          summarise_modules};
    for (size_t i = 0; i < COUNT(folds); i++)
        list_tiled(listing, folds[i], accumulators, threads);
}

/* A pass of a sort has one of three tiles, and with 64-bit keys always the same one. */
static void list_sweeping(const struct listing *listing, const struct shader *modules) {
    list_shaped(listing, modules, ONLY(ACC_U32), listing->tuning->key_tile);
    list_shaped(listing, modules, ONLY(ACC_U32), listing->tuning->pair_tile);
    list_shaped(listing, modules, ANY, listing->tuning->wide_tile);
}

static void list_commonest(const struct listing *listing) {
    const struct tuning *tuning = listing->tuning;
    const struct tile_shape flat = {tuning->threads, 0};
    list_shaped(listing, map_modules, ANY, tuning->flat_tile);
    list_folds(listing, ~PRODUCTS, tuning->threads);
    list_shaped(listing, clear_modules, ANY, flat);
    list_shaped(listing, rows_modules, ANY, tuning->short_tile);
    list_shaped(listing, count_modules, ANY, tuning->count_tile);
    list_sweeping(listing, sweep_modules);
    list_tiled(listing, convert_modules, ANY, tuning->threads);
    list_shaped(listing, relayout_modules, ANY, flat);
    list_shaped(listing, transpose_modules, ANY, tuning->flat_tile);
    list_shaped(listing, mark_modules, ANY, tuning->pick_tile);
    list_shaped(listing, pick_modules, ANY, tuning->pick_tile);
    list_shaped(listing, take_modules, ANY, tuning->flat_tile);
    list_folds(listing, ~PRODUCTS, tuning->max_threads);
    list_sweeping(listing, rows_modules);
}

static void list_rarer(const struct listing *listing) {
    const struct tuning *tuning = listing->tuning;
    list_sweeping(listing, count_modules);
    list_shaped(listing, search_modules, ANY, tuning->flat_tile);
    list_shaped(listing, histogram_modules, ANY, tuning->count_tile);
    list_shaped(listing, select_modules, ANY, tuning->count_tile);
    list_shaped(listing, choose_modules, ANY, (struct tile_shape){tuning->threads, 0});
    list_shaped(listing, gather_modules, ANY, tuning->short_tile);
    list_folds(listing, PRODUCTS, tuning->threads);
    list_folds(listing, PRODUCTS, tuning->max_threads);
}

static void list_for_segments(const struct listing *listing) {
    const struct tuning *tuning = listing->tuning;
    const struct tile_shape flat = {tuning->threads, 0};
    list_shaped(listing, offsets_modules, ANY, tuning->offset_tile);
    list_shaped(listing, ends_modules, ANY, flat);
    for (int i = 0; i < ACC_COUNT; i++) {
        for (uint32_t mode = SEGMENT_TAILS; mode <= SEGMENT_HEADS; mode++) {
            struct tile_shape shape = segment_fold_shape(tuning, i, mode);
            list_shaped(listing, segment_fold_modules, ONLY(i), shape);
            if (mode != SEGMENT_TAILS)
                list_shaped(listing, segment_logits_modules, ONLY(i), shape);
        }
    }
    list_shaped(listing, cut_modules, ANY, flat);
    list_shaped(listing, tiny_sort_modules, ANY, (struct tile_shape){tuning->threads, TINY_ITEMS});
    list_shaped(listing, short_sort_modules, ANY, tuning->window_tile);
    list_shaped(listing, long_tiles_modules, ANY, flat);
    list_shaped(listing, long_scan_modules, ANY, (struct tile_shape){tuning->threads, 1});
    list_sweeping(listing, long_count_modules);
    list_sweeping(listing, long_sweep_modules);
}

static struct operand vector(vkm_dtype dtype, uint64_t length) {
    return (struct operand){
        .given = true, .has_shape = true, .layout = {.dtype = dtype, .ndim = 1, .shape = {length}}};
}

static struct step step_on(enum operation_id operation, struct operand x) {
    return (struct step){.operation = &operations[operation], .inputs = {x}};
}

static struct step choosing(struct step step, enum option_id option, unsigned choice) {
    step.options[option] = (struct option_value){.given = true, .choice = choice};
    return step;
}

/* A step that the device cannot run is left out. */
static void list_step(const struct listing *listing, struct step step) {
    struct plan plan = {0};
    struct error unused;
    if (ops_check(&step, listing->tuning, &unused) &&
        ops_plan(&step, listing->tuning, &plan, &unused)) {
        for (uint32_t i = 0; i < plan.count; i++)
            listing->visit(listing->context, &plan.dispatches[i].kernel);
    }
    plan_free(&plan);
}

static void list_on_vector(const struct listing *listing, struct operand x) {
    static const enum map_op map_ops[] = {MAP_ADD, MAP_SUB, MAP_MUL, MAP_DIV,
                                          MAP_EXP, MAP_LT,  MAP_GT};
    bool is_float = dtype_is_float(x.layout.dtype);
    struct step map = step_on(OPERATION_MAP, x), compact = step_on(OPERATION_COMPACT, x);
    for (size_t i = 0; i < COUNT(map_ops); i++) {
        map.inputs[1] = map_ops[i] == MAP_EXP ? (struct operand){0} : x;
        if (is_float || (map_ops[i] != MAP_DIV && map_ops[i] != MAP_EXP))
            list_step(listing, choosing(map, OPTION_OP, map_ops[i]));
    }
    compact.inputs[1] = vector(VKM_U8, x.layout.shape[0]);
    list_step(listing, compact);
    list_step(listing, step_on(OPERATION_REDUCE, x));
    list_step(listing, step_on(OPERATION_SCAN, x));
    list_step(listing, step_on(OPERATION_SORT, x));
    if (is_float)
        list_step(listing, step_on(OPERATION_SOFTMAX, x));
}

static void list_specialised(const struct listing *listing) {
    static const vkm_dtype dtypes[] = {VKM_F32, VKM_F64, VKM_I64, VKM_I32};
    static const uint64_t lengths[] = {1 << 26, 1 << 20, 1 << 10};
    for (size_t length = 0; length < COUNT(lengths); length++) {
        for (size_t dtype = 0; dtype < COUNT(dtypes); dtype++)
            list_on_vector(listing, vector(dtypes[dtype], lengths[length]));
    }
}

void catalogue_list(const struct tuning *tuning, catalogue_visitor *visit, void *context) {
    const struct listing listing = {tuning, visit, context};
    list_commonest(&listing);
    list_rarer(&listing);
    list_for_segments(&listing);
    if (!tuning->lockstep)
        list_specialised(&listing);
}

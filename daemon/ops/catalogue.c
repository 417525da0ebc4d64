#include "daemon/ops/catalogue.h"

#include "daemon/ops/common/operation.h"
#include "daemon/ops/common/segment_folds.h"
#include "daemon/ops/ops.h"
#include "proto/containers.h"

static void list_operations(const struct kernel_list *list, enum build_order order) {
    for (int id = 0; id < OPERATION_COUNT; id++) {
        if (operation_codes[id]->list_kernels && operation_codes[id]->build_order == order)
            operation_codes[id]->list_kernels(list);
    }
}

/* Lists a kernel of build_tiled(), either for products of floats or for all other accumulators. */
static void list_tiled(const struct kernel_list *list, const struct shader *modules, bool products,
                       uint32_t threads) {
    for (int i = 0; i < ACC_COUNT; i++) {
        if (products == (i == ACC_SCALED32 || i == ACC_SCALED64))
            list_module(list, modules, i,
                        (struct tile_shape){threads, geometry_max_items(list->tuning, i)});
    }
}

static void list_folds(const struct kernel_list *list, bool products, uint32_t threads) {
    const struct shader *const folds[] = {reduce_modules, scan_modules, softmax_modules,
                                          summarise_modules};
    for (size_t i = 0; i < COUNT(folds); i++)
        list_tiled(list, folds[i], products, threads);
}

static void list_segment_folds(const struct kernel_list *list) {
    list_kernel(list, offsets_modules, list->tuning->offset_tile);
    list_kernel(list, ends_modules, flat_shape(list->tuning));
    for (int i = 0; i < ACC_COUNT; i++) {
        for (uint32_t mode = SEGMENT_TAILS; mode <= SEGMENT_HEADS; mode++) {
            struct tile_shape shape = segment_fold_shape(list->tuning, i, mode);
            list_module(list, segment_fold_modules, i, shape);
            if (mode != SEGMENT_TAILS)
                list_module(list, segment_logits_modules, i, shape);
        }
    }
}

/* The next three list the kernels that common/ dispatches, with each operation's own at the place
 * it asks for. */

static void list_commonest(const struct kernel_list *list) {
    const struct tuning *tuning = list->tuning;
    list_kernel(list, evaluate_modules, tuning->flat_tile);
    list_folds(list, false, tuning->threads);
    list_kernel(list, clear_modules, flat_shape(tuning));
    list_kernel(list, rows_modules, tuning->short_tile);
    list_kernel(list, count_modules, tuning->count_tile);
    list_radix_kernel(list, sweep_modules);
    list_tiled(list, convert_modules, false, tuning->threads);
    list_kernel(list, relayout_modules, flat_shape(tuning));
    list_kernel(list, transpose_modules, tuning->flat_tile);
    list_operations(list, BUILD_EARLY);
}

static void list_usual(const struct kernel_list *list) {
    list_folds(list, false, list->tuning->max_threads);
    list_radix_kernel(list, rows_modules);
    list_radix_kernel(list, count_modules);
    list_operations(list, BUILD_USUAL);
}

static void list_rarest(const struct kernel_list *list) {
    list_folds(list, true, list->tuning->threads);
    list_folds(list, true, list->tuning->max_threads);
    list_segment_folds(list);
    list_operations(list, BUILD_LAST);
}

static struct operand vector(vkm_dtype dtype, uint64_t length) {
    return (struct operand){
        .given = true, .has_shape = true, .layout = {.dtype = dtype, .ndim = 1, .shape = {length}}};
}

static struct step step_on(enum operation_id operation, struct operand x) {
    return (struct step){.operation = &operations[operation], .inputs = {x}};
}

static struct step with_choice(struct step step, enum option_id option, unsigned choice) {
    step.options[option] = (struct option_value){.given = true, .choice = choice};
    return step;
}

/* Lists the kernels of a step's plan. A step that the device cannot run is left out. */
static void list_step(const struct kernel_list *list, struct step step) {
    struct plan plan = {0};
    if (ops_check(&step, list->tuning, UNREAD_ERROR) &&
        ops_plan(&step, list->tuning, &plan, UNREAD_ERROR)) {
        for (uint32_t i = 0; i < plan.count; i++)
            list->visit(list->context, &plan.dispatches[i].kernel);
    }
    plan_free(&plan);
}

static void list_on_vector(const struct kernel_list *list, struct operand x) {
    static const enum map_op map_ops[] = {MAP_ADD, MAP_SUB, MAP_MUL, MAP_DIV,
                                          MAP_EXP, MAP_LT,  MAP_GT};
    bool is_float = dtype_is_float(x.layout.dtype);
    struct step map = step_on(OPERATION_MAP, x), compact = step_on(OPERATION_COMPACT, x);
    for (size_t i = 0; i < COUNT(map_ops); i++) {
        map.inputs[1] = map_ops[i] == MAP_EXP ? (struct operand){0} : x;
        if (is_float || (map_ops[i] != MAP_DIV && map_ops[i] != MAP_EXP))
            list_step(list, with_choice(map, OPTION_OP, map_ops[i]));
    }
    compact.inputs[1] = vector(VKM_U8, x.layout.shape[0]);
    list_step(list, compact);
    list_step(list, step_on(OPERATION_REDUCE, x));
    list_step(list, step_on(OPERATION_SCAN, x));
    list_step(list, step_on(OPERATION_SORT, x));
    if (is_float)
        list_step(list, step_on(OPERATION_SOFTMAX, x));
}

static void list_specialised(const struct kernel_list *list) {
    static const vkm_dtype dtypes[] = {VKM_F32, VKM_F64, VKM_I64, VKM_I32};
    static const uint64_t lengths[] = {1 << 26, 1 << 20, 1 << 10};
    for (size_t length = 0; length < COUNT(lengths); length++) {
        for (size_t dtype = 0; dtype < COUNT(dtypes); dtype++)
            list_on_vector(list, vector(dtypes[dtype], lengths[length]));
    }
}

void catalogue_list(const struct tuning *tuning, catalogue_visitor *visit, void *context) {
    const struct kernel_list plain = {tuning, visit, context, false};
    const struct kernel_list fused = {tuning, visit, context, true};
    list_commonest(&plain);
    list_usual(&plain);
    list_commonest(&fused);
    list_usual(&fused);
    list_rarest(&plain);
    if (!tuning->lockstep)
        list_specialised(&plain);
    list_rarest(&fused);
}

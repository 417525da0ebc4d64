#include "tests/conformance/cases/elementwise/random_chain.h"

#include <stdlib.h>

#include "tests/conformance/cases/factors.h"
#include "tests/conformance/data/data.h"

/* The state of making one chain. */
struct maker {
    struct run *run;
    struct random_chain *chain;
    const struct chain_recipe *recipe;
    struct random random;
    vkm_dtype usual_type;
    struct chain_value *latest; /* the result from which the chain goes on */
    struct chain_step next;     /* the step that is being made */
    bool failed;
};

static bool sometimes(struct maker *maker, uint64_t count) {
    return one_in(&maker->random, count);
}

static vkm_dtype any_type(struct maker *maker) {
    return all_types[random_below(&maker->random, TYPES)];
}

static struct chain_value *any_value(struct maker *maker) {
    return &maker->chain->values[random_below(&maker->random, maker->chain->value_count)];
}

static struct chain_value *add_value(struct maker *maker, struct operand operand) {
    struct chain_value *value = &maker->chain->values[maker->chain->value_count++];
    *value = (struct chain_value){.operand = operand, .tensor = vkm_intermediate()};
    return value;
}

static void give_array(struct maker *maker, struct chain_value *value, struct placement placement,
                       const void *elements) {
    maker->failed |= !array_create(maker->run, &value->array, value->operand.dtype,
                                   &value->operand.shape, placement, elements, &maker->random);
    value->tensor = value->array.tensor;
}

static struct chain_value *add_input(struct maker *maker, struct operand operand,
                                     struct placement placement) {
    struct spec keys = {.op = {.kind = SORT, .dtype = operand.dtype}};
    keys.op.shape = SHAPE(shape_count(&operand.shape));
    keys.pattern = !sometimes(maker, 8) ? CENTRED : sometimes(maker, 2) ? ENDS : RANDOM;
    void *elements = data_input(&keys, &maker->random);
    struct chain_value *value = add_value(maker, operand);
    give_array(maker, value, placement, elements);
    free(elements);
    return value;
}

/* ---- Operands ---- */

static struct operand read_whole(struct maker *maker, enum input input, struct chain_value *value) {
    maker->next.reads[input] = value;
    value->is_read = true;
    return value->operand;
}

/* Reads a result in that shape, with its axes in any order and from any offset. It skips elements
 * if there are enough, and broadcasts if there are too few. */
static struct operand read_view(struct maker *maker, enum input input, struct chain_value *value,
                                struct shape shape) {
    vkm_tensor view = vkm_view(&value->tensor, shape.ndim, shape.dims);
    uint64_t count = shape_count(&value->operand.shape), last = 0, stride = 1;
    uint64_t turn = sometimes(maker, 2) ? 0 : random_below(&maker->random, shape.ndim);
    for (uint32_t i = shape.ndim; i-- > 0;) {
        uint64_t d = (i + turn) % shape.ndim, steps = shape.dims[d] - 1;
        stride += 2 * shape_count(&shape) <= count && sometimes(maker, 3);
        if (last + steps * stride >= count)
            continue;
        view.strides[d] = stride;
        last += steps * stride;
        stride *= shape.dims[d];
    }
    view.flags |= VKM_TENSOR_STRIDED;
    view.offset = random_below(&maker->random, count - last) * type_size(value->operand.dtype);
    maker->next.views[input] = view;
    return (struct operand){read_whole(maker, input, value).dtype, shape};
}

/* Returns the shape reversed, flattened, cut short or repeated. */
static struct shape another_shape(struct maker *maker, struct shape shape) {
    uint64_t count = shape_count(&shape), choice = random_below(&maker->random, 5);
    struct shape other = shape;
    if (choice == 0 || shape.ndim == 0)
        return count % 2 ? SHAPE(count) : SHAPE(2, count / 2);
    if (choice == 1 && count < 2000)
        return SHAPE(3, count);
    uint64_t *length = &other.dims[random_below(&maker->random, shape.ndim)];
    if (choice == 2)
        *length -= random_below(&maker->random, *length / 2 + 1);
    for (uint32_t d = 0; choice == 3 && d < shape.ndim; d++)
        other.dims[d] = shape.dims[shape.ndim - 1 - d];
    return other;
}

static struct operand read_latest(struct maker *maker, enum input input) {
    struct chain_value *latest = maker->latest;
    if (maker->recipe->views && latest->is_result && sometimes(maker, 3))
        return read_view(maker, input, latest, another_shape(maker, latest->operand.shape));
    return read_whole(maker, input, latest);
}

static bool broadcasts_to(const struct shape *own, const struct shape *whole) {
    for (uint32_t back = 1; back <= own->ndim; back++) {
        uint64_t length = own->dims[own->ndim - back];
        if (back > whole->ndim || (length != 1 && length != whole->dims[whole->ndim - back]))
            return false;
    }
    return true;
}

/* Reads something that broadcasts to `shape`: a result that nothing has read yet, any earlier
 * value, or a new input. */
static struct operand read_other(struct maker *maker, enum input input, struct shape shape) {
    struct random_chain *chain = maker->chain;
    struct chain_value *value = any_value(maker);
    bool is_new = sometimes(maker, 2);
    for (size_t i = 0; i < chain->value_count; i++) {
        if (!chain->values[i].is_read) {
            value = &chain->values[i];
            is_new = false;
        }
    }
    struct shape own = sometimes(maker, 3) ? choose_broadcast(shape, &maker->random) : shape;
    if (!is_new && broadcasts_to(&value->operand.shape, &shape))
        return read_whole(maker, input, value);
    if (!is_new && value->is_result && maker->recipe->views)
        return read_view(maker, input, value, own);
    struct operand operand = {sometimes(maker, 3) ? any_type(maker) : maker->usual_type, own};
    unsigned storage = (unsigned)random_below(&maker->random, STORAGES);
    return read_whole(maker, input,
                      add_input(maker, operand, any_placement(&maker->random, LAYOUTS, storage)));
}

/* ---- Steps ---- */

static struct op *begin_step(struct maker *maker, enum op_kind kind, struct operand x) {
    maker->next.op = (struct op){.kind = kind, .dtype = x.dtype, .shape = x.shape};
    return &maker->next.op;
}

/* Adds the step that is being made. It writes `output`, or a new value if that is NULL. */
static struct chain_value *end_step(struct maker *maker, struct chain_value *output) {
    struct chain_step *step = &maker->chain->steps[maker->chain->step_count++];
    *step = maker->next;
    maker->next = (struct chain_step){0};
    step->writes = output;
    if (!output) {
        step->writes = add_value(
            maker, (struct operand){op_result_type(&step->op), op_result_shape(&step->op)});
        step->writes->is_result = true;
    }
    return step->writes;
}

static void choose_scalar(struct maker *maker, struct op *op) {
    op->float_scalar = sometimes(maker, 4);
    op->scalar = random_between(&maker->random, 1, 7) * (op->float_scalar ? 0.3L : 1);
}

/* Applies one of the first `choices` operators. */
static struct chain_value *add_map(struct maker *maker, struct operand a, enum map choices) {
    struct op *op = begin_step(maker, MAP, a);
    size_t old_values = maker->chain->value_count;
    op->map = random_below(&maker->random, choices);
    if (!operators[op->map].unary && sometimes(maker, 4))
        choose_scalar(maker, op);
    else if (!operators[op->map].unary)
        op->second = read_other(maker, INPUT_SECOND, a.shape);
    /* Subtracting an earlier value would often cancel what the chain has computed. */
    bool may_cancel = op->map == SUB && op->second.dtype && maker->chain->value_count == old_values;
    if (may_cancel || op_lacks_integers(op))
        op->map = operators[op->map].unary ? NEG : ADD;
    if (sometimes(maker, 6))
        op->out_dtype = sometimes(maker, 2) ? any_type(maker) : maker->usual_type;
    return end_step(maker, NULL);
}

/* One NaN or infinity would hide every other element from a fold, and later steps spread it. */
static void keep_finite(struct maker *maker) {
    begin_step(maker, MAP, read_whole(maker, INPUT_X, maker->latest))->map = ISFINITE;
    struct chain_value *finite = end_step(maker, NULL);
    struct op *op = begin_step(maker, WHERE, read_whole(maker, INPUT_X, finite));
    op->second = read_whole(maker, INPUT_SECOND, maker->latest);
    op->scalar = 1;
    maker->latest = end_step(maker, NULL);
}

/* Most operators lose much of their operand, and a few in a row would leave a constant. So the
 * chain goes on from the result joined with the operand. */
static void add_any_operator(struct maker *maker) {
    struct chain_value *operand = maker->latest;
    maker->latest = add_map(maker, read_whole(maker, INPUT_X, operand), MAPS);
    enum map map = maker->chain->steps[maker->chain->step_count - 1].op.map;
    if (is_float(maker->latest->operand.dtype) &&
        (maker->recipe->steps > 10 || sometimes(maker, 3)))
        keep_finite(maker);
    struct op *op = begin_step(maker, MAP, read_whole(maker, INPUT_X, maker->latest));
    op->map = map == NEG || map == BITNOT ? SUB : ADD;
    op->second = read_whole(maker, INPUT_SECOND, operand);
    maker->latest = end_step(maker, NULL);
}

static struct chain_value *add_where(struct maker *maker) {
    struct op *op =
        begin_step(maker, MAP, read_other(maker, INPUT_X, maker->latest->operand.shape));
    op->map = GT;
    op->scalar = 1;
    struct chain_value *condition = end_step(maker, NULL);
    op = begin_step(maker, WHERE, read_whole(maker, INPUT_X, condition));
    op->second = read_whole(maker, INPUT_SECOND, maker->latest);
    if (same_shape(&op->shape, &op->second.shape) && sometimes(maker, 2))
        choose_scalar(maker, op);
    else
        op->third = read_other(maker, INPUT_THIRD, op->second.shape);
    return end_step(maker, NULL);
}

static void add_generator(struct maker *maker) {
    const struct shape *shape = &maker->latest->operand.shape;
    struct op *op = begin_step(maker, sometimes(maker, 2) ? ARANGE : FILL, (struct operand){0});
    bool is_viewed = maker->recipe->views && sometimes(maker, 2);
    if (op->kind == ARANGE || sometimes(maker, 2))
        op->shape =
            SHAPE(is_viewed || !shape->ndim ? shape_count(shape) : shape->dims[shape->ndim - 1]);
    choose_scalar(maker, op);
    op->step = op->scalar;
    op->out_dtype = op->float_scalar ? VKM_F32 : any_type(maker);
    end_step(maker, NULL);
}

/* Changes an input in place, if the one that it draws has no two elements in the same bytes. */
static void overwrite_input(struct maker *maker) {
    struct chain_value *input = sometimes(maker, 2) ? maker->chain->values : any_value(maker);
    for (uint32_t d = 0; d < input->tensor.ndim; d++)
        if (input->tensor.strides[d] == 0)
            return;
    if (input->is_result)
        return;
    struct op *op = begin_step(maker, MAP, read_whole(maker, INPUT_X, input));
    op->map = SUB;
    op->out_dtype = op->dtype;
    if (maker->latest->is_result && sometimes(maker, 2))
        op->second = read_view(maker, INPUT_SECOND, maker->latest, op->shape);
    else
        op->scalar = 3;
    end_step(maker, input);
}

static void add_random_step(struct maker *maker) {
    if (maker->recipe->overwrites && sometimes(maker, 3))
        overwrite_input(maker);
    switch (random_below(&maker->random, 10)) {
    case 0:
        maker->latest = add_where(maker);
        return;
    case 1:
        begin_step(maker, COPY, read_latest(maker, INPUT_X))->out_dtype = any_type(maker);
        maker->latest = end_step(maker, NULL);
        return;
    case 2:
        add_generator(maker);
        return;
    case 3: /* This starts a branch, which a later step joins. */
        add_map(maker, read_other(maker, INPUT_X, maker->latest->operand.shape), MAPS);
        return;
    case 4:
    case 5:
    case 6:
        add_any_operator(maker);
        return;
    default:
        maker->latest = add_map(maker, read_latest(maker, INPUT_X), DIV);
    }
}

static void add_fold(struct maker *maker, enum op_kind kind) {
    if (is_float(maker->latest->operand.dtype) && !sometimes(maker, 4))
        keep_finite(maker);
    struct op *op = begin_step(maker, kind, read_latest(maker, INPUT_X));
    /* Some folds refuse an empty axis. */
    if (sometimes(maker, 2) && shape_count(&op->shape))
        op->fold = random_below(&maker->random, kind == SCAN ? SCAN_FOLDS : FOLDS);
    op->has_axis = op->shape.ndim > 0 && !sometimes(maker, 4);
    op->axis = (int)random_below(&maker->random, op->shape.ndim);
    op->reverse = kind == SCAN && sometimes(maker, 3);
    op->exclusive = kind == SCAN && sometimes(maker, 3);
    if (sometimes(maker, 5) && !op_is_argmin_or_argmax(op))
        op->out_dtype = op_gives_float(op) ? VKM_F32 : any_type(maker);
    end_step(maker, NULL);
}

/* Keeps the elements of the latest result, or of the first input, where that result is the greater
 * of it and a new input. */
static void add_compact(struct maker *maker) {
    struct chain_value *values = maker->latest, *first = maker->chain->values;
    struct op *op = begin_step(maker, MAP, read_whole(maker, INPUT_X, values));
    op->map = GT;
    op->second =
        read_whole(maker, INPUT_SECOND, add_input(maker, values->operand, (struct placement){0}));
    struct chain_value *mask = end_step(maker, NULL);
    if (same_shape(&first->operand.shape, &mask->operand.shape) && sometimes(maker, 3))
        values = first;
    op = begin_step(maker, COMPACT, read_whole(maker, INPUT_X, values));
    op->second = read_whole(maker, INPUT_SECOND, mask);
    end_step(maker, NULL);
}

/* The client asks for each result that no step reads, and for a few that one does. */
static void place_outputs(struct maker *maker) {
    for (size_t i = 0; i < maker->chain->step_count; i++) {
        const struct chain_step *step = &maker->chain->steps[i];
        struct chain_value *value = step->writes;
        if (!value->is_result || (value->is_read && !sometimes(maker, 20)))
            continue;
        unsigned layouts = value->is_read || step->op.kind == COMPACT ? 1 : BROADCAST;
        unsigned storage = (unsigned)random_below(&maker->random, STORAGES);
        give_array(maker, value, any_placement(&maker->random, layouts, storage), NULL);
    }
}

bool random_chain_create(struct run *run, struct random_chain *chain, const struct spec *spec,
                         const struct chain_recipe *recipe) {
    struct maker maker = {run, chain, recipe, {spec->seed}, .usual_type = spec->op.dtype};
    read_whole(&maker, INPUT_X, add_input(&maker, op_input(&spec->op, INPUT_X), spec->x));
    maker.next.op = spec->op;
    maker.latest = end_step(&maker, NULL);
    while (chain->step_count < recipe->steps)
        add_random_step(&maker);
    if (recipe->ending == COMPACT)
        add_compact(&maker);
    else if (recipe->ending == MAP)
        add_map(&maker, read_latest(&maker, INPUT_X), DIV);
    else
        add_fold(&maker, recipe->ending);
    place_outputs(&maker);
    return !maker.failed;
}

void random_chain_free(struct random_chain *chain) {
    for (size_t i = 0; i < chain->value_count; i++)
        array_free(&chain->values[i].array);
}

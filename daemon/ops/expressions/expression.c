#include "daemon/ops/expressions/expression.h"

#include <string.h>
#include <sys/param.h>

#include "proto/dtype.h"

void expression_start(struct expression *expression, const struct layout *shape) {
    expression->layout = layout_dense_like(shape, VKM_U8);
    expression->result = (struct value){0};
    expression->is_too_long = expression->has_loop = false;
    expression->source_count = expression->length = 0;
}

/* Two inputs of one step never count as the same, so a step's own plan suits any buffers. */
static bool is_same_array(const struct expression_source *a, const struct expression_source *b) {
    if (a->step == b->step && a->base == b->base)
        return true;
    if (!a->dtype)
        return true;
    return a->operand && b->operand && (a->step != OWN_STEP || b->step != OWN_STEP) &&
           operands_start_together(a->operand, b->operand);
}

/* The source's strides are for `shape`, which broadcasts to the expression's. */
static struct value add_source(struct expression *expression, struct expression_source source,
                               const struct layout *shape) {
    uint32_t added = expression->layout.ndim - shape->ndim;
    for (uint32_t axis = VKM_MAX_DIMS; axis-- > 0;) {
        bool steps = axis >= added && axis - added < shape->ndim && shape->shape[axis - added] != 1;
        source.strides[axis] = steps ? source.strides[axis - added] : 0;
    }
    struct value value = {0, source.dtype ? source.dtype : VKM_U64};
    for (; value.index < expression->source_count; value.index++) {
        const struct expression_source *known = &expression->sources[value.index];
        if (known->dtype == source.dtype && known->offset == source.offset &&
            memcmp(known->strides, source.strides, sizeof source.strides) == 0 &&
            is_same_array(known, &source))
            return value;
    }
    if (value.index == MAX_SOURCES) {
        expression->is_too_long = true;
        return (struct value){0, value.dtype};
    }
    expression->sources[expression->source_count++] = source;
    return value;
}

static bool is_same_instruction(const struct instruction *a, const struct instruction *b) {
    return a->op == b->op && a->result == b->result && a->scalar == b->scalar &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

static struct value add_instruction(struct expression *expression, struct instruction instruction) {
    uint32_t index = 0, scalars = 0;
    for (; index < expression->length; index++) {
        if (is_same_instruction(&expression->instructions[index], &instruction))
            return (struct value){MAX_SOURCES + index, instruction.result};
        scalars += expression->instructions[index].op == OPERATOR_SCALAR;
    }
    if (index == MAX_INSTRUCTIONS ||
        (instruction.op == OPERATOR_SCALAR && scalars == MAX_SCALARS)) {
        expression->is_too_long = true;
        return (struct value){0, instruction.result};
    }
    expression->instructions[expression->length++] = instruction;
    return (struct value){MAX_SOURCES + index, instruction.result};
}

struct value expression_read(struct expression *expression, struct expression_source source,
                             const struct layout *layout) {
    source.dtype = layout->dtype;
    for (uint32_t axis = 0; axis < layout->ndim; axis++)
        source.strides[axis] = layout->strides[axis] * dtype_size(layout->dtype);
    return add_source(expression, source, layout);
}

struct value expression_include(struct expression *expression, const struct expression *other) {
    struct value moved[MAX_SOURCES + MAX_INSTRUCTIONS];
    for (uint32_t i = 0; i < other->source_count; i++)
        moved[i] = add_source(expression, other->sources[i], &other->layout);
    for (uint32_t i = 0; i < other->length; i++) {
        struct instruction instruction = other->instructions[i];
        for (int k = 0; k < 3 && instruction.operands[k].dtype; k++)
            instruction.operands[k] = moved[instruction.operands[k].index];
        moved[MAX_SOURCES + i] = add_instruction(expression, instruction);
    }
    expression->has_loop |= other->has_loop;
    return moved[other->result.index];
}

struct value expression_position(struct expression *expression) {
    struct expression_source source = {.step = OWN_STEP};
    memcpy(source.strides, expression->layout.strides, sizeof source.strides);
    return add_source(expression, source, &expression->layout);
}

struct value expression_scalar(struct expression *expression, vkm_dtype dtype, uint64_t bits) {
    return add_instruction(
        expression, (struct instruction){.op = OPERATOR_SCALAR, .result = dtype, .scalar = bits});
}

struct value expression_convert(struct expression *expression, struct value value,
                                vkm_dtype dtype) {
    if (value.dtype == dtype)
        return value;
    return add_instruction(expression,
                           (struct instruction){.op = OPERATOR_CONVERT, {value}, .result = dtype});
}

struct value expression_apply(struct expression *expression, uint32_t op, struct value a,
                              struct value b, vkm_dtype result) {
    return add_instruction(expression, (struct instruction){.op = op, {a, b}, .result = result});
}

struct value expression_select(struct expression *expression, struct value condition,
                               struct value a, struct value b) {
    return add_instruction(
        expression,
        (struct instruction){.op = OPERATOR_SELECT, {condition, a, b}, .result = a.dtype});
}

uint32_t expression_source_bytes(const struct expression *expression) {
    uint32_t bytes = 0;
    for (uint32_t i = 0; i < expression->source_count; i++)
        bytes += expression->sources[i].dtype ? dtype_size(expression->sources[i].dtype) : 0;
    return bytes;
}

/* A GPU has instructions that divide, and find roots and exponentials, but only for f32. The
 * operators from OPERATOR_POW on are long routines for every type. */
static bool is_slow(const struct instruction *instruction) {
    const uint32_t op = instruction->op;
    if (op == OPERATOR_DIV || op == OPERATOR_EXP || op == OPERATOR_SQRT)
        return dtype_size(instruction->result) > sizeof(float);
    return op >= OPERATOR_POW;
}

bool expression_is_costly(const struct expression *expression) {
    enum { LONGEST_CHEAP = 4 };
    bool is_costly = expression->length > LONGEST_CHEAP;
    for (uint32_t i = 0; i < expression->length; i++)
        is_costly |= is_slow(&expression->instructions[i]);
    return is_costly;
}

/* A source's axes, the fastest first. Axes that continue one another are merged. */
struct digits {
    uint32_t count;
    uint64_t lengths[VKM_MAX_DIMS], strides[VKM_MAX_DIMS];
    uint64_t reached[VKM_MAX_DIMS]; /* the highest index on each axis that the view takes */
};

static struct digits digits_of(const struct layout *shape, const uint64_t *strides) {
    struct digits digits = {0};
    for (uint32_t axis = shape->ndim; axis-- > 0;) {
        uint32_t last = digits.count - 1;
        if (shape->shape[axis] == 1)
            continue;
        if (digits.count && strides[axis] == digits.strides[last] * digits.lengths[last]) {
            digits.lengths[last] *= shape->shape[axis];
        } else {
            digits.lengths[digits.count] = shape->shape[axis];
            digits.strides[digits.count++] = strides[axis];
        }
    }
    return digits;
}

/* Returns how far a source moves when the position moves by `distance`, which the view does `times`
 * times. */
static uint64_t advance(struct digits *digits, uint64_t distance, uint64_t times) {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < digits->count; i++) {
        uint64_t digit = distance % digits->lengths[i];
        distance /= digits->lengths[i];
        bytes += digit * digits->strides[i];
        digits->reached[i] += digit * times;
    }
    return bytes;
}

/* A view has strides in a source if none of its steps carries from one of the source's axes into
 * the next. The view lies within the result, so no product here overflows. */
static bool view_source(struct expression_source *source, const struct layout *shape,
                        const struct layout *view, uint64_t first) {
    struct digits digits = digits_of(shape, source->strides);
    source->offset += advance(&digits, first, 1);
    memset(source->strides, 0, sizeof source->strides);
    for (uint32_t axis = 0; axis < view->ndim; axis++) {
        if (view->shape[axis] > 1)
            source->strides[axis] = advance(&digits, view->strides[axis], view->shape[axis] - 1);
    }
    for (uint32_t i = 0; i < digits.count; i++) {
        if (digits.reached[i] >= digits.lengths[i])
            return false;
    }
    return true;
}

bool expression_view(struct expression *expression, const struct layout *view, uint64_t offset) {
    for (uint32_t i = 0; view->elements && i < expression->source_count; i++) {
        if (!view_source(&expression->sources[i], &expression->layout, view,
                         offset / dtype_size(view->dtype)))
            return false;
    }
    expression->layout = layout_dense_like(view, VKM_U8);
    return true;
}

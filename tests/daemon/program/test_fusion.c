/* Tests which steps of a chain are fused, and that a view of an expression finds the right bytes.
 */
#include "daemon/program/program.h"
#include "proto/bounds.h"
#include "tests/ops/plans.h"
#include "tests/support/unit.h"

static struct step steps[PROTO_MAX_STEPS];
static uint32_t step_count;

static struct operand in_buffer(uint64_t handle, struct operand operand) {
    operand.buffer = handle;
    return operand;
}

static struct operand floats(uint64_t handle, size_t ndim, const uint64_t *shape) {
    return in_buffer(handle, tensor(VKM_F32, ndim, shape));
}

/* Adds a step whose result only later steps read, and returns a link to that. */
static struct operand add(struct step step) {
    step.outputs[0].given = step.outputs[0].kept = step.outputs[0].unlisted = true;
    steps[step_count] = step;
    return (struct operand){.given = true, .linked = true, .source_step = (uint8_t)step_count++};
}

static void deliver(struct step step, uint64_t handle) {
    step.outputs[0] = (struct operand){.given = true, .buffer = handle};
    steps[step_count++] = step;
}

static struct step pair(enum operation_id id, struct operand first, struct operand second) {
    struct step step = step_of(id, first);
    step.inputs[1] = second;
    return step;
}

static struct step map(enum map_op op, struct operand a, struct operand b) {
    struct step step = pair(OPERATION_MAP, a, b);
    step.options[OPTION_OP] = choice(op);
    return step;
}

static struct operand viewed(struct operand link, size_t ndim, const uint64_t *shape,
                             const uint64_t *strides) {
    link.has_shape = link.layout.has_strides = true;
    link.layout.ndim = (uint32_t)ndim;
    memcpy(link.layout.shape, shape, ndim * sizeof *shape);
    memcpy(link.layout.strides, strides, ndim * sizeof *strides);
    return link;
}

/* Plans the steps so far, and returns their scratch. `expected` has an F for each fused step, and
 * a dot for each that runs. */
static uint64_t assert_fused(const struct gpu_traits *device, const char *expected) {
    const struct tuning tuning = tuning_for(device);
    struct program *program = program_create();
    struct error error = {0};
    program->request = (struct request){
        .command = COMMAND_RUN, .steps = malloc(sizeof steps), .step_count = step_count};
    memcpy(program->request.steps, steps, sizeof steps);
    step_count = 0;
    if (!program_check(program, &tuning, &error) || !program_plan(program, &tuning, &error))
        fail_msg("refused: %s", error.message);
    char found[PROTO_MAX_STEPS + 1] = "";
    for (uint32_t i = 0; i < program->request.step_count; i++) {
        found[i] = program->steps[i].is_fused ? 'F' : '.';
        if (!program->steps[i].is_fused)
            assert_fits_device(&program->steps[i].plan, device);
    }
    uint64_t scratch = program->scratch_size;
    program_release(program);
    assert_string_equal(found, expected);
    return scratch;
}

TEST(a_broadcast_product_is_not_stored) {
    for (int round = 0; round < 500; round++) {
        const struct gpu_traits device = draw_device();
        uint64_t shape[2];
        draw_shape(shape, 2, 34);
        struct operand product =
            add(map(MAP_MUL, floats(1, SHAPE(shape[0], 1)), floats(2, SHAPE(shape[1]))));
        struct step fold = step_of(below(2) ? OPERATION_REDUCE : OPERATION_SCAN, product);
        fold.options[OPTION_OP] = choice((unsigned)below(FOLD_MAX + 1));
        fold.options[OPTION_AXIS] = integer((int64_t)below(2));
        deliver(fold, 3);
        assert_in_range(assert_fused(&device, "F."), 0,
                        shape[0] * shape[1] * sizeof(float) / 2 + 4096);
    }
}

TEST(a_selection_computes_its_values_and_its_mask) {
    struct operand a = floats(1, SHAPE(5000)), b = floats(2, SHAPE(5000));
    struct operand values = add(map(MAP_ADD, a, b)), mask = add(map(MAP_LT, a, b));
    struct operand chosen = add(pair(OPERATION_COMPACT, values, mask));
    deliver(step_of(OPERATION_REDUCE, add(map(MAP_MUL, chosen, chosen))), 3);
    assert_fused(&without_f64, "FF.F.");
}

TEST(a_result_that_one_reader_needs_stored_is_computed_once) {
    struct operand sum = add(map(MAP_ADD, floats(1, SHAPE(5000)), floats(2, SHAPE(5000))));
    deliver(step_of(OPERATION_REDUCE, sum), 3);
    deliver(step_of(OPERATION_SORT, sum), 4);
    assert_fused(&nvidia, "...");
}

TEST(a_plain_copy_is_stored_and_a_conversion_is_not) {
    struct step copy = step_of(OPERATION_COPY, floats(1, SHAPE(5000)));
    struct step conversion = step_of(OPERATION_COPY, add(copy));
    conversion.options[OPTION_OUT_DTYPE] = dtype_choice(VKM_F64);
    deliver(step_of(OPERATION_REDUCE, add(conversion)), 2);
    assert_fused(&nvidia, ".F.");
}

TEST(a_long_run_is_cut_where_an_expression_is_full) {
    struct operand x = floats(1, SHAPE(5000)), value = x;
    for (int i = 0; i < 30; i++)
        value = add(map(MAP_MUL, value, x));
    deliver(step_of(OPERATION_REDUCE, value), 2);
    assert_fused(&nvidia, "FFFFFFFFFFFFFFFFFFFFFFF.FFFFFF.");

    value = x;
    for (uint64_t handle = 2; handle < 10; handle++)
        value = add(map(MAP_ADD, value, floats(handle, SHAPE(5000))));
    deliver(step_of(OPERATION_REDUCE, value), 10);
    assert_fused(&nvidia, "FFFF.FFF.");
}

TEST(a_scan_takes_only_an_expression_of_few_sources) {
    for (uint64_t count = 4; count <= 5; count++) {
        struct operand value = floats(1, SHAPE(5000));
        for (uint64_t handle = 2; handle <= count; handle++)
            value = add(map(MAP_ADD, value, floats(handle, SHAPE(5000))));
        deliver(step_of(OPERATION_SCAN, value), 10);
        assert_fused(&nvidia, count == 4 ? "FFF." : "FFF..");
    }
}

TEST(a_step_is_not_moved_past_a_write_to_its_input) {
    struct operand a = floats(1, SHAPE(64, 64)), b = floats(2, SHAPE(64, 64));
    struct operand sum = add(map(MAP_ADD, a, b));
    deliver(map(MAP_MUL, b, a), 2);
    deliver(step_of(OPERATION_REDUCE, sum), 3);
    assert_fused(&nvidia, "...");

    deliver(step_of(OPERATION_SCAN, add(map(MAP_ADD, a, b))), 1);
    assert_fused(&nvidia, "..");

    deliver(map(MAP_MUL, add(map(MAP_ADD, a, b)), b), 1);
    assert_fused(&nvidia, "F.");

    struct operand first_row = viewed(add(map(MAP_ADD, a, b)), SHAPE(64, 64), (uint64_t[]){0, 1});
    deliver(map(MAP_MUL, first_row, b), 1);
    assert_fused(&nvidia, "..");
}

static uint64_t offset_at(const struct layout *shape, const uint64_t *strides, uint64_t position) {
    uint64_t offset = 0;
    for (uint32_t axis = shape->ndim; axis-- > 0; position /= shape->shape[axis])
        offset += position % shape->shape[axis] * strides[axis];
    return offset;
}

static struct layout draw_layout(uint64_t longest, uint64_t widest_stride) {
    struct layout layout = {.dtype = VKM_U8, .ndim = (uint32_t)below(4), .has_strides = true};
    for (uint32_t axis = 0; axis < layout.ndim; axis++) {
        layout.shape[axis] = 1 + below(longest);
        layout.strides[axis] = below(widest_stride + 1);
    }
    assert_true(layout_resolve(&layout, UNREAD_ERROR));
    return layout;
}

TEST(a_view_of_an_expression_reads_what_the_stored_result_would_hold) {
    int checked = 0;
    for (int round = 0; round < 100000; round++) {
        const struct layout array = draw_layout(6, 6), view = draw_layout(4, 12);
        if (view.span > array.elements)
            continue;
        uint64_t first = below(array.elements - view.span + 1);
        struct expression expression;
        expression_start(&expression, &array);
        expression_read(&expression, (struct expression_source){.base = BASE_INPUT}, &array);
        if (!expression_view(&expression, &view, first))
            continue;
        const struct expression_source *source = &expression.sources[0];
        for (uint64_t i = 0; i < view.elements; i++)
            assert_int_equal(
                source->offset + offset_at(&view, source->strides, i),
                offset_at(&array, array.strides, first + offset_at(&view, view.strides, i)));
        checked += view.elements > 1;
    }
    assert_true(checked > 3000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_broadcast_product_is_not_stored),
        cmocka_unit_test(a_selection_computes_its_values_and_its_mask),
        cmocka_unit_test(a_result_that_one_reader_needs_stored_is_computed_once),
        cmocka_unit_test(a_plain_copy_is_stored_and_a_conversion_is_not),
        cmocka_unit_test(a_long_run_is_cut_where_an_expression_is_full),
        cmocka_unit_test(a_scan_takes_only_an_expression_of_few_sources),
        cmocka_unit_test(a_step_is_not_moved_past_a_write_to_its_input),
        cmocka_unit_test(a_view_of_an_expression_reads_what_the_stored_result_would_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

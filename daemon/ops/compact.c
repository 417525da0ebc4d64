/* compact and runs, which differ in what they mark and in what they write for it. */
#include "daemon/ops/dense.h"
#include "daemon/ops/fold.h"
#include "daemon/ops/keys.h"
#include "daemon/ops/operation.h"

enum { X, MASK };

/* As in shaders/compact/marks.glsl. */
struct marks {
    uint64_t places;
    struct array words, counts;
};

static const struct shader *by_size(const struct shader *modules, vkm_dtype dtype) {
    return &modules[dtype_size(dtype) == 8 ? ACC_U64 : ACC_U32];
}

static void bind_marks(struct dispatch *dispatch, const struct marks *marks) {
    dispatch->kernel.constants[ID_WORK_TYPE] = marks->counts.dtype;
    dispatch_bind(dispatch, ARG_MASK, marks->words);
    dispatch_bind(dispatch, ARG_CARRY, marks->counts);
}

static struct marks build_marks(struct builder *builder, const struct step *step, unsigned input,
                                uint32_t mode) {
    const struct layout *layout = &step->inputs[input].layout;
    struct array in = dense_form(builder, step_input(step, input), layout, layout->dtype);
    in.dtype = dtype_is_float(in.dtype) ? in.dtype : bits_dtype(in.dtype);
    struct tile_shape shape = builder->tuning->pick_tile;
    struct marks marks = {.places = layout->elements + (mode == MARK_RUNS)};
    struct dispatch *dispatch = build_striped(builder, by_size(mark_modules, in.dtype),
                                              marks.places, shape, in, (struct array){0});
    uint64_t threads = (uint64_t)dispatch->args.groups * shape.threads;
    struct view subgroups = {1, threads / builder->tuning->subgroup_size, 1};
    marks.words = build_scratch(builder, VKM_U32, (struct view){1, threads, 1});
    marks.counts = build_scratch(builder, marks.places > UINT32_MAX ? VKM_U64 : VKM_U32, subgroups);
    bind_marks(dispatch, &marks);
    dispatch->kernel.constants[ID_MODE] = mode;
    dispatch->args.inner = layout->elements;
    build_starts(builder, marks.counts, subgroups.extent);
    return marks;
}

/* No copy can follow, since the length is not known. So each place gets a kernel of its own. */
static void build_picks(struct builder *builder, const struct step *step, const struct marks *marks,
                        struct array in) {
    const struct operand *output = &step->outputs[0];
    in.dtype = bits_dtype(in.dtype);
    for (int kept = output->unlisted; kept <= output->kept; kept++) {
        struct array out = {.base = kept ? BASE_KEPT : BASE_OUTPUT,
                            .dtype = bits_dtype(output->layout.dtype)};
        struct dispatch *dispatch =
            build_striped(builder, by_size(pick_modules, out.dtype), marks->places,
                          builder->tuning->pick_tile, in, out);
        bind_marks(dispatch, marks);
        dispatch_bind(dispatch, ARG_SIDE_OUT, (struct array){.base = BASE_LENGTH});
        dispatch->args.inner = output->layout.shape[0];
        dispatch->args.scalar = kept ? 1 : output->layout.strides[0];
    }
}

static struct layout at_most(uint64_t length) {
    return (struct layout){.ndim = 1, .shape = {length}, .varying = 1};
}

static bool check_compact(const struct step *step, const struct tuning *tuning,
                          struct layout *result, struct error *error) {
    (void)tuning;
    const struct layout *x = &step->inputs[X].layout;
    *result = at_most(x->elements);
    result->dtype = step_out_dtype(step, x->dtype);
    return check_same_shape(step, MASK, error);
}

static void plan_compact(const struct step *step, struct builder *builder) {
    struct array in = separate_input(builder, step, step->outputs[0].layout.dtype);
    struct marks marks = build_marks(builder, step, MASK, MARK_NOT_ZERO);
    build_picks(builder, step, &marks, in);
}

static bool check_runs(const struct step *step, const struct tuning *tuning, struct layout *result,
                       struct error *error) {
    (void)tuning;
    const struct layout *x = &step->inputs[X].layout;
    *result = at_most(x->elements + 1);
    return check_vector(step, X, error) &&
           check_whole_result(step, "offsets", x->elements, &result->dtype, error);
}

static void plan_runs(const struct step *step, struct builder *builder) {
    struct marks marks = build_marks(builder, step, X, MARK_RUNS);
    build_picks(builder, step, &marks, (struct array){0});
}

const struct operation_code compact_code = {check_compact, plan_compact};
const struct operation_code runs_code = {check_runs, plan_runs};

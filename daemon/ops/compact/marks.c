#include "daemon/ops/compact/marks.h"

#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/fold.h"
#include "daemon/ops/common/keys.h"

/* Only the 64-bit modules have a fused form. */
static enum accumulator accumulator_for(struct array in, vkm_dtype dtype) {
    return in.expression ? ACC_U64 : bits_accumulator(dtype);
}

static void bind_marks(struct dispatch *dispatch, const struct marks *marks) {
    dispatch->kernel.constants[ID_COUNT_TYPE] = marks->counts.dtype;
    dispatch_bind(dispatch, ARG_MARKS, marks->words);
    dispatch_bind(dispatch, ARG_MARK_COUNTS, marks->counts);
}

struct marks build_marks(struct builder *builder, const struct step *step, unsigned input,
                         uint32_t mode) {
    const struct layout *layout = &step->inputs[input].layout;
    struct array in = dense_form(builder, step_input(step, input), layout, layout->dtype);
    in.dtype = dtype_is_float(in.dtype) || in.expression ? in.dtype : bits_dtype(in.dtype);
    struct tile_shape shape = builder->tuning->pick_tile;
    struct marks marks = {.places = layout->elements + (mode == MARK_RUNS)};
    struct dispatch *dispatch = build_striped(builder, &mark_modules[accumulator_for(in, in.dtype)],
                                              marks.places, shape, in, NO_ARRAY);
    uint64_t threads = (uint64_t)dispatch->args.groups * shape.threads;
    uint64_t subgroups = threads / builder->tuning->subgroup_size;
    marks.words = build_scratch(builder, VKM_U32, threads);
    marks.counts = build_scratch(builder, marks.places > UINT32_MAX ? VKM_U64 : VKM_U32, subgroups);
    bind_marks(dispatch, &marks);
    dispatch->kernel.constants[ID_MODE] = mode;
    dispatch->args.INPUT_LENGTH = layout->elements;
    build_exclusive_sum(builder, marks.counts, subgroups);
    return marks;
}

/* The length is not known, so no copy can follow. The client's output and the copy that later steps
 * read each get a dispatch of their own. */
void build_picks(struct builder *builder, const struct step *step, const struct marks *marks,
                 struct array in) {
    const struct operand *output = &step->outputs[0];
    in.dtype = in.expression ? in.dtype : bits_dtype(in.dtype);
    for (int kept = output->unlisted; kept <= output->kept; kept++) {
        struct array out = {.base = kept ? BASE_KEPT : BASE_OUTPUT,
                            .dtype = bits_dtype(output->layout.dtype)};
        struct dispatch *dispatch =
            build_striped(builder, &pick_modules[accumulator_for(in, out.dtype)], marks->places,
                          builder->tuning->pick_tile, in, out);
        bind_marks(dispatch, marks);
        dispatch_bind(dispatch, ARG_LENGTH_OUT, (struct array){.base = BASE_LENGTH});
        dispatch->args.OUTPUT_CAPACITY = output->layout.shape[0];
        dispatch->args.OUTPUT_STRIDE = kept ? 1 : output->layout.strides[0];
    }
}

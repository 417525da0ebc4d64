#include "daemon/ops/compact/marks.h"

#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/fold.h"
#include "daemon/ops/common/keys.h"

static const struct shader *by_size(const struct shader *modules, vkm_dtype dtype) {
    return &modules[dtype_size(dtype) == 8 ? ACC_U64 : ACC_U32];
}

static void bind_marks(struct dispatch *dispatch, const struct marks *marks) {
    dispatch->kernel.constants[ID_WORK_TYPE] = marks->counts.dtype;
    dispatch_bind(dispatch, ARG_MASK, marks->words);
    dispatch_bind(dispatch, ARG_CARRY, marks->counts);
}

struct marks build_marks(struct builder *builder, const struct step *step, unsigned input,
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
void build_picks(struct builder *builder, const struct step *step, const struct marks *marks,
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

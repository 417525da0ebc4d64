#include "tests/conformance/cases/factors.h"

const uint64_t shape_classes[NO_DIMS][3][2] = {
    {{1, 5}, {0, 0}, {1, 3}},         /* an empty axis */
    {{0, 0}, {1, 5}, {1, 3}},         /* no lines */
    {{1, 300}, {1, 1}, {1, 2}},       /* nothing to fold */
    {{1, 700}, {2, 16}, {1, 1}},      /* short rows */
    {{2, 40}, {17, 1000}, {1, 1}},    /* rows of up to a small tile */
    {{1, 3}, {33000, 40000}, {1, 1}}, /* rows of several tiles on any device */
    {{1, 20}, {2, 60}, {2, 31}},      /* narrow columns */
    {{1, 3}, {2, 60}, {32, 300}},     /* wide columns */
    {{1, 2}, {4100, 9000}, {2, 7}},   /* long narrow columns */
    {{1, 2}, {520, 700}, {32, 70}},   /* long wide columns */
};

void choose_shape(unsigned class, struct random *random, struct spec *spec) {
    struct shape *shape = &spec->op.shape;
    if (class == MANY_DIMS) {
        shape->ndim = (uint32_t)random_between(random, 4, VKM_MAX_DIMS);
        for (uint32_t d = 0; d < shape->ndim; d++)
            shape->dims[d] = random_between(random, 1, 12 - shape->ndim);
        spec->op.axis = (int)random_below(random, shape->ndim);
    }
    for (int part = 0; class < NO_DIMS && part < 3; part++) {
        const uint64_t *range = shape_classes[class][part];
        uint64_t length = random_between(random, range[0], range[1]);
        if (length > 8 && one_in(random, 3))
            length -= length % 8; /* for the kernels that load vectors */
        if (part == 1)
            spec->op.axis = (int)shape->ndim;
        if (part == 1 || length != 1 || one_in(random, 4))
            shape->dims[shape->ndim++] = length;
    }
}

struct shape choose_broadcast(struct shape shape, struct random *random) {
    struct shape smaller_shape = {0};
    uint32_t first = one_in(random, 2) ? 0 : (uint32_t)random_between(random, 0, shape.ndim);
    for (uint32_t d = first; d < shape.ndim; d++)
        smaller_shape.dims[smaller_shape.ndim++] = one_in(random, 2) ? 1 : shape.dims[d];
    return smaller_shape;
}

bool choose_axis(enum axis_form form, struct spec *spec) {
    int ndim = spec->op.shape.ndim ? (int)spec->op.shape.ndim : 1;
    spec->op.has_axis = form != LEFT_OUT && spec->op.kind != COPY;
    if (form == FROM_END)
        spec->op.axis -= ndim;
    return form != LEFT_OUT || spec->op.kind == REDUCE || spec->op.axis == ndim - 1;
}

struct placement choose_placement(unsigned layout, unsigned storage, struct random *random) {
    if (storage >= ALIGNED)
        return (struct placement){.layout = layout,
                                  .memory = one_in(random, 3) ? SHARED : RESIDENT};
    return (struct placement){layout, storage, (unsigned)random_between(random, 1, 7)};
}

struct placement any_placement(struct random *random, unsigned layouts, unsigned storage) {
    return choose_placement(one_in(random, 2) ? DENSE : (unsigned)random_below(random, layouts),
                            storage, random);
}

void choose_segments(enum segmentation segmentation, struct random *random, struct spec *spec) {
    static const uint64_t most_elements[] = {127, 30000, 30000, 60000},
                          most_segments[] = {20, 300, 9000};
    uint64_t most = PICK(random, most_elements), length = random_between(random, most / 2, most);
    most = PICK(random, most_segments);
    uint64_t count = random_between(random, 2, most);
    struct operand segments = {.shape = SHAPE(count + 1)};
    do
        segments.dtype = all_types[random_below(random, INTEGER_TYPES)];
    while (highest(segments.dtype) < length);
    unsigned storage = (unsigned)random_below(random, STORAGES);
    spec->segments = any_placement(random, PACKED4 + 1, storage);
    spec->op.shape = SHAPE(length);
    spec->op.segments = segments;
    spec->segmentation = segmentation;
}

struct bits choose_bits(struct random *random, vkm_dtype type, unsigned widest) {
    unsigned all = type_bits(type);
    unsigned width = (unsigned)random_between(random, 1, widest < all ? widest : all);
    unsigned low = (unsigned)random_between(random, 0, all - width);
    return (struct bits){low, low + width};
}

static struct placement near_guards(struct random *random, enum memory memory, bool skewed) {
    return (struct placement){DENSE, memory, skewed ? (unsigned)random_below(random, 8) : 0};
}

struct spec vary_keys_and_placements(struct random *random, struct spec spec, struct shape shape) {
    /* Only in a buffer do the guards lie next to what a kernel touches. */
    enum memory memory = one_in(random, 4) ? SHARED : RESIDENT;
    bool skewed = one_in(random, 3);
    spec.op.shape = shape;
    spec.pattern = one_in(random, 4) ? RANDOM : random_below(random, PATTERNS);
    spec.op.descending = op_sorts(&spec.op) && one_in(random, 2);
    spec.x = near_guards(random, memory, skewed);
    spec.second = near_guards(random, memory, skewed);
    spec.out = near_guards(random, memory, skewed);
    spec.indices_out = near_guards(random, memory, skewed);
    spec.values_out = near_guards(random, memory, skewed);
    spec.segments = spec.second;
    return spec;
}

#include "factors.h"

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
    struct shape *shape = &spec->shape;
    if (class == MANY_DIMS) {
        shape->ndim = (uint32_t)random_between(random, 4, VKM_MAX_DIMS);
        for (uint32_t d = 0; d < shape->ndim; d++)
            shape->dims[d] = random_between(random, 1, 12 - shape->ndim);
        spec->axis = (int)random_below(random, shape->ndim);
    }
    for (int part = 0; class < NO_DIMS && part < 3; part++) {
        const uint64_t *range = shape_classes[class][part];
        uint64_t length = random_between(random, range[0], range[1]);
        if (length > 8 && one_in(random, 3))
            length -= length % 8; /* for the kernels that load vectors */
        if (part == 1)
            spec->axis = (int)shape->ndim;
        if (part == 1 || length != 1 || one_in(random, 4))
            shape->dims[shape->ndim++] = length;
    }
}

bool choose_axis(enum axis_form form, struct spec *spec) {
    int ndim = spec->shape.ndim ? (int)spec->shape.ndim : 1;
    spec->has_axis = form != LEFT_OUT && spec->operation != COPY;
    if (form == FROM_END)
        spec->axis -= ndim;
    return form != LEFT_OUT || spec->operation == REDUCE || spec->axis == ndim - 1;
}

struct place choose_place(unsigned layout, unsigned home, struct random *random) {
    if (home >= ALIGNED)
        return (struct place){.layout = layout, .memory = one_in(random, 3) ? SHARED : RESIDENT};
    return (struct place){layout, home, (unsigned)random_between(random, 1, 7)};
}

struct place any_place(struct random *random, unsigned layouts, unsigned home) {
    return choose_place(one_in(random, 2) ? DENSE : (unsigned)random_below(random, layouts), home,
                        random);
}

void choose_cut(enum cut cut, struct random *random, struct spec *spec) {
    static const uint64_t most_elements[] = {127, 30000, 30000, 60000},
                          most_segments[] = {20, 300, 9000};
    uint64_t most = PICK(random, most_elements), length = random_between(random, most / 2, most);
    most = PICK(random, most_segments);
    uint64_t count = random_between(random, 2, most);
    struct operand segments = {.shape = SHAPE(count + 1)};
    do
        segments.dtype = all_types[random_below(random, INTEGER_TYPES)];
    while (highest(segments.dtype) < length);
    unsigned home = (unsigned)random_below(random, HOMES);
    segments.place = any_place(random, PACKED4 + 1, home);
    spec->shape = SHAPE(length);
    spec->segments = segments;
    spec->cut = cut;
}

struct bits choose_bits(struct random *random, vkm_dtype type, unsigned widest) {
    unsigned all = type_bits(type);
    unsigned width = (unsigned)random_between(random, 1, widest < all ? widest : all);
    unsigned low = (unsigned)random_between(random, 0, all - width);
    return (struct bits){low, low + width};
}

static struct place near_guards(struct random *random, enum memory memory, bool skewed) {
    return (struct place){DENSE, memory, skewed ? (unsigned)random_below(random, 8) : 0};
}

struct spec vary_keys_and_places(struct random *random, struct spec spec, struct shape shape) {
    /* Only in a buffer do the guards lie next to what a kernel touches. */
    enum memory memory = one_in(random, 4) ? SHARED : RESIDENT;
    bool skewed = one_in(random, 3);
    spec.shape = shape;
    spec.pattern = one_in(random, 4) ? RANDOM : random_below(random, PATTERNS);
    spec.descending = spec_sorts(&spec) && one_in(random, 2);
    spec.x = near_guards(random, memory, skewed);
    spec.values = near_guards(random, memory, skewed);
    spec.out = near_guards(random, memory, skewed);
    spec.indices_out = near_guards(random, memory, skewed);
    spec.values_out = near_guards(random, memory, skewed);
    spec.second.place = spec.segments.place = spec.mask = spec.values;
    return spec;
}

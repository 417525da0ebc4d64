/* The builder, with which an operation adds dispatches and scratch memory to its plan. */
#pragma once

#include "daemon/ops/common/geometry.h"
#include "daemon/ops/common/plan.h"
#include "daemon/ops/expressions/expression.h"
#include "shaders/lib/args.h"

/* Elements of one type, at an offset from one of the plan's bases. */
struct array {
    enum plan_base base;
    uint64_t offset;
    vkm_dtype dtype;
    bool in_host;                 /* It is an output that kernels reach across the bus. */
    const struct layout *strided; /* NULL if it is dense. Only build_tiled() takes any other. */
    /* If this is set, the array has no memory, and is the expression's result converted to `dtype`.
     * Only a shader with a fused form takes such an array, as its first input. */
    const struct expression *expression;
};

#define NO_ARRAY ((struct array){0})

/* A plan under construction. It lives on the stack of ops_plan(). */
struct builder {
    const struct tuning *tuning;
    struct plan plan;
    uint32_t capacity;
    uint32_t
        zeroed_bytes; /* the bytes of dispatch_args.zeroed_bytes that the plan's scans have taken */
    uint64_t settled_cost; /* the part of the plan's cost that its dispatches have been given */
    bool out_of_memory;
    struct dispatch dummy; /* returned once memory has run out, so that planners need not check */
};

/* Gives the last dispatch whatever has been added to the plan's cost since that dispatch was. */
void build_settle_cost(struct builder *builder);

/* Returns the accumulator of a kernel that works in f64. */
static inline enum accumulator f64_accumulator(const struct tuning *tuning) {
    return tuning->has_f64 ? ACC_F64 : ACC_EMULATED;
}

/* Returns the accumulator of a kernel that works on the bits of `dtype`. */
static inline enum accumulator bits_accumulator(vkm_dtype dtype) {
    return dtype_size(dtype) == 8 ? ACC_U64 : ACC_U32;
}

/* Returns the tile of a kernel that is dispatched by build_flat(). */
static inline struct tile_shape flat_shape(const struct tuning *tuning) {
    return (struct tile_shape){tuning->threads, 0};
}

/* The receiver of the kernels that are built ahead of any job: see catalogue.h. */
struct kernel_list {
    const struct tuning *tuning;
    void (*visit)(void *context, const struct kernel *kernel);
    void *context;
    bool is_fused; /* The functions below list the fused form of each shader that has one. */
};

/* Lists the general kernel of one module with the given tile, unless the device cannot use it. */
void list_module(const struct kernel_list *list, const struct shader *modules,
                 enum accumulator accumulator, struct tile_shape shape);
/* Calls list_module() for every accumulator. */
void list_kernel(const struct kernel_list *list, const struct shader *modules,
                 struct tile_shape shape);
/* Lists a kernel with each tile that a radix pass can have. */
void list_radix_kernel(const struct kernel_list *list, const struct shader *modules);

/* Reserves scratch for `count` elements. It holds other jobs' bytes until it is written. */
struct array build_scratch(struct builder *builder, vkm_dtype dtype, uint64_t count);

/* The next four add a dispatch and return it. The pointer is valid until another is added. */

/* Adds a kernel with a thread for each of `count` things. */
struct dispatch *build_flat(struct builder *builder, const struct shader *shader, uint64_t count,
                            struct array in, struct array out);
/* Adds a kernel of shaders/lib/stripes.glsl on `count` things, with at least one workgroup. */
struct dispatch *build_striped(struct builder *builder, const struct shader *shader, uint64_t count,
                               struct tile_shape shape, struct array in, struct array out);
/* Adds a kernel of shaders/tiles/tile.glsl, with a workgroup for each tile of the geometry. */
struct dispatch *build_tiled(struct builder *builder, const struct shader *modules,
                             const struct geometry *geometry, struct array in, struct array out);
/* Adds a copy of `model`, which must not itself lie in the plan. */
struct dispatch *build_duplicate(struct builder *builder, const struct dispatch *model);
/* Adds a kernel that writes an expression's result, converted to the type of `out`. */
void build_evaluation(struct builder *builder, const struct expression *expression,
                      struct array out);
/* Makes `runs` workgroups of a tiled kernel share each line's tiles, in rounds. */
void dispatch_in_runs(struct dispatch *dispatch, uint64_t runs);
/* Zeroes the scratch from the start of `first` to the end of all that has been reserved. */
void build_clear(struct builder *builder, struct array first);

void dispatch_bind(struct dispatch *dispatch, unsigned slot, struct array array);

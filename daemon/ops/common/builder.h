/* Adding dispatches and scratch memory to a plan. */
#ifndef OPS_BUILDER_H
#define OPS_BUILDER_H

#include "daemon/ops/common/geometry.h"
#include "daemon/ops/common/plan.h"

/* Elements of one type at a place that the plan can name. All zeroes is "none". */
struct array {
    enum plan_base base;
    uint64_t offset;
    vkm_dtype dtype;
    bool in_host;                 /* an output that kernels reach across the bus */
    const struct layout *strided; /* NULL if it is dense; only build_tiled() reads any other */
};

struct builder {
    const struct tuning *tuning;
    struct plan plan;
    uint32_t capacity;
    uint32_t zeroes; /* that its scans have taken */
    bool out_of_memory;
    struct dispatch spare; /* handed out once memory has run out, so that planners need not check */
};

/* The accumulator of a kernel that works in f64. */
static inline enum accumulator f64_accumulator(const struct tuning *tuning) {
    return tuning->has_f64 ? ACC_F64 : ACC_EMULATED;
}

/* The shader with the constants that no job changes. */
struct kernel kernel_of(const struct tuning *tuning, const struct shader *shader,
                        struct tile_shape shape);

struct array build_scratch(struct builder *builder, vkm_dtype dtype, struct view view);

/* The dispatch that these return is valid until the next is added. */

/* A kernel in which each thread takes `thread_items` of `count` things. */
struct dispatch *build_flat(struct builder *builder, const struct shader *shader, uint64_t count,
                            uint32_t thread_items, struct array in, struct array out);
/* A kernel of shaders/lib/stripes.glsl, with a workgroup for each tile of `count` things, or one.
 */
struct dispatch *build_striped(struct builder *builder, const struct shader *shader, uint64_t count,
                               struct tile_shape shape, struct array in, struct array out);
/* A kernel of the geometry's accumulator, with a workgroup for each tile. */
struct dispatch *build_tiled(struct builder *builder, const struct shader *modules,
                             const struct geometry *geometry, struct array in, struct array out);
/* A copy of a dispatch, which must not lie in the plan. */
struct dispatch *build_another(struct builder *builder, const struct dispatch *model);
/* Has `runs` workgroups of a tiled kernel share each line's tiles. */
void dispatch_in_runs(struct dispatch *dispatch, uint64_t runs);
/* Zeroes the scratch from the start of `first` to the end of the latest. */
void build_clear(struct builder *builder, struct array first);

void dispatch_bind(struct dispatch *dispatch, unsigned slot, struct array array);

#endif

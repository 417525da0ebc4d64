/* Most kernels see only dense tensors of the types that suit them. These put a copy before or
 * after them where a step's tensors differ, and cost nothing where they do not. */
#ifndef OPS_DENSE_H
#define OPS_DENSE_H

#include "daemon/ops/common/builder.h"
#include "proto/step.h"

/* Of a kernel that converts between the two. */
enum accumulator copy_accumulator(const struct tuning *tuning, vkm_dtype from, vkm_dtype to);

/* Copies between two resolved layouts of one shape, at the places `from` and `to`. */
void build_copy(struct builder *builder, struct array from, const struct layout *from_layout,
                struct array to, const struct layout *to_layout);

void build_dense_copy(struct builder *builder, uint64_t elements, struct array from,
                      struct array to);

/* An input or output where it lies, in its own layout. */
struct array step_input(const struct step *step, unsigned index);
struct array step_output(const struct step *step, unsigned index);

/* The tensor at `place`, dense and of the given type. */
struct array dense_form(struct builder *builder, struct array place, const struct layout *layout,
                        vkm_dtype dtype);
/* The same in new scratch, even if it is so already. */
struct array dense_copy(struct builder *builder, struct array place, const struct layout *layout,
                        vkm_dtype dtype);
/* dense_form() of the step's first input. */
struct array dense_input(struct builder *builder, const struct step *step, vkm_dtype dtype);
/* The same, but a view stays where it lies if build_tiled()'s kernels can read it there. */
struct array tiled_input(struct builder *builder, const struct step *step, vkm_dtype dtype);
/* With fewer rows than this side by side, they share the sectors that a read fetches. */
#define SECTOR_ROWS 8
/* Whether the lines of a tiled_input() are rows, each of which would take one element from every
 * sector that it reads. */
bool reads_across_rows(struct array in, struct dims dims);
/* For a kernel that may write `out` where it reads. Such rows are quicker if they are first
 * transposed into `out`, which takes no scratch. Returns where the input then lies. */
struct array transposed_into(struct builder *builder, struct array in, struct dims dims,
                             struct array out);
/* dense_input(), for a kernel that cannot write where it reads. */
struct array separate_input(struct builder *builder, const struct step *step, vkm_dtype dtype);

/* Where to write a dense result of the given type for `place`; then hand it to deliver_target(). */
struct array dense_target(struct builder *builder, struct array place, const struct layout *layout,
                          vkm_dtype dtype);
void deliver_target(struct builder *builder, struct array result, struct array place,
                    const struct layout *layout);
/* The same two for the step's first output. */
struct array dense_output(struct builder *builder, const struct step *step, vkm_dtype dtype);
void deliver_output(struct builder *builder, const struct step *step, struct array result);

#endif

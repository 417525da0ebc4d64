/* Copies between layouts and types. Most kernels take only dense tensors of certain types, so these
 * functions put a copy before or after them. They add nothing if the tensor already suits. */
#pragma once

#include "daemon/ops/common/builder.h"
#include "proto/step.h"

/* Returns the accumulator of a kernel that converts between the two types. */
enum accumulator copy_accumulator(const struct tuning *tuning, vkm_dtype from, vkm_dtype to);

/* Copies between two resolved layouts of one shape, converting the type. */
void build_copy(struct builder *builder, struct array from, const struct layout *from_layout,
                struct array to, const struct layout *to_layout);

void build_dense_copy(struct builder *builder, uint64_t elements, struct array from,
                      struct array to);

/* These return a step's input or output where it lies, in its own layout. */
struct array step_input(const struct step *step, unsigned index);
struct array step_output(const struct step *step, unsigned index);

/* Returns the tensor at `place` as a dense array of `dtype`, which is a copy if need be. A
 * fused input stays an expression. */
struct array dense_form(struct builder *builder, struct array place, const struct layout *layout,
                        vkm_dtype dtype);
/* Returns such an array in new scratch, even if the tensor already suits. */
struct array dense_copy(struct builder *builder, struct array place, const struct layout *layout,
                        vkm_dtype dtype);
/* Returns dense_form() of the step's first input. */
struct array dense_input(struct builder *builder, const struct step *step, vkm_dtype dtype);
/* Does the same, but leaves a strided input in place if a tiled kernel can read it there. */
struct array tiled_input(struct builder *builder, const struct step *step, vkm_dtype dtype);
/* This many neighbouring rows of a transposed input share a sector of memory. */
#define SECTOR_ROWS 8
/* True if a tiled_input() has transposed rows, so that each would use one element of a sector. */
bool reads_across_rows(struct array in, struct dims dims);
/* Transposes such rows into `out`, which is quicker and takes no scratch, for a kernel that can
 * then work in place. Returns where the input lies. */
struct array transposed_into(struct builder *builder, struct array in, struct dims dims,
                             struct array out);
/* Returns dense_input(), but copied if the step is in place, for a kernel that cannot be. */
struct array separate_input(struct builder *builder, const struct step *step, vkm_dtype dtype);

/* dense_target() returns where to write a dense result of `dtype`: `place` if it suits, or else
 * scratch. deliver_target() then copies the result to `place` if it is in scratch. */
struct array dense_target(struct builder *builder, struct array place, const struct layout *layout,
                          vkm_dtype dtype);
void deliver_target(struct builder *builder, struct array result, struct array place,
                    const struct layout *layout);
/* These two do the same for the step's first output. */
struct array dense_output(struct builder *builder, const struct step *step, vkm_dtype dtype);
void build_output_copy(struct builder *builder, const struct step *step, struct array result);

/* The names, types and shapes that follow from an op. */
#pragma once

#include "tests/model/rules.h"

const struct op_rules *op_rules(const struct op *op);

struct operand op_input(const struct op *op, enum input input);
/* Returns the lines of x along which the op works. */
struct lines op_lines(const struct op *op);

/* Returns the type of the main output. */
vkm_dtype op_result_type(const struct op *op);
/* Returns VKM_NO_DTYPE for an output that the op lacks. */
vkm_dtype op_output_type(const struct op *op, enum output output);
/* Returns the type in which the op computes or compares. A fold's is never f16 or bf16. */
vkm_dtype op_working_type(const struct op *op);
/* Returns the shape of every output, or the most that it can be if its length varies. */
struct shape op_result_shape(const struct op *op);

/* True if the result's length depends on the data. */
bool op_length_varies(const struct op *op);
/* True unless the op gives positions or counts in a type that they may not have. */
bool op_integer_type_is_valid(const struct op *op);
/* True if the op asks for an extreme of an empty axis, which the daemon must refuse. */
bool op_lacks_extreme(const struct op *op);
/* True if the op is a bit operation whose common type is a float, which the daemon must refuse. */
bool op_lacks_integers(const struct op *op);

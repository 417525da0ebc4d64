/* The interface that each operation's folder implements, and the checks that operations share. */
#pragma once

#include "daemon/ops/common/builder.h"
#include "proto/step.h"

struct expressing;

/* How soon the daemon builds an operation's own kernels, relative to the shared ones. */
enum build_order { BUILD_USUAL, BUILD_EARLY, BUILD_LAST };

/* The code of one operation. Its folder defines one of these, named <operation>_code. */
struct operation_code {
    /* Checks the options against the resolved inputs, and sets the dtype and shape of the result,
     * or of one result for each output. */
    bool (*check)(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error);
    /* Adds the dispatches of a checked step. It is called only if the result has elements, or the
     * step has a length to find or offsets to check. */
    void (*plan)(const struct step *step, struct builder *builder);

    /* The rest are optional. An elementwise operation adds its step's work to an expression, and
     * returns the value that is then converted to the result's type: see expressions/. */
    struct value (*express)(const struct expressing *expressing);
    /* True if the step's kernels can compute its inputs from expressions, with no need to store
     * them. The answer must not depend on a length. */
    bool (*fuses)(const struct step *step);
    /* list_kernels() calls list_kernel() for each of the operation's own
     * kernels, so that the daemon builds them before a job needs them. */
    void (*list_kernels)(const struct kernel_list *list);
    enum build_order build_order;
    /* Sets the error for the operation's own fault, which one of its kernels has reported. */
    void (*explain_fault)(const struct step *step, struct error *error);
};

extern const struct operation_code *const operation_codes[OPERATION_COUNT];

bool check_axis(const struct step *step, struct error *error);
/* Returns the checked `axis` option counted from the start, or the last axis if it was left out. */
uint32_t step_axis(const struct step *step);

/* Returns the first input's length along that axis. */
uint64_t step_length(const struct step *step);
/* Kernels that order or search keys index a line, and one tile more, in 32 bits. */
#define MAX_LINE_LENGTH UINT64_C(4000000000)
bool check_line_length(const struct step *step, struct error *error);

static inline bool axis_varies(const struct layout *layout, uint32_t axis) {
    return layout->varying >> axis & 1;
}
/* True if a and b have as many axes, and their first `axes` lengths are or may become equal. */
bool shapes_may_match(const struct layout *a, const struct layout *b, uint32_t axes);
/* Refuses an input whose shape cannot turn out to be the first input's. */
bool check_same_shape(const struct step *step, unsigned input, struct error *error);
bool check_integers(const struct step *step, unsigned input, struct error *error);
/* Refuses an input that is not a vector. A tensor with no dimensions counts as a vector. */
bool check_vector(const struct step *step, unsigned input, struct error *error);

/* Returns the `out_dtype` option, or `usual` if it was left out. */
vkm_dtype step_out_dtype(const struct step *step, vkm_dtype usual);
/* Returns the result type of a sum or product, in which narrow integers widen to 64 bits. */
vkm_dtype step_sum_dtype(const struct step *step);
/* Sets and checks the type of a result that holds `what`, such as indices, of up to `largest`. */
bool check_integer_result(const struct step *step, const char *what, uint64_t largest,
                          vkm_dtype *result, struct error *error);
/* Sets and checks the type of a result that must be a float, such as a mean. */
bool check_float_result(const struct step *step, const char *what, vkm_dtype *result,
                        struct error *error);
/* Refuses the working type f64 on a device that lacks it, for work that no kernel emulates. */
bool check_native_arithmetic(const struct tuning *tuning, const char *what, vkm_dtype work,
                             struct error *error);

/* Refuses a `bits` option that the first input's type does not have. */
bool check_bits(const struct step *step, struct error *error);

double number_to_double(struct number number);
/* Returns the bits of a number in a type. An integer type takes only whole numbers, which wrap. */
uint64_t number_bits(struct number number, vkm_dtype dtype);
/* Turns a float that is a whole number of 64 bits into an integer, or returns false. */
bool number_make_integer(struct number *number);
/* These three take an integer type. */
uint64_t dtype_highest(vkm_dtype dtype);
int64_t dtype_lowest(vkm_dtype dtype);
bool dtype_holds(vkm_dtype dtype, struct number integral);

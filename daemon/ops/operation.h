/* What each operation's file gives to ops.c, and the checks that they share. */
#ifndef OPS_OPERATION_H
#define OPS_OPERATION_H

#include "daemon/ops/builder.h"
#include "proto/step.h"

struct operation_code {
    /* Checks the options against the resolved inputs, and sets the dtype and shape of the result,
     * or of one result for each output. */
    bool (*check)(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error);
    /* Called only when the result has elements. */
    void (*plan)(const struct step *step, struct builder *builder);
};

extern const struct operation_code copy_code, histogram_code, reduce_code, scan_code, softmax_code,
    sort_code, sort_offset_code, topk_code;

bool check_axis(const struct step *step, struct error *error);
/* The checked `axis` option counted from the start; the last axis if it was left out. */
uint32_t step_axis(const struct step *step);

/* The `out_dtype` option, or `usual` if it was left out. */
vkm_dtype step_out_dtype(const struct step *step, vkm_dtype usual);
/* The result's type for a sum or product, in which narrow integers widen. */
vkm_dtype step_sum_dtype(const struct step *step);
/* The result's type where it is `what`, such as indices, of up to `most`. */
bool check_whole_result(const struct step *step, const char *what, uint64_t most, vkm_dtype *result,
                        struct error *error);
/* The result's type where it has to be a float, as for a mean. */
bool check_float_result(const struct step *step, const char *what, vkm_dtype *result,
                        struct error *error);
bool check_device_has(const struct tuning *tuning, vkm_dtype dtype, struct error *error);
/* Refuses a working type that the device lacks. */
bool check_fold_types(const struct tuning *tuning, vkm_dtype in, vkm_dtype out,
                      struct error *error);

/* Refuses a `bits` option that the first input's type does not have. */
bool check_bits(const struct step *step, struct error *error);

double number_to_double(struct number number);

#endif

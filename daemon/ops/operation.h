/* What each operation's file gives to ops.c, and the checks that they share. */
#ifndef OPS_OPERATION_H
#define OPS_OPERATION_H

#include "daemon/ops/builder.h"
#include "proto/step.h"

struct operation_code {
    /* Checks the options against the resolved inputs, and sets the result's dtype and shape. */
    bool (*check)(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error);
    /* Called only when the result has elements. */
    void (*plan)(const struct step *step, struct builder *builder);
};

extern const struct operation_code copy_code, reduce_code, scan_code, softmax_code,
    sort_offset_code;

bool check_axis(const struct step *step, struct error *error);
/* The checked `axis` option counted from the start; the last axis if it was left out. */
uint32_t step_axis(const struct step *step);

/* The `out_dtype` option, or `usual` if it was left out. */
vkm_dtype step_out_dtype(const struct step *step, vkm_dtype usual);
/* The result's type where it has to be a float, as for a mean. */
bool check_float_result(const struct step *step, const char *what, vkm_dtype *result,
                        struct error *error);
bool check_device_has(const struct tuning *tuning, vkm_dtype dtype, struct error *error);
/* Refuses types that folds do not take, and a working type that the device lacks. */
bool check_fold_types(const struct tuning *tuning, vkm_dtype in, vkm_dtype out,
                      struct error *error);

double number_to_double(struct number number);

#endif

#include "tests/load/client/answers.h"

#include <math.h>
#include <string.h>

/* A float is a whole number of steps, of which there are LEVELS from -LARGEST up. */
#define STEPS_PER_UNIT 256
#define LARGEST 8
#define LEVELS 4096
_Static_assert(LEVELS == 2 * LARGEST * STEPS_PER_UNIT, "the levels cover both signs");
/* An f32 holds any sum of this many of them exactly. */
#define LONGEST_F32_SUM 8192

/* These are the bounds of docs/user/operations.md, plus a margin for the reference's own error. */
#define F32_SOFTMAX_TOLERANCE 5.1e-5
#define F64_SOFTMAX_TOLERANCE 2e-12

bool task_is_checkable(struct task task) {
    switch (task.operation) {
    case SOFTMAX:
        return task.dtype == VKM_F32 || task.dtype == VKM_F64;
    case SORT:
        return task.dtype == VKM_U32 || task.dtype == VKM_U64;
    case SCAN:
    case SUM:
        return task.dtype != VKM_F32 || task.length <= LONGEST_F32_SUM;
    default:
        return true;
    }
}

vkm_tensor task_result(struct task task) {
    if (task.operation == SUM || task.operation == ARGMAX)
        return (vkm_tensor){.dtype = task.operation == SUM ? task.dtype : VKM_I64};
    return vkm_vector(task.dtype, NULL, task.length);
}

void answers_fill(vkm_dtype dtype, void *values, uint64_t count, struct random *random) {
    bool is_wide = vkm_dtype_size(dtype) == sizeof(uint64_t);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bits = random_bits(random);
        double number = (double)(int)(bits % LEVELS) / STEPS_PER_UNIT - LARGEST;
        if (dtype == VKM_F32)
            ((float *)values)[i] = (float)number;
        else if (dtype == VKM_F64)
            ((double *)values)[i] = number;
        else if (is_wide)
            ((uint64_t *)values)[i] = bits;
        else
            ((uint32_t *)values)[i] = (uint32_t)bits;
    }
}

/* ---- Exact results ---- */

/* This defines expect_NAME(). Elements are added as NUMBER, which wraps if it is an integer, and
 * compared as ORDERED. */
#define DEFINE_EXPECT(NAME, NUMBER, ORDERED)                                                       \
    static void expect_##NAME(struct task task, const void *first, const void *second, void *to) { \
        typedef NUMBER number;                                                                     \
        const number *a = first, *b = second;                                                      \
        number *out = to, total = 0;                                                               \
        uint64_t best = 0;                                                                         \
        switch (task.operation) {                                                                  \
        case SCAN:                                                                                 \
            for (uint64_t i = 0; i < task.length; i++)                                             \
                out[i] = total += a[i];                                                            \
            break;                                                                                 \
        case SUM:                                                                                  \
            for (uint64_t i = 0; i < task.length; i++)                                             \
                total += a[i];                                                                     \
            *out = total;                                                                          \
            break;                                                                                 \
        case ADD:                                                                                  \
            for (uint64_t i = 0; i < task.length; i++)                                             \
                out[i] = a[i] + b[i];                                                              \
            break;                                                                                 \
        case TRIPLE:                                                                               \
            for (uint64_t i = 0; i < task.length; i++)                                             \
                out[i] = a[i] * 3;                                                                 \
            break;                                                                                 \
        default:                                                                                   \
            total = a[0];                                                                          \
            for (uint64_t i = 0; i < task.length; i++) {                                           \
                if ((ORDERED)a[i] > (ORDERED)total)                                                \
                    total = a[best = i];                                                           \
                out[i] = total;                                                                    \
            }                                                                                      \
            if (task.operation == ARGMAX)                                                          \
                memcpy(to, &best, sizeof best);                                                    \
        }                                                                                          \
    }

DEFINE_EXPECT(u32, uint32_t, uint32_t)
DEFINE_EXPECT(i32, uint32_t, int32_t)
DEFINE_EXPECT(u64, uint64_t, uint64_t)
DEFINE_EXPECT(i64, uint64_t, int64_t)
DEFINE_EXPECT(f32, float, float)
DEFINE_EXPECT(f64, double, double)

/* ---- Sorts, which must ascend and keep the sum of their keys' hashes ---- */

static uint64_t key_at(struct task task, const void *keys, uint64_t i) {
    return task.dtype == VKM_U64 ? ((const uint64_t *)keys)[i] : ((const uint32_t *)keys)[i];
}

static uint64_t total_hash(struct task task, const void *keys) {
    uint64_t total = 0;
    for (uint64_t i = 0; i < task.length; i++)
        total += random_bits(&(struct random){key_at(task, keys, i)});
    return total;
}

static bool ascends(struct task task, const void *keys) {
    bool falls = false;
    for (uint64_t i = 1; i < task.length; i++)
        falls |= key_at(task, keys, i) < key_at(task, keys, i - 1);
    return !falls;
}

/* ---- Softmaxes, which are expected as f64 ---- */

static double float_at(struct task task, const void *values, uint64_t i) {
    return task.dtype == VKM_F64 ? ((const double *)values)[i] : ((const float *)values)[i];
}

static void expect_softmax(struct task task, const void *logits, double *expected) {
    static double powers[LEVELS];
    if (powers[0] == 0) {
        for (int level = 0; level < LEVELS; level++)
            powers[level] = exp((double)level / STEPS_PER_UNIT);
    }
    /* Each addition's rounding error is kept, since millions of them could pass the tolerance. */
    double total = 0, lost = 0;
    for (uint64_t i = 0; i < task.length; i++) {
        expected[i] = powers[(int)((float_at(task, logits, i) + LARGEST) * STEPS_PER_UNIT)];
        double sum = total + expected[i];
        lost += expected[i] - (sum - total);
        total = sum;
    }
    double scale = 1 / (total + lost);
    for (uint64_t i = 0; i < task.length; i++)
        expected[i] *= scale;
}

static bool softmax_agrees(struct task task, const double *expected, const void *result) {
    double tolerance = task.dtype == VKM_F64 ? F64_SOFTMAX_TOLERANCE : F32_SOFTMAX_TOLERANCE;
    bool is_wrong = false;
    for (uint64_t i = 0; i < task.length; i++)
        is_wrong |= !(fabs(float_at(task, result, i) - expected[i]) <= expected[i] * tolerance);
    return !is_wrong;
}

void answers_expect(struct task task, const void *a, const void *b, void *expected) {
    static void (*const exact[])(struct task, const void *, const void *, void *) = {
        [VKM_U32] = expect_u32, [VKM_I32] = expect_i32, [VKM_U64] = expect_u64,
        [VKM_I64] = expect_i64, [VKM_F32] = expect_f32, [VKM_F64] = expect_f64};
    if (task.operation == SOFTMAX)
        expect_softmax(task, a, expected);
    else if (task.operation == SORT)
        *(uint64_t *)expected = total_hash(task, a);
    else
        exact[task.dtype](task, a, b, expected);
}

bool answers_agree(struct task task, const void *expected, const void *result) {
    if (task.operation == SOFTMAX)
        return softmax_agrees(task, expected, result);
    if (task.operation == SORT)
        return ascends(task, result) && total_hash(task, result) == *(const uint64_t *)expected;
    const vkm_tensor out = task_result(task);
    return memcmp(expected, result, (out.ndim ? task.length : 1) * vkm_dtype_size(out.dtype)) == 0;
}

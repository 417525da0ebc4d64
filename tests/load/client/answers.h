/* The soak's operations, their inputs and their right answers.
 *
 * Integers are random bits. Floats are small multiples of 1/256, so their sums are exact in any
 * order, and every result but a softmax has exactly one right value. */
#pragma once

#include <vkmill.h>

#include "client/load/random.h"

enum operation { SCAN, RUNNING_MAX, SUM, ARGMAX, SOFTMAX, ADD, TRIPLE, SORT, OPERATION_COUNT };

/* A task is an operation on a vector. Only ADD has a second input. */
struct task {
    enum operation operation;
    vkm_dtype dtype;
    uint64_t length;
};

/* task_is_checkable() returns true if the functions below can check the task. */
bool task_is_checkable(struct task task);
/* task_result() returns the result's type and shape, in a tensor that has no memory. */
vkm_tensor task_result(struct task task);

/* answers_fill() writes random inputs of a 32- or 64-bit type. */
void answers_fill(vkm_dtype dtype, void *values, uint64_t count, struct random *random);

/* answers_expect() records in `expected` what answers_agree() needs to know of the inputs. That
 * takes at most 8 bytes for each element. */
void answers_expect(struct task task, const void *a, const void *b, void *expected);
/* answers_agree() returns true if every element of `result` is right. */
bool answers_agree(struct task task, const void *expected, const void *result);

/* A tensor in any layout, between guard bytes, in ordinary memory or a buffer. */
#ifndef CONFORMANCE_ARRAY_H
#define CONFORMANCE_ARRAY_H

#include "client/load/random.h"
#include "run.h"
#include "spec.h"

/* As a float of any size this is huge but finite, so an element left unwritten is wrong even where
 * the answer is 0 or NaN. */
enum { POISON = 0x7b };
/* Fills a float of any size with NaN. */
enum { NAN_BYTE = 0xff };

struct array {
    vkm_tensor tensor; /* its strides are filled in even when the library is not told of them */
    uint64_t count;    /* of elements */
    uint64_t start;    /* of the tensor within `bytes` */
    uint64_t size;     /* of `bytes`, guards included */
    uint8_t *bytes;    /* the tensor's ordinary memory, or a copy of its buffer */
    uint8_t *before;   /* `bytes` as the job found them */
};

/* Lays the array out. With `elements` (dense, in C order) it is an input, whose guards, gaps and
 * padding would spoil a result; without, it is all poison. Free it even if this fails. */
bool array_create(struct run *run, struct array *array, vkm_dtype type, const struct shape *shape,
                  struct place place, const void *elements, struct random *random);
void array_free(struct array *array);
/* Makes all past `length` of the first axis part of the guard. */
void array_shorten(struct array *array, uint64_t length);
/* The elements in C order, for the caller to free. */
void *array_elements(const struct array *array);
/* These copy `before` to the array's buffer, and that to `bytes`, if it has one. */
bool array_store(struct run *run, const struct array *array);
bool array_fetch(struct run *run, struct array *array);
/* After a job, these fetch the bytes. An input must be unchanged. An output may have changed only
 * in its elements and its padding lanes, which must be zero. */
bool array_check_input(struct run *run, struct array *array);
bool array_check_output(struct run *run, struct array *array);

#endif

/* The counting behind histogram's rules, with which a large input is counted in chunks. */
#pragma once

#include "tests/model/op.h"
#include "tests/model/source.h"

/* Counts `count` elements of `x`, from `first` on, into `counts`, which has the result's shape. */
void histogram_count(const struct op *op, const struct source *x, uint64_t first, uint64_t count,
                     uint64_t *counts);

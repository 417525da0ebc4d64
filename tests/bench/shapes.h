/* Random cases of scan, reduce and softmax, which look for shapes on which a kernel is slow. */
#ifndef BENCH_SHAPES_H
#define BENCH_SHAPES_H

#include "cases.h"

/* The case of that number in the seed's series. */
struct bench_case shapes_draw(uint64_t seed, uint64_t number);

#endif

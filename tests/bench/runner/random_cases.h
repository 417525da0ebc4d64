/* Random cases of scan, reduce and softmax, which look for shapes on which a kernel is slow. */
#pragma once

#include "tests/bench/cases/case.h"

/* Returns the case that has this number in the seed's series. */
struct bench_case random_case(uint64_t seed, uint64_t number);

/* Choices of shape, axis, place and keys that several groups of cases make alike. */
#ifndef CONFORMANCE_CASES_FACTORS_H
#define CONFORMANCE_CASES_FACTORS_H

#include "client/load/random.h"
#include "tests/conformance/spec.h"

enum axis_form { FROM_START, FROM_END, LEFT_OUT, AXIS_FORMS };
/* A kind of memory, in which the tensor is skewed at random, or one of these. */
enum storage { ALIGNED = MEMORIES, STORAGES, IN_PLACE = STORAGES };
/* The classes of shape that come after those of the table. */
enum { NO_DIMS = 10, MANY_DIMS, SHAPE_CLASSES };

/* The ranges of [outer, length, inner]. */
extern const uint64_t shape_classes[NO_DIMS][3][2];

/* Sets the shape, and the axis as counted from the start. */
void choose_shape(unsigned class, struct random *random, struct spec *spec);
/* False if the axis cannot be given in that form. */
bool choose_axis(enum axis_form form, struct spec *spec);
struct placement choose_placement(unsigned layout, unsigned storage, struct random *random);
struct bits choose_bits(struct random *random, vkm_dtype type, unsigned widest);

/* Makes the input a vector in segments, whose offsets have any type that holds them. */
void choose_segments(enum segmentation segmentation, struct random *random, struct spec *spec);
/* A place that is dense half of the time, and otherwise in one of the first `layouts`. */
struct placement any_placement(struct random *random, unsigned layouts, unsigned storage);

/* A job of that shape, with any keys and direction, dense in a buffer. */
struct spec vary_keys_and_placements(struct random *random, struct spec spec, struct shape shape);

#endif

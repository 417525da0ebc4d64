/* Random choices of shape, axis, placement and keys that several groups of cases share. */
#pragma once

#include "client/load/random.h"
#include "tests/conformance/spec.h"

/* How a job gives its axis. */
enum axis_form { FROM_START, FROM_END, LEFT_OUT, AXIS_FORMS };
/* A storage is an `enum memory`, in which the tensor is unaligned at random, or else one of these:
 * ALIGNED in a buffer of either kind, or for an output IN_PLACE on its input. */
enum storage { ALIGNED = MEMORIES, STORAGES, IN_PLACE = STORAGES };
/* These classes of shape come after those of shape_classes[]. */
enum { NO_DIMS = 10, MANY_DIMS, SHAPE_CLASSES };

/* Each class has the least and the most of [outer, length, inner]. */
extern const uint64_t shape_classes[NO_DIMS][3][2];

/* Sets the op's shape, and its axis as counted from the start. */
void choose_shape(unsigned class, struct random *random, struct spec *spec);
/* Returns a shape that broadcasts to this one. */
struct shape choose_broadcast(struct shape shape, struct random *random);
/* Puts the op's axis in that form. Returns false if it cannot be given so. */
bool choose_axis(enum axis_form form, struct spec *spec);
struct placement choose_placement(unsigned layout, unsigned storage, struct random *random);
struct bits choose_bits(struct random *random, vkm_dtype type, unsigned widest);

/* Makes the input a vector in segments, whose offsets have any type that holds them. */
void choose_segments(enum segmentation segmentation, struct random *random, struct spec *spec);
/* Returns a placement that is dense half of the time, and otherwise in one of the
 * first `layouts`. */
struct placement any_placement(struct random *random, unsigned layouts, unsigned storage);

/* Returns the spec with that shape, any pattern of keys and any direction, dense in a buffer. */
struct spec vary_keys_and_placements(struct random *random, struct spec spec, struct shape shape);

/* The steps of the linked chains. */
#ifndef CONFORMANCE_PROGRAMS_H
#define CONFORMANCE_PROGRAMS_H

#include <stdbool.h>
#include <vkmill.h>

enum {
    MAX_STAGES = 6,
    MAX_STAGE_OPTIONS = 2,
    KEY_BINS = 200,  /* every key is below this, and below the length */
    FEWEST_KEPT = 5, /* with which no step is refused */
};

/* A program's tensors: f32 values, a u8 mask and u32 keys of one length, then each step's result.
 */
enum { FLOATS, MASK, KEYS, SOURCES, KEPT = SOURCES, SECOND, THIRD, FOURTH, FIFTH };

struct stage {
    const char *operation;
    struct {
        const char *name;
        int tensor;
    } inputs[3];
    vkm_arg options[MAX_STAGE_OPTIONS];
    const char *output; /* NULL for "out" */
};

struct program {
    const char *title;
    bool usual; /* a sample has it */
    struct stage stages[MAX_STAGES];
};

/* Ends with one that has no title. */
extern const struct program programs[];

#endif

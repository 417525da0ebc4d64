/* The chains that chains.c runs, as tables of steps. */
#pragma once

#include <stdbool.h>
#include <vkmill.h>

enum {
    MAX_STEPS = 6,
    MAX_STEP_OPTIONS = 2,
    KEY_BINS = 200,  /* every key is below this, and below the length */
    FEWEST_KEPT = 5, /* no step is refused if a compaction keeps this many */
};

/* A chain's tensors are f32 values, a u8 mask and u32 keys of one length, and then each step's
 * result. The first step's is KEPT, since that step is nearly always a compaction. */
enum { FLOATS, MASK, KEYS, SOURCES, KEPT = SOURCES, STEP_2, STEP_3, STEP_4, STEP_5 };

struct step_template {
    const char *operation;
    struct {
        const char *name;
        int tensor;
    } inputs[3];
    vkm_arg options[MAX_STEP_OPTIONS];
    const char *output; /* NULL for "out" */
};

struct chain_template {
    const char *title;
    bool usual; /* every sample has this chain */
    struct step_template steps[MAX_STEPS];
};

/* The list ends with a template that has no title. */
extern const struct chain_template chain_templates[];

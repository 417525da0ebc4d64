/* Steps that read and write ranges of one buffer, so that their order matters. */
#ifndef CONFORMANCE_CHAIN_H
#define CONFORMANCE_CHAIN_H

#include "trial.h"

enum { MAX_LINKS = 48 };

struct link {
    struct spec spec;
    vkm_tensor x, out;
    struct call call;
};

/* It points into itself, so it must not move. */
struct chain {
    struct link links[MAX_LINKS];
    vkm_step steps[MAX_LINKS];
    size_t count;
    struct array array; /* a vector that the steps work in */
    uint8_t *end;       /* its bytes after them all, guards included */
};

/* Makes a vector of `elements` of the spec's type, in its input's place, and no steps yet.
 * Free the chain even if this fails. */
bool chain_create(struct run *run, struct chain *chain, const struct spec *spec, uint64_t elements);
void chain_free(struct chain *chain);
/* Adds a step whose input and output start at these elements of the vector. */
void chain_add(struct chain *chain, const struct spec *spec, uint64_t from, uint64_t to);

/* Finds the chain's end by checking each step alone against the reference. */
bool chain_run_one_by_one(struct run *run, struct chain *chain);
/* Gives the vector its first bytes again. */
bool chain_rewind(struct run *run, const struct chain *chain);
/* Whether the vector is as running the steps one by one left it. */
bool chain_check_end(struct run *run, struct chain *chain, const char *complaint);

#endif

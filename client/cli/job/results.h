/* Takes a job's results to the files and the named arrays that the user gave as outputs. Each
 * function reports its own failure. */
#pragma once

#include "client/cli/job/steps.h"

#define RESULTS_MAX_COUNT 12

/* An output of a step, and where it goes. */
struct result {
    size_t output; /* the index of its struct output in the arguments */
    vkm_tensor *tensor;
    struct array array; /* has no data if the output is a named array */
};

/* A zeroed struct has no results. */
struct results {
    struct result list[RESULTS_MAX_COUNT];
    size_t count;
};

/* results_add() sends an output of the last request to one of the command's outputs. Several
 * vectors for one output of text are its columns. `words` is NULL, or what the elements stand
 * for. */
void results_add(struct results *results, size_t output, vkm_tensor *tensor,
                 const char *const *words);
void results_free(struct results *results);

/* results_run() gives memory to each result of the described steps, and runs them. */
enum exit_status results_run(struct results *results, struct steps *steps,
                             const struct array inputs[]);

/* results_write() writes the results that go to files. results_publish() publishes the others. */
bool results_write(struct results *results, const struct arguments *arguments);
vkm_status results_publish(const struct results *results, const struct arguments *arguments,
                           vkm_client *client);

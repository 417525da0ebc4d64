/* Does the job of client/examples/top_p.c on one core. It never sorts a whole row: it sums the
 * weights in bins by logit, and sorts only the bin in which the nucleus ends or a draw falls. It
 * trusts its input, whose logits are a matrix. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/examples/support.h"

/* A bin spans 1/128 of a factor e in weight. The last takes all the rest. */
enum { BINS = 4096, BINS_PER_UNIT = 128 };

struct candidate {
    float logit;
    uint32_t token;
};

struct row {
    const float *logits;
    size_t width;
    int64_t *weights;
    uint16_t *bins;
    struct candidate *candidates;
    int64_t bin_weights[BINS];
};

/* Weighs and bins each token, and returns the total weight, which is at most 2^52. */
static int64_t weigh(struct row *row, double temperature) {
    float highest = -INFINITY, inverse_temperature = (float)(1 / temperature);
    float scale = 0x1p52f / (float)row->width;
    for (size_t i = 0; i < row->width; i++)
        highest = row->logits[i] > highest ? row->logits[i] : highest;
    memset(row->bin_weights, 0, sizeof row->bin_weights);
    int64_t whole = 0;
    for (size_t i = 0; i < row->width; i++) {
        float gap = (highest - row->logits[i]) * inverse_temperature, bin = gap * BINS_PER_UNIT;
        row->bins[i] = bin < BINS - 1 ? (uint16_t)bin : BINS - 1;
        row->weights[i] = (int64_t)(expf(-gap) * scale);
        row->bin_weights[row->bins[i]] += row->weights[i];
        whole += row->weights[i];
    }
    return whole;
}

static int by_rank(const void *a, const void *b) {
    const struct candidate *first = a, *second = b;
    if (first->logit != second->logit)
        return first->logit > second->logit ? -1 : 1;
    return first->token < second->token ? -1 : 1;
}

/* Returns the first token whose running weight is above `level`, and that weight in *running. */
static uint32_t first_above(struct row *row, int64_t level, int64_t *running) {
    size_t bin = 0, count = 0;
    for (*running = 0; *running + row->bin_weights[bin] <= level; bin++)
        *running += row->bin_weights[bin];
    for (uint32_t i = 0; i < row->width; i++) {
        if (row->bins[i] == bin)
            row->candidates[count++] = (struct candidate){row->logits[i], i};
    }
    qsort(row->candidates, count, sizeof *row->candidates, by_rank);
    const struct candidate *candidate = row->candidates;
    while ((*running += row->weights[candidate->token]) <= level)
        candidate++;
    return candidate->token;
}

static void sample_row(struct row *row, double temperature, double p, const double *randoms,
                       size_t draws, int64_t *tokens) {
    int64_t mass, running;
    first_above(row, (int64_t)ceil(p * (double)weigh(row, temperature)) - 1, &mass);
    for (size_t i = 0; i < draws; i++)
        tokens[i] = first_above(row, (int64_t)(randoms[i] * (double)mass), &running);
}

int main(int argc, char **argv) {
    if (argc != 6)
        fail("usage: cpu_top_p LOGITS RANDOMS TEMPERATURE P TOKENS");
    double temperature, p;
    read_number("TEMPERATURE", argv[3], VKM_F64, &temperature);
    read_number("P", argv[4], VKM_F64, &p);
    vkm_tensor logits = read_file(argv[1], VKM_F32), randoms = read_file(argv[2], VKM_F64);
    size_t rows = logits.shape[0], width = logits.shape[1];
    size_t draws = randoms.ndim == 2 ? randoms.shape[1] : 1;
    int64_t *tokens = allocate(rows * draws, sizeof *tokens);
    struct row row = {.width = width,
                      .weights = allocate(width, sizeof *row.weights),
                      .bins = allocate(width, sizeof *row.bins),
                      .candidates = allocate(width, sizeof *row.candidates)};
    while (stopwatch_repeat()) {
        for (size_t i = 0; i < rows; i++) {
            row.logits = (const float *)logits.data + i * width;
            sample_row(&row, temperature, p, (const double *)randoms.data + i * draws, draws,
                       tokens + i * draws);
        }
    }
    vkm_tensor result = vkm_matrix(VKM_I64, tokens, rows, draws);
    write_file(argv[5], &result);
    free(tokens);
    free(row.weights);
    free(row.bins);
    free(row.candidates);
    free(logits.data);
    free(randoms.data);
    return 0;
}

#include "client/load/dataset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The period is a prime number of rows, so that no kernel's tile falls in step with it. */
#define PERIOD ((uint64_t)DIGITS * 2053)
#define STORED (DATASET_HEAD + PERIOD)

/* These are the bounds of docs/user/operations.md, plus a margin for rounding the result and the
 * reference. */
#define SUM_TOLERANCE (1e-5 + 1e-7)
#define SOFTMAX_TOLERANCE (5e-5F + 4e-7F)

static uint64_t repeats_before(uint64_t index) {
    return index < STORED ? 0 : (index - DATASET_HEAD) / PERIOD;
}

static uint64_t stored_index(uint64_t index) {
    return index - repeats_before(index) * PERIOD;
}

static void fill_integers(struct dataset *dataset, uint64_t count, struct random *random) {
    unsigned columns = dataset->op == OP_SORT_OFFSET ? DIGITS : 1;
    for (uint64_t i = 0; i < count; i++) {
        dataset->values[i].u = (uint32_t)random_bits(random);
        dataset->table[i + columns].u = dataset->table[i].u + dataset->values[i].u;
    }
}

/* No two keys have one hash, and sums of hashes rarely agree where sums of the keys do. */
static uint32_t hash(uint32_t key) {
    key = (key ^ key >> 15) * 0x9e3779b1;
    return key ^ key >> 13;
}

static int compare_keys(const void *left, const void *right) {
    const struct key *a = left, *b = right;
    return (a->value > b->value) - (a->value < b->value);
}

static void fill_keys(struct dataset *dataset, uint64_t count, struct random *random) {
    for (uint32_t i = 0; i < count; i++) {
        uint32_t value = dataset->values[i].u = (uint32_t)random_bits(random);
        dataset->table[i + 1].u = dataset->table[i].u + hash(value);
        dataset->sorted[i] = (struct key){value, i};
    }
    qsort(dataset->sorted, count, sizeof *dataset->sorted, compare_keys);
}

/* A sum's terms are positive, so that losing some shows. The head weighs as much as all the rest:
 * otherwise the long windows' sums would be within the tolerance of each other. */
static void fill_terms(struct dataset *dataset, uint64_t count, struct random *random) {
    double head_weight = fmax(1, (double)(dataset->length - DATASET_HEAD) / DATASET_HEAD);
    for (uint64_t i = 0; i < count; i++) {
        double weight = i < DATASET_HEAD ? head_weight : 1;
        dataset->values[i].f = (float)((1.25 + random_signed(random)) * weight);
        dataset->totals[i + 1] = dataset->totals[i] + dataset->values[i].f;
    }
}

static void fill_logits(struct dataset *dataset, uint64_t count, struct random *random) {
    for (uint64_t i = 0; i < count; i++) {
        dataset->values[i].f = (float)(4 * random_signed(random));
        double power = exp((double)dataset->values[i].f);
        dataset->table[i].f = (float)power;
        dataset->totals[i + 1] = dataset->totals[i] + power;
    }
}

bool dataset_init(struct dataset *dataset, enum op op, uint64_t largest_size, struct random *random,
                  struct error *error) {
    *dataset = (struct dataset){.op = op, .length = DATASET_HEAD + largest_size};
    uint64_t count = MIN(dataset->length, STORED);
    dataset->values = calloc(count, sizeof *dataset->values);
    dataset->table = calloc(count + DIGITS, sizeof *dataset->table);
    dataset->totals = calloc(count + 1, sizeof *dataset->totals);
    dataset->sorted = calloc(count, sizeof *dataset->sorted);
    if (!dataset->values || !dataset->table || !dataset->totals || !dataset->sorted)
        return FAIL(error, VKM_NO_MEMORY, "no memory for the inputs");
    if (op == OP_SUM)
        fill_terms(dataset, count, random);
    else if (op == OP_SOFTMAX)
        fill_logits(dataset, count, random);
    else if (op == OP_SORT)
        fill_keys(dataset, count, random);
    else
        fill_integers(dataset, count, random);
    return true;
}

void dataset_free(struct dataset *dataset) {
    free(dataset->values);
    free(dataset->table);
    free(dataset->totals);
    free(dataset->sorted);
}

void dataset_copy(const struct dataset *dataset, uint64_t first, uint64_t count,
                  union element *to) {
    for (uint64_t done = 0, run = 0; done < count; done += run) {
        uint64_t stored = stored_index(first + done);
        run = MIN(count - done, STORED - stored);
        memcpy(to + done, dataset->values + stored, run * sizeof *to);
    }
}

/* Returns the total of one column's elements before `index`. */
static uint32_t integer_total(const struct dataset *dataset, uint64_t index, unsigned column) {
    const union element *table = dataset->table + column;
    uint32_t repeats = (uint32_t)repeats_before(index), total = table[stored_index(index)].u;
    return repeats ? total + repeats * (table[STORED].u - table[DATASET_HEAD].u) : total;
}

static double float_total(const struct dataset *dataset, struct window window) {
    const double *totals = dataset->totals;
    uint64_t end = window.start + window.size, repeats = repeats_before(end);
    double total = totals[stored_index(end)] - totals[window.start];
    return repeats ? total + (double)repeats * (totals[STORED] - totals[DATASET_HEAD]) : total;
}

VECTORISED static bool all_offset_by(const union element *results, const union element *table,
                                     uint64_t count, uint32_t offset) {
    uint32_t wrong = 0;
    for (uint64_t i = 0; i < count; i++)
        wrong |= (results[i].u - table[i].u) ^ offset;
    return !wrong;
}

VECTORISED static bool columns_offset_by(const union element *results, const union element *table,
                                         uint64_t count, const uint32_t offsets[DIGITS]) {
    uint32_t wrong[DIGITS] = {0};
    for (uint64_t row = 0; row < count; row += DIGITS) {
        /* Unrolled first, a row would not become vectors. */
#pragma GCC unroll 1
        for (unsigned digit = 0; digit < DIGITS; digit++)
            wrong[digit] |= (results[row + digit].u - table[row + digit].u) ^ offsets[digit];
    }
    return memcmp(wrong, (const uint32_t[DIGITS]){0}, sizeof wrong) == 0;
}

VECTORISED static bool all_scaled_by(const union element *results, const union element *table,
                                     uint64_t count, float scale) {
    uint32_t wrong = 0;
    for (uint64_t i = 0; i < count; i++) {
        float expected = table[i].f * scale;
        wrong |= !(fabsf(results[i].f - expected) <= expected * SOFTMAX_TOLERANCE);
    }
    return !wrong;
}

VECTORISED static bool ascends_with_hashes(const union element *results, uint64_t count,
                                           uint32_t total) {
    uint32_t falls = 0;
    total -= hash(results[0].u);
    for (uint64_t i = 1; i < count; i++) {
        falls |= results[i].u < results[i - 1].u;
        total -= hash(results[i].u);
    }
    return !falls && !total;
}

/* A whole sort is right if it ascends and has its input's hashes. A part of one takes longer: the
 * stored keys are visited in order, and each is counted as often as the window holds it. */
static bool sort_agrees(const struct dataset *dataset, struct window window, uint64_t first,
                        uint64_t count, const union element *results) {
    uint64_t end = window.start + window.size;
    if (count == window.size)
        return ascends_with_hashes(results, count,
                                   integer_total(dataset, end, 0) -
                                       integer_total(dataset, window.start, 0));
    uint64_t repeats = repeats_before(end), stop = stored_index(end), rank = 0, done = 0;
    for (const struct key *key = dataset->sorted; done < count; key++) {
        rank += repeats * (key->index >= DATASET_HEAD) + (key->index < stop) -
                (key->index < window.start);
        for (; done < count && first + done < rank; done++) {
            if (results[done].u != key->value)
                return false;
        }
    }
    return true;
}

/* Checks results whose inputs, from `index` on, are contiguous in the stored values. */
static bool run_agrees(const struct dataset *dataset, struct window window, uint64_t index,
                       uint64_t count, const union element *results) {
    const union element *table = dataset->table + stored_index(index);
    if (dataset->op == OP_SOFTMAX)
        return all_scaled_by(results, table, count, (float)(1 / float_total(dataset, window)));
    if (dataset->op == OP_SCAN) {
        uint32_t before =
            integer_total(dataset, index, 0) - integer_total(dataset, window.start, 0);
        return all_offset_by(results, table + 1, count, before - table[0].u);
    }
    uint32_t offsets[DIGITS], lower_digits = 0;
    for (unsigned digit = 0; digit < DIGITS; digit++) {
        uint32_t skipped = integer_total(dataset, window.start, digit);
        offsets[digit] =
            lower_digits + integer_total(dataset, index, digit) - skipped - table[digit].u;
        lower_digits += integer_total(dataset, window.start + window.size, digit) - skipped;
    }
    return columns_offset_by(results, table, count, offsets);
}

bool dataset_agrees(const struct dataset *dataset, struct window window, uint64_t first,
                    uint64_t count, const union element *results) {
    if (dataset->op == OP_SUM) {
        double expected = float_total(dataset, window);
        return fabs(results->f - expected) <= expected * SUM_TOLERANCE;
    }
    if (dataset->op == OP_SORT)
        return sort_agrees(dataset, window, first, count, results);
    for (uint64_t done = 0, run = 0; done < count; done += run) {
        uint64_t index = window.start + first + done;
        run = MIN(count - done, STORED - stored_index(index));
        if (!run_agrees(dataset, window, index, run, results + done))
            return false;
    }
    return true;
}

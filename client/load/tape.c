#include "tape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "vector.h"

/* Whole rows of digits, times a prime, so that no kernel's tile falls in step with the repeats. */
#define PERIOD ((uint64_t)DIGITS * 2053)
#define STORED (TAPE_HEAD + PERIOD)

/* The bounds of docs/user/operations.md, with room for rounding the result and the reference. */
#define SUM_TOLERANCE (1e-5 + 1e-7)
#define SOFTMAX_TOLERANCE (5e-5F + 4e-7F)

static uint64_t repeats_before(uint64_t index) {
    return index < STORED ? 0 : (index - TAPE_HEAD) / PERIOD;
}

static uint64_t place_of(uint64_t index) {
    return index - repeats_before(index) * PERIOD;
}

static void fill_integers(struct tape *tape, uint64_t count, struct random *random) {
    unsigned columns = tape->op == OP_SORT_OFFSET ? DIGITS : 1;
    for (uint64_t i = 0; i < count; i++) {
        tape->values[i].u = (uint32_t)random_bits(random);
        tape->table[i + columns].u = tape->table[i].u + tape->values[i].u;
    }
}

/* The terms are positive, so that losing some shows. The head weighs as much as all the rest:
 * otherwise the long windows' sums would be within the tolerance of each other. */
static void fill_terms(struct tape *tape, uint64_t count, struct random *random) {
    double head_weight = fmax(1, (double)(tape->length - TAPE_HEAD) / TAPE_HEAD);
    for (uint64_t i = 0; i < count; i++) {
        double weight = i < TAPE_HEAD ? head_weight : 1;
        tape->values[i].f = (float)((1.25 + random_signed(random)) * weight);
        tape->totals[i + 1] = tape->totals[i] + tape->values[i].f;
    }
}

static void fill_logits(struct tape *tape, uint64_t count, struct random *random) {
    for (uint64_t i = 0; i < count; i++) {
        tape->values[i].f = (float)(4 * random_signed(random));
        double power = exp((double)tape->values[i].f);
        tape->table[i].f = (float)power;
        tape->totals[i + 1] = tape->totals[i] + power;
    }
}

bool tape_init(struct tape *tape, enum op op, uint64_t largest_size, struct random *random,
               struct error *error) {
    *tape = (struct tape){.op = op, .length = TAPE_HEAD + largest_size};
    uint64_t count = MIN(tape->length, STORED);
    tape->values = calloc(count, sizeof *tape->values);
    tape->table = calloc(count + DIGITS, sizeof *tape->table);
    tape->totals = calloc(count + 1, sizeof *tape->totals);
    if (!tape->values || !tape->table || !tape->totals)
        return FAIL(error, VKM_NO_MEMORY, "no memory for the inputs");
    if (op == OP_SUM)
        fill_terms(tape, count, random);
    else if (op == OP_SOFTMAX)
        fill_logits(tape, count, random);
    else
        fill_integers(tape, count, random);
    return true;
}

void tape_free(struct tape *tape) {
    free(tape->values);
    free(tape->table);
    free(tape->totals);
}

void tape_copy(const struct tape *tape, uint64_t first, uint64_t count, union element *to) {
    for (uint64_t done = 0, run = 0; done < count; done += run) {
        uint64_t place = place_of(first + done);
        run = MIN(count - done, STORED - place);
        memcpy(to + done, tape->values + place, run * sizeof *to);
    }
}

/* Of the elements before `index`, in one column. */
static uint32_t integer_total(const struct tape *tape, uint64_t index, unsigned column) {
    const union element *table = tape->table + column;
    uint32_t repeats = (uint32_t)repeats_before(index), total = table[place_of(index)].u;
    return repeats ? total + repeats * (table[STORED].u - table[TAPE_HEAD].u) : total;
}

static double float_total(const struct tape *tape, struct window window) {
    const double *totals = tape->totals;
    uint64_t end = window.start + window.size, repeats = repeats_before(end);
    double total = totals[place_of(end)] - totals[window.start];
    return repeats ? total + (double)repeats * (totals[STORED] - totals[TAPE_HEAD]) : total;
}

VECTORISED static bool all_raised_by(const union element *results, const union element *table,
                                     uint64_t count, uint32_t rise) {
    uint32_t wrong = 0;
    for (uint64_t i = 0; i < count; i++)
        wrong |= (results[i].u - table[i].u) ^ rise;
    return !wrong;
}

VECTORISED static bool columns_raised_by(const union element *results, const union element *table,
                                         uint64_t count, const uint32_t rises[DIGITS]) {
    uint32_t wrong[DIGITS] = {0};
    for (uint64_t row = 0; row < count; row += DIGITS) {
        /* Unrolled first, a row would not become vectors. */
#pragma GCC unroll 1
        for (unsigned digit = 0; digit < DIGITS; digit++)
            wrong[digit] |= (results[row + digit].u - table[row + digit].u) ^ rises[digit];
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

/* For results whose inputs, from `index` on, are stored together. */
static bool run_agrees(const struct tape *tape, struct window window, uint64_t index,
                       uint64_t count, const union element *results) {
    const union element *table = tape->table + place_of(index);
    if (tape->op == OP_SOFTMAX)
        return all_scaled_by(results, table, count, (float)(1 / float_total(tape, window)));
    if (tape->op == OP_SCAN) {
        uint32_t before = integer_total(tape, index, 0) - integer_total(tape, window.start, 0);
        return all_raised_by(results, table + 1, count, before - table[0].u);
    }
    uint32_t rises[DIGITS], lower_digits = 0;
    for (unsigned digit = 0; digit < DIGITS; digit++) {
        uint32_t skipped = integer_total(tape, window.start, digit);
        rises[digit] = lower_digits + integer_total(tape, index, digit) - skipped - table[digit].u;
        lower_digits += integer_total(tape, window.start + window.size, digit) - skipped;
    }
    return columns_raised_by(results, table, count, rises);
}

bool tape_agrees(const struct tape *tape, struct window window, uint64_t first, uint64_t count,
                 const union element *results) {
    if (tape->op == OP_SUM) {
        double expected = float_total(tape, window);
        return fabs(results->f - expected) <= expected * SUM_TOLERANCE;
    }
    for (uint64_t done = 0, run = 0; done < count; done += run) {
        uint64_t index = window.start + first + done;
        run = MIN(count - done, STORED - place_of(index));
        if (!run_agrees(tape, window, index, run, results + done))
            return false;
    }
    return true;
}

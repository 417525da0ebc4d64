#include "tests/conformance/data/data.h"

#include <math.h>
#include <string.h>

#include "tests/conformance/data/keys.h"

enum {
    /* f16 holds every integer up to here, so a sum that stays below it shows each element. */
    HALF_EXACT = 2048,
    BFLOAT_EXACT = 256,
    /* About how many doublings and halvings a line of factors holds: so few that the product of
     * any part of it stays within f32. */
    OCTAVES = 12,
};

/* One line of the input, whose positions count in the fold's direction. */
struct line {
    const struct spec *spec;
    struct random *random;
    void *elements;
    uint64_t number, first, step, length;
    vkm_dtype type, result;
    bool wraps; /* the fold computes in integers */
};

static uint64_t index_of(const struct line *line, uint64_t position) {
    return line->first +
           (line->spec->op.reverse ? line->length - 1 - position : position) * line->step;
}

/* A negative value goes into an unsigned type as its magnitude. */
static void put(const struct line *line, uint64_t position, real value) {
    value = convert(is_signed(line->type) ? value : fabsl(value), VKM_F64, line->type);
    store(line->type, line->elements, index_of(line, position), value);
}

static void put_bits(const struct line *line, uint64_t position, uint64_t bits) {
    store_bits(line->type, line->elements, index_of(line, position), bits);
}

/* Returns any position, but often an end, where kernels go wrong most. */
static uint64_t some_position(const struct line *line) {
    uint64_t choice = random_below(line->random, 6);
    return choice == 0   ? 0
           : choice == 1 ? line->length - 1
                         : random_below(line->random, line->length);
}

static real some_sign(const struct line *line) {
    return one_in(line->random, 2) ? 1 : -1;
}

static void fill_terms(const struct line *line) {
    enum data data = line->spec->data;
    bool small = data == WHOLE || (!is_float(line->type) && is_short_float(line->result));
    real sum = 0, exact = line->result == VKM_BF16 ? BFLOAT_EXACT : HALF_EXACT;
    for (uint64_t i = 0; i < line->length; i++) {
        if (small) {
            real sign = fabsl(sum) > exact - 8 ? -copysignl(1, sum) : some_sign(line);
            real term = sign * random_between(line->random, 1, 3);
            sum += term;
            put(line, i, term);
        } else if (!is_float(line->type)) {
            put_bits(line, i, random_bits(line->random));
        } else if (data == EXTREME) {
            /* Adding one by one to a large first term rounds the same way every time. */
            put(line, i, i == 0 ? 4096 : 0.0007);
        } else {
            put(line, i, 8 * random_signed(line->random) + 0.25);
        }
    }
}

/* The line falls into stretches of any length. Each has terms of one sign or of both, and has none,
 * few or many that are large enough to move the sum. */
static void fill_stalling_terms(const struct line *line) {
    static const uint64_t rarities[] = {0, 1, 4, 4, 50, 2000};
    int precision = fraction_bits(op_working_type(&line->spec->op));
    for (uint64_t i = 0; i < line->length;) {
        uint64_t end =
            i + 1 +
            (random_below(line->random, line->length / 3 + 1) >> random_below(line->random, 8));
        uint64_t rarity = PICK(line->random, rarities);
        real sign = one_in(line->random, 3) ? 0 : some_sign(line);
        real tiny = one_in(line->random, 2)
                        ? 0
                        : ldexpl(1, (int)random_below(line->random, 12) - precision - 4);
        for (; i < end && i < line->length; i++) {
            real term =
                random_signed(line->random) * (rarity && one_in(line->random, rarity) ? 1 : tiny);
            put(line, i, sign != 0 ? copysignl(term, sign) : term);
        }
    }
}

/* Odd integers never multiply to zero. Floats differ in sign and stay near 1. */
static void fill_factors(const struct line *line) {
    bool repeated = line->spec->x.layout == BROADCAST;
    bool whole = line->spec->data == WHOLE || !is_float(line->type);
    double spread = fmin(0.5, OCTAVES / (double)line->length);
    for (uint64_t i = 0; i < line->length; i++) {
        if (line->wraps)
            put_bits(line, i, random_bits(line->random) | 1);
        else if (repeated || whole)
            put(line, i, some_sign(line));
        else
            put(line, i, some_sign(line) * exp2(spread * random_signed(line->random)));
    }
    for (int i = 0; i < OCTAVES / 2 && !line->wraps && !repeated; i++)
        put(line, some_position(line), some_sign(line) * (whole ? 3 : i % 2 ? 1.75 : 0.625));
}

/* Maps a fraction from -1 to 1 to values that the input's type and the result's can tell apart. */
static real in_range(const struct line *line, real fraction) {
    bool narrow = line->type == VKM_F16 || line->result == VKM_F16;
    real high = narrow ? HALF_EXACT : is_float(line->type) ? 1e9 : INFINITY;
    high = fminl(high, highest(is_float(line->type) ? line->result : line->type));
    return is_signed(line->type) ? fraction * high : (fraction + 1) / 2 * high;
}

/* Fills a line for min, max, argmin or argmax. */
static void fill_for_extremes(const struct line *line) {
    const struct spec *spec = line->spec;
    real better = spec->op.fold == MAX || spec->op.fold == ARGMAX ? 1 : -1;
    /* A line may lie all on the losing side of zero, where a wrong identity would win. */
    real reach = one_in(line->random, 3) ? 0.4 : 0.9;
    uint64_t near_zero = random_between(line->random, 1, 9);
    for (uint64_t i = 0; i < line->length; i++) {
        real noise = random_signed(line->random);
        /* A scan's values climb unevenly, so that its running result keeps changing. */
        real rank = spec->op.kind == SCAN ? (i + 2 + 2 * noise) / (line->length + 3) : fabsl(noise);
        if (spec->data == EXTREME && is_float(line->type)) {
            uint64_t sign = one_in(line->random, 2) ? sign_bit(line->type) : 0;
            put_bits(line, i, sign | (uint64_t)(rank * near_zero));
        } else if (spec->data == EXTREME) {
            /* These are neighbours at the losing end of the type, which differ in few bits. */
            real end = better > 0 ? lowest(line->type) : highest(line->type);
            put(line, i, end + better * floorl(rank * near_zero));
        } else {
            put(line, i, in_range(line, better * (2 * reach * rank - 0.95)));
        }
    }
    int winners = spec->op.kind == SCAN || spec->data == EXTREME ? 0 : spec->data == WHOLE ? 3 : 1;
    for (int i = 0; i < winners; i++)
        put(line, some_position(line), in_range(line, better * (2 * reach - 0.9)));
}

static void fill_logits(const struct line *line) {
    static const double centres[] = {1e4, -1e4, 200, -200};
    const struct spec *spec = line->spec;
    double centre = spec->data == EXTREME ? PICK(line->random, centres) : 0;
    double scale = spec->op.temperature != 0 ? spec->op.temperature : 1;
    double width = scale * (one_in(line->random, 4) ? 30 : 3);
    for (uint64_t i = 0; i < line->length; i++) {
        double logit = centre + width * random_signed(line->random);
        put(line, i, spec->data == WHOLE ? round(logit) : logit);
    }
    /* A few elements weigh as much as all the others, so that losing one shows in a long line. */
    for (int i = 0; i < 2 && line->length > 64; i++)
        put(line, some_position(line), centre + width + scale * (log((double)line->length) - 2));
}

/* The first extreme comes near the middle, and many equal it later. Where workgroups take tiles in
 * turns, those that started before it then find one of its equals, which must not win. */
static void fill_late_winners(const struct line *line) {
    real better = line->spec->op.fold == ARGMAX ? 1 : -1, best = in_range(line, better * 0.9);
    uint64_t first = random_between(line->random, line->length / 4, line->length * 3 / 5);
    bool nans = line->spec->data == LATE_NANS;
    for (uint64_t i = 0; i < line->length; i++) {
        if (i < first || (i > first && !one_in(line->random, 8)))
            put(line, i, in_range(line, 0.8 * random_signed(line->random)));
        else if (nans) /* of any sign and payload */
            put_bits(line, i, random_bits(line->random) | infinity_bits(line->type) | 1);
        else
            put(line, i, best);
    }
    if (nans)
        put(line, first / 2, better * INFINITY);
}

/* Each tile raises the peak, and one of the last elements weighs about as much as all the rest. */
static void fill_late_peak(const struct line *line) {
    enum { FINITE, STRETCHES, LATE_INFINITY, ONLY_THE_PEAK, KINDS };
    uint64_t kind = line->number % KINDS, length = line->length;
    for (uint64_t i = 0; i < length; i++) {
        uint64_t tenth = 10 * i / length;
        bool masked = kind == ONLY_THE_PEAK || (kind == STRETCHES && (tenth < 3 || tenth % 3 == 0));
        put(line, i, masked ? -INFINITY : 4.0L * i / length + random_signed(line->random));
    }
    put(line, length - 1 - random_below(line->random, length / 16),
        kind == LATE_INFINITY ? INFINITY : 2 + log((double)length));
}

/* Fills a copy's input with values of every size, and with ones at or just off halfway between two
 * of a narrower float type. */
static void fill_conversions(const struct line *line) {
    static const vkm_dtype narrower[] = {VKM_BF16, VKM_F16, VKM_F32};
    bool narrow = !is_float(line->type) && type_size(line->type) < 4;
    for (uint64_t i = 0; i < line->length; i++) {
        int digits = fraction_bits(PICK(line->random, narrower)) + 1;
        uint64_t odd = random_bits(line->random) >> (63 - digits) | UINT64_C(1) << digits | 1;
        real halfway = ldexpl(odd, -digits) + 0x1p-52L * ((int)random_below(line->random, 3) - 1);
        int exponent = (int)random_below(line->random, line->type == VKM_F16 ? 42 : 92) - 26;
        if (line->spec->data == EXTREME || narrow)
            put_bits(line, i, random_bits(line->random));
        else if (line->spec->data == WHOLE)
            put(line, i, 300 * random_signed(line->random));
        else if (is_float(line->type))
            put(line, i, some_sign(line) * ldexpl(halfway, exponent));
        else
            put_bits(line, i,
                     (odd << random_below(line->random, type_bits(line->type) - digits)) +
                         random_below(line->random, 3) - 1);
    }
}

static void add_specials(const struct line *line) {
    uint64_t sign = sign_bit(line->type), infinity = infinity_bits(line->type);
    const uint64_t floats[] = {0, infinity, infinity, infinity + 1, sign - 1};
    const uint64_t integers[] = {0, sign - 1};
    /* Huge integers would take a float product out of range. */
    if (!is_float(line->type) && !line->wraps && line->spec->op.fold == PROD)
        return;
    uint64_t count =
        line->spec->op.kind == COPY ? line->length / 4 + 1 : random_below(line->random, 4);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bits =
            is_float(line->type) ? PICK(line->random, floats) : PICK(line->random, integers);
        put_bits(line, some_position(line), one_in(line->random, 2) ? bits | sign : bits);
    }
    /* Some lines are all, or nearly all, one infinity. */
    if (is_float(line->type) && line->spec->op.kind != COPY && one_in(line->random, 4)) {
        real value =
            line->spec->op.fold == MIN || line->spec->op.fold == ARGMIN ? INFINITY : -INFINITY;
        uint64_t spared = one_in(line->random, 2) ? some_position(line) : line->length;
        for (uint64_t i = 0; i < line->length; i++)
            if (i != spared)
                put(line, i, value);
    }
}

static void fill_line(const struct line *line) {
    const struct spec *spec = line->spec;
    if (spec->op.kind == COPY)
        fill_conversions(line);
    else if (spec->data == LATE_TIES || spec->data == LATE_NANS)
        fill_late_winners(line);
    else if (spec->data == LATE_PEAK)
        fill_late_peak(line);
    else if (spec->data == STALLING)
        fill_stalling_terms(line);
    else if (spec->op.kind == SOFTMAX || spec->op.fold == LOGSUMEXP)
        fill_logits(line);
    else if (op_is_min_or_max(&spec->op) || op_is_argmin_or_argmax(&spec->op))
        fill_for_extremes(line);
    else if (spec->op.fold == PROD)
        fill_factors(line);
    else
        fill_terms(line);
    if (spec->data == SPECIAL)
        add_specials(line);
}

/* The first value may fill tens of millions of elements, so it is spread by doubling. */
static void fill_given(const struct spec *spec, char *elements, uint64_t count) {
    size_t size = type_size(spec->op.dtype);
    store(spec->op.dtype, elements, 0, spec->given.items[0]);
    for (uint64_t done = 1; done < count; done *= 2)
        memcpy(elements + done * size, elements,
               (done < count - done ? done : count - done) * size);
    for (uint64_t i = count > spec->given.count ? count - spec->given.count : 0; i < count; i++)
        store(spec->op.dtype, elements, i, values_at(&spec->given, i, count));
}

void *data_input(const struct spec *spec, struct random *random) {
    uint64_t count = shape_count(&spec->op.shape);
    void *elements = allocate(count, type_size(spec->op.dtype));
    if (count == 0)
        return elements;
    if (spec->data == GIVEN) {
        fill_given(spec, elements, count);
        return elements;
    }
    if (op_takes_keys(&spec->op)) {
        keys_fill(spec, random, elements);
        return elements;
    }
    struct lines lines = op_lines(&spec->op);
    struct line line = {.spec = spec,
                        .random = random,
                        .elements = elements,
                        .step = lines.inner,
                        .length = lines.length,
                        .type = spec->op.dtype,
                        .result = op_result_type(&spec->op),
                        .wraps = !is_float(op_working_type(&spec->op))};
    for (uint64_t i = 0; i < lines.outer * lines.inner; i++) {
        line.number = i;
        line.first = line_start(lines, i);
        fill_line(&line);
    }
    return elements;
}

void *data_mask(const struct spec *spec, struct random *random) {
    vkm_dtype type = spec->op.second.dtype;
    uint64_t count = shape_count(&spec->op.second.shape);
    void *elements = allocate(count, type_size(type));
    real blocked = one_in(random, 2) ? -INFINITY : type == VKM_F16 ? -6e4 : -1e9;
    for (uint64_t i = 0; i < count; i++) {
        bool kept = !one_in(random, 3);
        real value = type == VKM_U8 ? (real)(kept ? random_between(random, 1, 255) : 0)
                     : kept         ? 2 * random_signed(random)
                                    : blocked;
        store(type, elements, i, convert(value, VKM_F64, type));
    }
    return elements;
}

void *data_values(const struct spec *spec, struct random *random) {
    uint64_t count = shape_count(&spec->op.shape);
    void *elements = allocate(count, type_size(spec->op.second.dtype));
    for (uint64_t i = 0; i < count; i++)
        store_bits(spec->op.second.dtype, elements, i, random_bits(random));
    return elements;
}

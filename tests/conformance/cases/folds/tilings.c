/* Cases for the paths of scan, reduce and softmax that only some shapes take, and for a sort whose
 * waits run out. The shapes suit NVIDIA's tuning. Where a path needs a large tensor, a small one
 * takes it with the tuning that CMakeLists.txt gives its group. */
#include <inttypes.h>
#include <string.h>

#include "tests/conformance/cases/cases.h"

/* A fold along the middle of [outer, length, inner]. */
struct tiling {
    struct lines small, large; /* either may be left out; CI runs only the small */
    struct spec spec;
};

#define REDUCTION(function, type, values)                                                          \
    { .op = {.kind = REDUCE, .fold = (function), .dtype = (type)}, .data = (values) }

/* A line's workgroups take its tiles in turns. The last workgroup waits for the others where the
 * tuning allows look-back and their results are few; otherwise whichever ends last folds them. */
static const struct tiling row_rounds[] = {
    {{1, 600011, 1}, {1, 8400011, 1}, REDUCTION(SUM, VKM_F32, WHOLE)},
    {{3, 200003, 1}, {3, 2800003, 1}, REDUCTION(SUM, VKM_F32, PLAIN)},
    {{1, 600011, 1}, {1, 8400011, 1}, REDUCTION(ARGMAX, VKM_F32, LATE_TIES)},
    {{3, 200003, 1}, {3, 2800003, 1}, REDUCTION(ARGMAX, VKM_F32, LATE_NANS)},
    {{3, 200003, 1}, {3, 11200003, 1}, REDUCTION(ARGMIN, VKM_F16, LATE_TIES)},
    {{3, 200003, 1}, {3, 11200003, 1}, REDUCTION(ARGMIN, VKM_F16, LATE_NANS)},
    {{3, 200003, 1}, {3, 11200003, 1}, REDUCTION(ARGMAX, VKM_U8, LATE_TIES)},
    {{3, 100003, 1}, {3, 2800003, 1}, REDUCTION(ARGMIN, VKM_I64, LATE_TIES)},
    {{0}, {1, 8400011, 1}, REDUCTION(SUM, VKM_U64, PLAIN)},
};

/* A reduction of columns never waits for other workgroups. */
static const struct tiling column_rounds[] = {
    {{0}, {9, 30103, 31}, REDUCTION(SUM, VKM_F32, WHOLE)},
    {{3, 12001, 13}, {9, 30103, 31}, REDUCTION(ARGMIN, VKM_F32, LATE_TIES)},
    {{3, 12001, 13}, {9, 30103, 31}, REDUCTION(ARGMIN, VKM_F32, LATE_NANS)},
};

/* Workgroups take runs of tiles, and leave a further pass more results than a team finishes, or
 * sums that it must widen. */
static const struct tiling further_passes[] = {
    {{0}, {1, 271003, 31}, REDUCTION(SUM, VKM_F32, WHOLE)},
    {{1, 17011, 31}, {1, 271003, 31}, REDUCTION(ARGMAX, VKM_F32, LATE_TIES)},
    {{1, 17011, 31}, {1, 271003, 31}, REDUCTION(ARGMAX, VKM_F32, LATE_NANS)},
    {{0}, {1, 550007, 31}, REDUCTION(ARGMAX, VKM_F16, LATE_TIES)},
    {{0}, {1, 1100009, 31}, REDUCTION(ARGMAX, VKM_U8, LATE_TIES)},
    {{0}, {3, 11200003, 1}, REDUCTION(SUM, VKM_I8, PLAIN)},
};

/* The first pass takes rounds. Four lines have each kind of late peak. */
static const struct tiling logit_rounds[] = {
    {{4, 140009, 1},
     {4, 2100001, 1},
     {.op = {.kind = SOFTMAX, .dtype = VKM_F32}, .data = LATE_PEAK}},
    {{4, 140009, 1}, {4, 2100001, 1}, REDUCTION(LOGSUMEXP, VKM_F32, LATE_PEAK)},
    {{0}, {1, 550007, 31}, REDUCTION(LOGSUMEXP, VKM_F16, LATE_PEAK)},
};

/* A thread takes several columns: from slabs of outer if inner is short, and otherwise
 * along inner. */
static const struct tiling short_columns[] = {
    {{0}, {560003, 3, 5}, {.op = {.kind = SCAN, .dtype = VKM_U32, .reverse = true}}},
    {{1003, 7, 3}, .spec = {.op = {.kind = SOFTMAX, .dtype = VKM_F32}}},
    {{0}, {560003, 3, 5}, REDUCTION(ARGMAX, VKM_F32, WHOLE)},
    {{3, 3, 1001}, .spec = {.op = {.kind = SCAN, .dtype = VKM_F32, .exclusive = true}}},
    {{0}, {3, 3, 933001}, REDUCTION(SUM, VKM_F16, WHOLE)},
};

/* A thread moves eight rows of 16-bit elements in vectors, unless they are unaligned, reversed or
 * in the last workgroup. */
static const struct tiling adjacent_rows[] = {
    {{4173, 3, 1}, .spec = {.op = {.kind = SOFTMAX, .dtype = VKM_F16}}},
    {{4173, 3, 1}, .spec = {.op = {.kind = SCAN, .dtype = VKM_BF16}}},
    {{4173, 3, 1}, .spec = {.op = {.kind = SCAN, .dtype = VKM_F16, .reverse = true}}},
};

/* Unaligned narrow rows are read in words: whole lines, then lines of several tiles. */
static const struct tiling narrow_rows[] = {
    {{37, 203, 1}, {41401, 203, 1}, {.op = {.kind = SCAN, .dtype = VKM_U8, .out_dtype = VKM_U8}}},
    {{37, 203, 1}, .spec = {.op = {.kind = SCAN, .dtype = VKM_F16, .reverse = true}}},
    {{0},
     {2, 4200003, 1},
     {.op = {.kind = SCAN, .dtype = VKM_I8, .out_dtype = VKM_I8, .reverse = true}}},
};

/* In a large tensor, a thread holds a column of up to 64 bytes, or takes a short row in rounds of
 * 16-byte chunks, which an odd length leaves unaligned. */
static const struct tiling narrow_lines[] = {
    {{0}, {255, 33, 1001}, REDUCTION(SUM, VKM_U8, PLAIN)},
    {{3, 57, 1001}, {149, 57, 1001}, REDUCTION(ARGMIN, VKM_I8, LATE_TIES)},
    {{3, 64, 1001}, {131, 64, 1001}, REDUCTION(ARGMIN, VKM_I8, LATE_TIES)},
    {{251, 301, 1}, {33001, 301, 1}, REDUCTION(ARGMAX, VKM_U8, LATE_TIES)},
};

/* Tiles are scanned in 32 bits and stored in 64. A reduction of one integer is a copy. */
static const struct tiling conversions[] = {
    {{2, 40003, 1},
     .spec = {.op = {.kind = SCAN, .dtype = VKM_I8, .has_initial = true, .initial = -0x1p40L - 3}}},
    {{37, 1, 29}, .spec = {.op = {.kind = REDUCE, .dtype = VKM_I8, .out_dtype = VKM_U32}}},
    {{0},
     {2901, 1, 2903},
     {.op = {.kind = REDUCE, .fold = MAX, .dtype = VKM_I64, .out_dtype = VKM_U16}}},
};

static bool check_alignments(struct run *run, const struct spec *spec) {
    static const unsigned skews[][2] = {{1, 0}, {0, 1}, {2, 4}, {3, 3}};
    struct fixture aligned;
    bool passed = fixture_create(run, &aligned, spec) && fixture_run(run, &aligned);
    for (size_t i = 0; passed && i < COUNT(skews); i++) {
        struct spec moved = *spec;
        moved.x.skew = skews[i][0];
        moved.out.skew = skews[i][1];
        passed = check_moved(run, &moved, &aligned, "other bits when unaligned");
    }
    fixture_free(&aligned);
    return passed;
}

/* Has another client's broadcast element copied all over scratch. That job's rows are too short to
 * wait for other workgroups. */
static bool poison_scratch(struct run *run, uint64_t words) {
    vkm_client *other;
    if (!succeeds(run, vkm_connect(run->transport->address, &other)))
        return false;
    uint32_t poison = POISON * 0x01010101U;
    vkm_tensor out = shape_tensor(&SHAPE(words / 2, 2), VKM_U32), repeated = out;
    repeated.data = &poison;
    repeated.flags = VKM_TENSOR_STRIDED;
    bool passed = succeeds(run, vkm_buffer_alloc(other, words * 4, &out.buffer)) &&
                  succeeds(run, vkm_scan(other, &repeated, &out, VKM_ARGS(vkm_text("op", "max"))));
    vkm_buffer_free(out.buffer);
    vkm_close(other);
    return passed;
}

/* Zeroes the outputs, which start as poison, so that poison in them can only be from scratch. */
static bool clear_outputs(struct run *run, struct fixture *fixture) {
    for (enum output output = OUT; output < OUTPUTS; output++) {
        struct array *array = fixture->destinations[output];
        if (!array)
            continue;
        memset(array->before, 0, array->size);
        if (!array_store(run, array))
            return false;
    }
    return true;
}

static bool lacks_poison(struct run *run, const struct fixture *fixture) {
    for (enum output output = OUT; output < OUTPUTS; output++) {
        for (uint64_t i = 0;
             fixture->destinations[output] && i < fixture->destinations[output]->count; i++) {
            uint64_t bits =
                load_bits(fixture->output_tensors[output].dtype, fixture->results[output], i);
            if ((uint32_t)bits == POISON * 0x01010101U)
                return fail(run, "%s[%" PRIu64 "] holds another client's bytes",
                            op_rules(&fixture->spec.op)->outputs[output], i);
        }
    }
    return true;
}

/* A pass that gives up leaves holes in scratch, which later ones must not hand on. The outputs are
 * searched before the status counts, since a run may allow device_error. */
static bool check_giving_up(struct run *run, const struct spec *spec) {
    struct fixture fixture;
    bool passed = fixture_create(run, &fixture, spec) && clear_outputs(run, &fixture);
    /* This poisons each size of the pool's blocks that the sort may take. */
    for (uint64_t words = 1 << 16; passed && words <= 1 << 18; words *= 2)
        passed = poison_scratch(run, words);
    if (passed) {
        vkm_status status = vkm_run(run->client, &fixture.step.step, 1, NULL);
        passed = fixture_collect(run, &fixture) && lacks_poison(run, &fixture) &&
                 succeeds(run, status) && fixture_check_reference(run, &fixture);
    }
    fixture_free(&fixture);
    return passed;
}

static void add_giving_up(struct suite *suite) {
    suite_begin(suite, "tilings/giving-up");
    suite->optional = true;
    for (int i = 0; i < 4; i++) {
        struct spec spec = {.op = {.kind = SORT,
                                   .dtype = VKM_U32,
                                   .second.dtype = VKM_U32,
                                   .indices = i / 2,
                                   .out_dtype = VKM_U32,
                                   .shape = SHAPE(20011)}};
        spec.x.memory = spec.second.memory = RESIDENT;
        spec.out = (struct placement){.layout = i % 2 ? GAPS : DENSE, .memory = RESIDENT};
        spec.indices_out = spec.values_out = spec.out;
        suite_add(suite, check_giving_up, spec);
        suite->cases[suite->count - 1].alone = true; /* so that the poison stays */
    }
}

struct tiling_group {
    const char *small, *large; /* the names of its two groups */
    check_function *check;
    const struct tiling *tilings;
    size_t count;
};

#define GROUP(name, check, tilings)                                                                \
    { "tilings/small/" name, "tilings/large/" name, check, tilings, COUNT(tilings) }

static void add_group(struct suite *suite, const struct tiling_group *group, bool large) {
    suite_begin(suite, large ? group->large : group->small);
    suite->optional = true;
    for (size_t i = 0; i < group->count; i++) {
        struct lines lines = large ? group->tilings[i].large : group->tilings[i].small;
        struct spec spec = group->tilings[i].spec;
        spec.op.shape = SHAPE(lines.outer, lines.length, lines.inner);
        spec.op.has_axis = true;
        spec.op.axis = 1;
        spec.x.memory = spec.out.memory = RESIDENT;
        if (lines.length)
            suite_add(suite, group->check, spec);
    }
}

void add_tiling_cases(struct suite *suite) {
    static const struct tiling_group groups[] = {
        GROUP("row-rounds", check_spec, row_rounds),
        GROUP("column-rounds", check_spec, column_rounds),
        GROUP("further-pass", check_spec, further_passes),
        GROUP("logit-rounds", check_spec, logit_rounds),
        GROUP("short-columns", check_spec, short_columns),
        GROUP("adjacent-rows", check_alignments, adjacent_rows),
        GROUP("narrow-rows", check_alignments, narrow_rows),
        GROUP("narrow-lines", check_spec, narrow_lines),
        GROUP("conversions", check_spec, conversions),
    };
    for (size_t i = 0; i < COUNT(groups); i++) {
        add_group(suite, &groups[i], false);
        add_group(suite, &groups[i], true);
    }
    add_giving_up(suite);
}

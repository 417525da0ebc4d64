/* sort, topk and histogram, and steps of several outputs in the caller's memory. */
#include "tests/library/support/support.h"

/* At this length the keys still fit staging, or a reply beside the indices. The values do not. */
#define LARGE 525000
/* Every table has rows of this length, so that one kernel sorts them all. */
#define ROW 500
#define DIGIT(key) ((key) >> 8 & 15)
#define BY_DIGIT vkm_text("bits", "8:12")

/* Keys, with memory for their indices, and values that each tell where they started. */
struct table {
    vkm_tensor keys, indices, values;
};

static uint64_t value_at(size_t index) {
    return ~(uint64_t)index;
}

static struct table table_new(size_t length) {
    uint64_t *values = malloc(length * sizeof *values);
    for (size_t i = 0; i < length; i++)
        values[i] = value_at(i);
    const size_t rows = length / ROW;
    return (struct table){vkm_matrix(VKM_U32, varied_values(length), rows, ROW),
                          vkm_matrix(VKM_I64, calloc(length, sizeof(int64_t)), rows, ROW),
                          vkm_matrix(VKM_U64, values, rows, ROW)};
}

static void table_free(const struct table *table) {
    free(table->keys.data);
    free(table->indices.data);
    free(table->values.data);
}

/* Checks that the table holds the contents of table_new(), sorted BY_DIGIT. */
static void assert_sorted(const struct table *table) {
    const size_t length = table->keys.shape[0] * ROW;
    const uint32_t *keys = table->keys.data;
    const int64_t *indices = table->indices.data;
    const uint64_t *values = table->values.data;
    uint32_t *original = varied_values(length);
    for (size_t to = 0; to < length;) {
        const size_t row = to;
        for (uint32_t digit = 0; digit <= DIGIT(UINT32_MAX); digit++) {
            for (size_t from = row; from < row + ROW; from++) {
                if (DIGIT(original[from]) != digit)
                    continue;
                if (keys[to] != original[from] || indices[to] != (int64_t)(from - row) ||
                    values[to] != value_at(from))
                    fail_msg("element %zu of %zu is not the input's %zu", to, length, from);
                to++;
            }
        }
    }
    free(original);
}

#define SORT_ARGS(from, to)                                                                        \
    vkm_output("values", &(to).values), vkm_output("indices", &(to).indices),                      \
        vkm_input("values", &(from).values), BY_DIGIT

/* On the lane the first jobs go inline, and have staging grow for the rest. */
static void three_outputs_arrive_through_every_kind_of_storage(void **state) {
    const size_t lengths[] = {ROW, ROW, ROW, ROW, LARGE, LARGE};
    for (size_t i = 0; i < LENGTH_OF(lengths); i++) {
        struct table from = table_new(lengths[i]), apart = table_new(lengths[i]);
        struct table to = i % 2 ? from : apart;
        assert_ok(vkm_sort(*state, &from.keys, &to.keys, VKM_ARGS(SORT_ARGS(from, to))));
        assert_sorted(&to);
        table_free(&from);
        table_free(&apart);
    }
}

static void later_steps_see_each_output(void **state) {
    const size_t lengths[] = {ROW, ROW, LARGE};
    for (size_t i = 0; i < LENGTH_OF(lengths); i++) {
        struct table table = table_new(lengths[i]), copy = table_new(lengths[i]);
        const vkm_step steps[] = {
            {"sort", VKM_ARGS(vkm_input("x", &table.keys), vkm_output("keys", &table.keys),
                              SORT_ARGS(table, table))},
            STEP("copy", &table.values, &copy.values),
            STEP("copy", &table.keys, &copy.keys),
            STEP("copy", &table.indices, &copy.indices),
        };
        assert_ok(vkm_run(*state, steps, LENGTH_OF(steps), NULL));
        assert_sorted(&table);
        assert_sorted(&copy);
        table_free(&table);
        table_free(&copy);
    }
}

static void keys_may_be_left_out(void **state) {
    const uint32_t keys[] = {1, 1, 1, 5};
    int64_t order[4] = {0};
    vkm_tensor x = vkm_vector(VKM_U32, keys, 4);
    vkm_tensor indices = vkm_vector(VKM_I64, order, 2);
    assert_ok(
        vkm_topk(*state, &x, NULL, VKM_ARGS(vkm_int("k", 2), vkm_output("indices", &indices))));
    assert_memory_equal(order, ((int64_t[]){3, 0, 0, 0}), sizeof order);
    indices.shape[0] = 4;
    assert_ok(vkm_sort(*state, &x, NULL,
                       VKM_ARGS(vkm_bool("descending", 1), vkm_output("indices", &indices))));
    assert_memory_equal(order, ((int64_t[]){3, 0, 1, 2}), sizeof order);
    assert_fails(vkm_sort(*state, &x, NULL, NULL), VKM_BAD_ARGUMENT, "no output");
    assert_fails(vkm_topk(*state, &x, NULL, VKM_ARGS(vkm_int("k", 2))), VKM_BAD_ARGUMENT,
                 "no output");
}

static void a_failed_histogram_writes_nothing(void **state) {
    uint32_t values[] = {2, 0, 2};
    int64_t counts[3] = {0};
    vkm_tensor x = vkm_vector(VKM_U32, values, 3);
    vkm_tensor out = vkm_vector(VKM_I64, counts, 3);
    assert_ok(vkm_histogram(*state, &x, &out, VKM_ARGS(vkm_int("bins", 3))));
    values[0] = 3;
    for (int job = 0; job < 3; job++) {
        assert_fails(vkm_histogram(*state, &x, &out, VKM_ARGS(vkm_int("bins", 3))),
                     VKM_BAD_ARGUMENT, "bins");
        assert_memory_equal(counts, ((int64_t[]){1, 0, 2}), sizeof counts);
    }
    assert_serves(*state);
}

static void describe_tells_the_two_values_apart(void **state) {
    const vkm_tensor x = vkm_matrix(VKM_BF16, NULL, 5, 7), values = vkm_matrix(VKM_I8, NULL, 5, 7);
    vkm_tensor keys = {0}, indices = {0}, moved = {0};
    const vkm_step step = {"sort", VKM_ARGS(vkm_input("x", &x), vkm_input("values", &values),
                                            vkm_output("values", &moved), vkm_output("keys", &keys),
                                            vkm_output("indices", &indices))};
    assert_ok(vkm_describe(*state, &step, 1));
    assert_true(keys.dtype == VKM_BF16 && indices.dtype == VKM_I64 && moved.dtype == VKM_I8);
    assert_true(moved.ndim == 2 && moved.shape[0] == 5 && moved.shape[1] == 7);
}

static void bad_outputs_are_named(void **state) {
    uint32_t memory[16] = {0};
    vkm_tensor at[13];
    for (size_t i = 0; i < LENGTH_OF(at); i++)
        at[i] = vkm_vector(VKM_U32, memory + i, 4);
    const struct {
        size_t keys, values;
        const char *words;
    } cases[] = {
        {8, 8, "output values overlaps output keys"}, {8, 11, "output values overlaps output keys"},
        {8, 0, "output values overlaps x"},           {4, 8, "output keys overlaps values"},
        {0, 5, "output values overlaps values"},      {1, 8, "output keys overlaps x"},
    };
    const vkm_arg in = vkm_input("values", &at[4]), out = vkm_output("values", &at[12]);
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        assert_fails(vkm_sort(*state, at, &at[cases[i].keys],
                              VKM_ARGS(in, vkm_output("values", &at[cases[i].values]))),
                     VKM_BAD_ARGUMENT, cases[i].words);
    }
    assert_fails(vkm_sort(*state, at, at, VKM_ARGS(in)), VKM_BAD_ARGUMENT, "values");
    assert_fails(vkm_sort(*state, at, at, VKM_ARGS(out)), VKM_BAD_ARGUMENT, "values");
    assert_fails(vkm_sort(*state, at, at, VKM_ARGS(in, out, out)), VKM_BAD_ARGUMENT, "twice");
    assert_fails(vkm_sort(*state, at, at, VKM_ARGS(out, in, in)), VKM_BAD_ARGUMENT, "twice");
    assert_fails(vkm_sort(*state, at, at, VKM_ARGS(in, vkm_int("values", 0))), VKM_BAD_ARGUMENT,
                 "twice");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        client_test(three_outputs_arrive_through_every_kind_of_storage),
        client_test(later_steps_see_each_output),
        client_test(keys_may_be_left_out),
        client_test(a_failed_histogram_writes_nothing),
        client_test(describe_tells_the_two_values_apart),
        client_test(bad_outputs_are_named),
    };
    return run_through_both_transports(tests);
}

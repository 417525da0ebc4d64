/* Runs SELECT key, SUM(value) WHERE filter >= LEAST GROUP BY key ORDER BY key.
 *
 * KEYS, VALUES and FILTER are columns of one length. Each is @NAME, if it is published, or
 * a file, which is uploaded for this run alone. Integers are summed in 64 bits, and
 * floats as f64. */
#include <inttypes.h>
#include <stdlib.h>
#include <vkmill.h>

#include "client/examples/support.h"

/* Sets the lengths of `groups` and `sums` to the number of groups. */
static void group_by(vkm_client *client, const vkm_tensor *keys, const vkm_tensor *values,
                     const vkm_tensor *filter, vkm_arg least, vkm_tensor *groups,
                     vkm_tensor *sums) {
    vkm_arg sum_type = vkm_text("out_dtype", vkm_dtype_name(sums->dtype));
    vkm_tensor mask = vkm_intermediate(), kept_keys = vkm_intermediate(),
               kept_values = vkm_intermediate(), sorted_keys = vkm_intermediate(),
               sorted_values = vkm_intermediate(), starts = vkm_intermediate();

    vkm_chain *chain = vkm_chain_create(client);
    vkm_chain_map(chain, filter, NULL, &mask, VKM_ARGS(vkm_text("op", "ge"), least));
    vkm_chain_compact(chain, keys, &mask, &kept_keys, NULL);
    vkm_chain_compact(chain, values, &mask, &kept_values, NULL);
    vkm_chain_sort(
        chain, &kept_keys, &sorted_keys,
        VKM_ARGS(vkm_input("values", &kept_values), vkm_output("values", &sorted_values)));
    vkm_chain_runs(chain, &sorted_keys, &starts, NULL);
    vkm_chain_reduce(chain, &sorted_values, sums,
                     VKM_ARGS(vkm_input("segments", &starts), sum_type));
    /* A group's keys are all alike, so the least of them will do. */
    vkm_chain_reduce(chain, &sorted_keys, groups,
                     VKM_ARGS(vkm_input("segments", &starts), vkm_text("op", "min")));
    while (stopwatch_repeat()) {
        groups->shape[0] = sums->shape[0] = keys->shape[0]; /* A run shortens this capacity. */
        check(vkm_chain_run(chain, NULL));
    }
    vkm_chain_free(chain);
}

static vkm_tensor open_column(vkm_client *client, const char *argument) {
    vkm_tensor column;
    if (argument[0] == '@') {
        check(vkm_open_named(client, argument + 1, &column));
    } else {
        column = read_file(argument, VKM_NO_DTYPE);
        uint64_t bytes = element_count(&column) * vkm_dtype_size(column.dtype);
        check(vkm_buffer_alloc(client, bytes, &column.buffer));
        check(vkm_buffer_write(column.buffer, 0, column.data, bytes));
        stopwatch_lap("upload");
        free(column.data);
        column.data = NULL;
    }
    if (column.ndim > 2 || (column.ndim == 2 && column.shape[0] != 1 && column.shape[1] != 1))
        fail("%s is not one column; `vkmill put --column` publishes one of a table", argument);
    column.shape[0] = element_count(&column);
    column.ndim = 1;
    return column;
}

int main(int argc, char **argv) {
    if (argc != 7)
        fail("usage: group_by KEYS VALUES FILTER LEAST GROUPS SUMS");
    vkm_arg least = number_option("scalar", "LEAST", argv[4]);
    vkm_client *client = connect_to_daemon();
    vkm_tensor keys = open_column(client, argv[1]);
    vkm_tensor values = open_column(client, argv[2]);
    vkm_tensor filter = open_column(client, argv[3]);
    uint64_t rows = keys.shape[0];
    if (values.shape[0] != rows || filter.shape[0] != rows)
        fail("the columns differ in length: %" PRIu64 ", %" PRIu64 " and %" PRIu64 " rows", rows,
             values.shape[0], filter.shape[0]);

    /* The outputs have capacity for one group a row, but only the true groups come back. */
    vkm_dtype wide = holds_floats(&values) ? VKM_F64 : values.dtype == VKM_U64 ? VKM_U64 : VKM_I64;
    vkm_tensor groups = vkm_vector(keys.dtype, allocate(rows, vkm_dtype_size(keys.dtype)), rows);
    vkm_tensor sums = vkm_vector(wide, allocate(rows, vkm_dtype_size(wide)), rows);
    group_by(client, &keys, &values, &filter, least, &groups, &sums);
    write_pair(argv[5], &groups, argv[6], &sums);
    vkm_close(client);
    free(groups.data);
    free(sums.data);
    return 0;
}

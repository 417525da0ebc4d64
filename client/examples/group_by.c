/* Runs SELECT key, SUM(value) WHERE filter >= LEAST GROUP BY key ORDER BY key.
 *
 * KEYS, VALUES and FILTER are columns of one length. Each is @NAME, if it is published, or
 * a file, which is uploaded for this run alone. Integers are summed in 64 bits, and
 * floats as f64. */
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

int main(int argc, char **argv) {
    if (argc != 7)
        fail("usage: group_by KEYS VALUES FILTER LEAST GROUPS SUMS");
    vkm_arg least = number_option("scalar", "LEAST", argv[4]);
    vkm_client *client = connect_to_daemon();
    const struct table table = open_table(client, argv[1], argv[2], argv[3]);

    /* The outputs have capacity for one group a row, but only the true groups come back. */
    uint64_t rows = table.keys.shape[0];
    vkm_dtype key_type = table.keys.dtype;
    vkm_tensor groups = vkm_vector(key_type, allocate(rows, vkm_dtype_size(key_type)), rows);
    vkm_tensor sums = allocate_sums(&table.values, rows);
    group_by(client, &table.keys, &table.values, &table.filter, least, &groups, &sums);
    write_pair(argv[5], &groups, argv[6], &sums);
    vkm_close(client);
    free(groups.data);
    free(sums.data);
    return 0;
}

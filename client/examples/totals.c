/* Sums VALUES for each key from 0 to below COUNT, over the rows whose FILTER is at least LEAST.
 *
 * KEYS, VALUES and FILTER are columns of one length. Each is @NAME, if it is published, or a file,
 * which is uploaded for this run alone. Integers are summed in 64 bits, and floats as f64. */
#include <stdlib.h>
#include <vkmill.h>

#include "client/examples/support.h"

static void add_up(vkm_client *client, const struct table *table, vkm_arg least, vkm_tensor *sums) {
    vkm_arg count = vkm_uint("length", sums->shape[0]);
    vkm_arg sum_type = vkm_text("out_dtype", vkm_dtype_name(sums->dtype));
    vkm_tensor mask = vkm_intermediate(), kept = vkm_intermediate(), zeros = vkm_intermediate();

    vkm_chain *chain = vkm_chain_create(client);
    vkm_chain_map(chain, &table->filter, NULL, &mask, VKM_ARGS(vkm_text("op", "ge"), least));
    vkm_chain_where(chain, &mask, &table->values, NULL, &kept, VKM_ARGS(vkm_int("scalar", 0)));
    vkm_chain_fill(chain, &zeros, VKM_ARGS(vkm_int("value", 0), count, sum_type));
    vkm_chain_scatter(chain, &zeros, &table->keys, &kept, sums, VKM_ARGS(vkm_text("op", "add")));
    while (stopwatch_repeat())
        check(vkm_chain_run(chain, NULL));
    vkm_chain_free(chain);
}

int main(int argc, char **argv) {
    if (argc != 7)
        fail("usage: totals KEYS VALUES FILTER LEAST COUNT SUMS");
    vkm_arg least = number_option("scalar", "LEAST", argv[4]);
    uint32_t count;
    read_number("COUNT", argv[5], VKM_U32, &count);
    vkm_client *client = connect_to_daemon();
    const struct table table = open_table(client, argv[1], argv[2], argv[3]);
    vkm_tensor sums = allocate_sums(&table.values, count);
    add_up(client, &table, least, &sums);
    write_file(argv[6], &sums);
    vkm_close(client);
    free(sums.data);
    return 0;
}

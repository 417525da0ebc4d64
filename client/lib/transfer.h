/* Moving an array between the caller's memory and a buffer, in pieces. Both move its travelling
 * form, and block until it has all arrived. */
#ifndef LIB_TRANSFER_H
#define LIB_TRANSFER_H

#include "client/lib/client.h"
#include "client/lib/host.h"

bool transfer_upload(vkm_client *client, uint64_t handle, uint64_t offset,
                     const struct host_array *array, struct error *error);
/* `is_result` says that the buffer is a job's temporary one, which a stopping daemon lets be read.
 */
bool transfer_download(vkm_client *client, uint64_t handle, uint64_t offset,
                       const struct host_array *array, bool is_result, struct error *error);

#endif

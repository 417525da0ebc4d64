/* The library's interface as it was released. If the header no longer agrees, this does not
 * compile. */
#include <vkmill.h>

#define PIN(expression, value) _Static_assert((expression) == (value), #expression)
#define PIN_FIELD(type, field, offset, size)                                                       \
    PIN(offsetof(type, field) == (offset) && sizeof(((type *)0)->field) == (size), 1)

#if UINTPTR_MAX == UINT64_MAX
PIN(sizeof(vkm_tensor), 200);
PIN_FIELD(vkm_tensor, dtype, 0, 4);
PIN_FIELD(vkm_tensor, ndim, 4, 4);
PIN_FIELD(vkm_tensor, shape, 8, 64);
PIN_FIELD(vkm_tensor, strides, 72, 64);
PIN_FIELD(vkm_tensor, flags, 136, 4);
PIN_FIELD(vkm_tensor, pack_axis, 140, 2);
PIN_FIELD(vkm_tensor, pack_lanes, 142, 2);
PIN_FIELD(vkm_tensor, data, 144, 8);
PIN_FIELD(vkm_tensor, buffer, 152, 8);
PIN_FIELD(vkm_tensor, offset, 160, 8);
PIN(sizeof(vkm_arg), 24);
PIN_FIELD(vkm_arg, name, 0, 8);
PIN_FIELD(vkm_arg, kind, 8, 4);
PIN_FIELD(vkm_arg, value, 16, 8);
PIN(sizeof(vkm_step), 16);
PIN_FIELD(vkm_step, operation, 0, 8);
PIN_FIELD(vkm_step, args, 8, 8);
#endif

PIN(VKM_NO_DTYPE, 0);
PIN(VKM_U32, 1);
PIN(VKM_I32, 2);
PIN(VKM_U64, 3);
PIN(VKM_I64, 4);
PIN(VKM_F16, 5);
PIN(VKM_F32, 6);
PIN(VKM_F64, 7);
PIN(VKM_U8, 8);
PIN(VKM_I8, 9);
PIN(VKM_U16, 10);
PIN(VKM_I16, 11);
PIN(VKM_BF16, 12);
PIN(VKM_OK, 0);
PIN(VKM_BAD_MESSAGE, 1);
PIN(VKM_BAD_ARGUMENT, 2);
PIN(VKM_BAD_HANDLE, 3);
PIN(VKM_UNSUPPORTED, 4);
PIN(VKM_TOO_LARGE, 5);
PIN(VKM_NO_MEMORY, 6);
PIN(VKM_BUSY, 7);
PIN(VKM_DUPLICATE, 8);
PIN(VKM_DEVICE_ERROR, 9);
PIN(VKM_STOPPING, 10);
PIN(VKM_DENIED, 11);
PIN(VKM_NO_DAEMON, 12);
PIN(VKM_PENDING, 13);
PIN(VKM_FORKED, 14);
PIN(VKM_FAILED, 15);
PIN(VKM_EXPIRED, 16);
PIN(VKM_CANCELLED, 17);
PIN(VKM_NOT_FOUND, 18);
PIN(VKM_EXISTS, 19);
PIN(VKM_DEVICE_LOST, 20);
PIN(VKM_BUFFER_LOST, 21);
PIN(VKM_ARG_END, 0);
PIN(VKM_ARG_BOOL, 1);
PIN(VKM_ARG_INT, 2);
PIN(VKM_ARG_UINT, 3);
PIN(VKM_ARG_FLOAT, 4);
PIN(VKM_ARG_TEXT, 5);
PIN(VKM_ARG_INPUT, 6);
PIN(VKM_ARG_OUTPUT, 7);
PIN(VKM_MAX_DIMS, 8);
PIN(VKM_TENSOR_STRIDED, 1);
PIN(VKM_TENSOR_INTERMEDIATE, 2);
PIN(VKM_TENSOR_VIEW, 4);
PIN(VKM_TENSOR_NEW, 8);

/* Since VKMILL_0.1 */
const char *vkm_version(void);
const char *vkm_last_error(void);
const char *vkm_status_name(vkm_status status);
const char *vkm_dtype_name(vkm_dtype dtype);
size_t vkm_dtype_size(vkm_dtype dtype);
vkm_tensor vkm_vector(vkm_dtype dtype, const void *data, uint64_t length);
vkm_tensor vkm_matrix(vkm_dtype dtype, const void *data, uint64_t rows, uint64_t columns);
vkm_tensor vkm_intermediate(void);
vkm_tensor vkm_view(const vkm_tensor *source, uint32_t ndim, const uint64_t *shape);
vkm_arg vkm_bool(const char *name, int value);
vkm_arg vkm_int(const char *name, int64_t value);
vkm_arg vkm_uint(const char *name, uint64_t value);
vkm_arg vkm_float(const char *name, double value);
vkm_arg vkm_text(const char *name, const char *value);
vkm_arg vkm_input(const char *name, const vkm_tensor *tensor);
vkm_arg vkm_output(const char *name, vkm_tensor *tensor);
vkm_arg vkm_end(void);
const vkm_arg *vkm_arg_find(const vkm_arg *args, const char *name);
vkm_status vkm_connect(const char *address, vkm_client **client);
void vkm_close(vkm_client *client);
vkm_status vkm_query(vkm_client *client, const char *topic, vkm_arg **facts);
void vkm_facts_free(vkm_arg *facts);
vkm_status vkm_stop_daemon(vkm_client *client);
vkm_status vkm_buffer_alloc(vkm_client *client, uint64_t size, vkm_buffer **buffer);
vkm_status vkm_buffer_alloc_shared(vkm_client *client, uint64_t size, vkm_buffer **buffer);
void *vkm_buffer_data(const vkm_buffer *buffer);
vkm_status vkm_buffer_write(vkm_buffer *buffer, uint64_t offset, const void *data, uint64_t size);
vkm_status vkm_buffer_read(vkm_buffer *buffer, uint64_t offset, void *data, uint64_t size);
uint64_t vkm_buffer_size(const vkm_buffer *buffer);
void vkm_buffer_free(vkm_buffer *buffer);
vkm_status vkm_publish(vkm_client *client, const char *name, const vkm_tensor *tensor,
                       const vkm_arg *args);
vkm_status vkm_open_named(vkm_client *client, const char *name, vkm_tensor *tensor);
vkm_status vkm_remove_named(vkm_client *client, const char *name);
vkm_status vkm_scan(vkm_client *client, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args);
vkm_status vkm_sort_offset(vkm_client *client, const vkm_tensor *counts, vkm_tensor *out,
                           const vkm_arg *args);
vkm_status vkm_reduce(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
                      const vkm_arg *args);
vkm_status vkm_softmax(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
                       const vkm_arg *args);
vkm_status vkm_copy(vkm_client *client, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args);
vkm_status vkm_histogram(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
                         const vkm_arg *args);
vkm_status vkm_sort(vkm_client *client, const vkm_tensor *x, vkm_tensor *keys, const vkm_arg *args);
vkm_status vkm_topk(vkm_client *client, const vkm_tensor *x, vkm_tensor *keys, const vkm_arg *args);
vkm_status vkm_gather(vkm_client *client, const vkm_tensor *x, const vkm_tensor *indices,
                      vkm_tensor *out, const vkm_arg *args);
vkm_status vkm_map(vkm_client *client, const vkm_tensor *a, const vkm_tensor *b, vkm_tensor *out,
                   const vkm_arg *args);
vkm_status vkm_searchsorted(vkm_client *client, const vkm_tensor *x, const vkm_tensor *queries,
                            vkm_tensor *out, const vkm_arg *args);
vkm_status vkm_compact(vkm_client *client, const vkm_tensor *x, const vkm_tensor *mask,
                       vkm_tensor *out, const vkm_arg *args);
vkm_status vkm_runs(vkm_client *client, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args);
vkm_status vkm_describe(vkm_client *client, const vkm_step *steps, size_t count);
vkm_status vkm_submit(vkm_client *client, const vkm_step *steps, size_t count, const vkm_arg *args,
                      vkm_job **job);
vkm_status vkm_wait(vkm_job *job, int timeout_ms);
vkm_status vkm_cancel(vkm_job *job);
const vkm_arg *vkm_job_stats(const vkm_job *job);
vkm_status vkm_job_shape(const vkm_job *job, size_t step, const char *output,
                         uint64_t shape[VKM_MAX_DIMS]);
void vkm_job_free(vkm_job *job);
vkm_status vkm_run(vkm_client *client, const vkm_step *steps, size_t count, const vkm_arg *args);
vkm_status vkm_poll_fd(vkm_client *client, int *fd);
vkm_chain *vkm_chain_create(vkm_client *client);
void vkm_chain_free(vkm_chain *chain);
void vkm_chain_add(vkm_chain *chain, const char *operation, const vkm_arg *args);
void vkm_chain_scan(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args);
void vkm_chain_sort_offset(vkm_chain *chain, const vkm_tensor *counts, vkm_tensor *out,
                           const vkm_arg *args);
void vkm_chain_reduce(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args);
void vkm_chain_softmax(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args);
void vkm_chain_copy(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args);
void vkm_chain_histogram(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *out,
                         const vkm_arg *args);
void vkm_chain_sort(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *keys, const vkm_arg *args);
void vkm_chain_topk(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *keys, const vkm_arg *args);
void vkm_chain_gather(vkm_chain *chain, const vkm_tensor *x, const vkm_tensor *indices,
                      vkm_tensor *out, const vkm_arg *args);
void vkm_chain_map(vkm_chain *chain, const vkm_tensor *a, const vkm_tensor *b, vkm_tensor *out,
                   const vkm_arg *args);
void vkm_chain_searchsorted(vkm_chain *chain, const vkm_tensor *x, const vkm_tensor *queries,
                            vkm_tensor *out, const vkm_arg *args);
void vkm_chain_compact(vkm_chain *chain, const vkm_tensor *x, const vkm_tensor *mask,
                       vkm_tensor *out, const vkm_arg *args);
void vkm_chain_runs(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args);
vkm_status vkm_chain_describe(vkm_chain *chain);
vkm_status vkm_chain_run(vkm_chain *chain, const vkm_arg *args);
vkm_status vkm_chain_submit(vkm_chain *chain, const vkm_arg *args, vkm_job **job);

/* Since VKMILL_0.2 */
vkm_status vkm_require_gpu(const vkm_client *client);
vkm_status vkm_buffer_declare(vkm_client *client, uint64_t size, vkm_buffer **buffer);
const char *vkm_buffer_logical_type(const vkm_buffer *buffer);
vkm_status vkm_where(vkm_client *client, const vkm_tensor *condition, const vkm_tensor *a,
                     const vkm_tensor *b, vkm_tensor *out, const vkm_arg *args);
vkm_status vkm_arange(vkm_client *client, vkm_tensor *out, const vkm_arg *args);
vkm_status vkm_fill(vkm_client *client, vkm_tensor *out, const vkm_arg *args);
vkm_status vkm_scatter(vkm_client *client, const vkm_tensor *x, const vkm_tensor *indices,
                       const vkm_tensor *values, vkm_tensor *out, const vkm_arg *args);
void vkm_chain_where(vkm_chain *chain, const vkm_tensor *condition, const vkm_tensor *a,
                     const vkm_tensor *b, vkm_tensor *out, const vkm_arg *args);
void vkm_chain_arange(vkm_chain *chain, vkm_tensor *out, const vkm_arg *args);
void vkm_chain_fill(vkm_chain *chain, vkm_tensor *out, const vkm_arg *args);
void vkm_chain_scatter(vkm_chain *chain, const vkm_tensor *x, const vkm_tensor *indices,
                       const vkm_tensor *values, vkm_tensor *out, const vkm_arg *args);

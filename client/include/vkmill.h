/* libvkmill: run scans, sorts, reductions and chains of them on a vkmill daemon's GPU.
 *
 * Errors. A call that can fail returns a vkm_status, and vkm_last_error() then has a sentence that
 * names the cause. The library never prints, aborts or raises SIGPIPE, and never sends a request
 * twice. Once a call returns VKM_NO_DAEMON the client stays dead: close it and connect again.
 * After VKM_DEVICE_LOST it still works, with its shared buffers; its resident ones are then
 * VKM_BUFFER_LOST. Any job can be VKM_BUSY while its user is at the daemon's limit of queued jobs.
 *
 * Threads. Any threads may share a client and its buffers. A job or a chain belongs to one thread
 * at a time, and nothing may be in use while it is being closed or freed. A signal interrupts no
 * call. Make none from a signal handler, and do not pthread_cancel() a thread that is in one.
 *
 * Order. What one client submits takes effect in that order wherever it touches the same buffer.
 *
 * Doors. A directory's address takes the lane, which is shared memory and starts no thread. A URL
 * takes nng, which is slower and starts threads of its own. Results have the same bits.
 *
 * Fork. A forked child connects anew. Closing or freeing an inherited handle there touches nothing
 * of the parent's, and any other use of one returns VKM_FORKED; a shared buffer's bytes stay
 * mapped, and shared. Only connecting to a URL is VKM_FORKED too, if the parent did so before the
 * fork. */
#ifndef VKMILL_H
#define VKMILL_H

#include <stddef.h>
#include <stdint.h>

#include "vkmill_codes.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The release of this header; vkm_version() gives the library's. */
#define VKM_VERSION_MAJOR 0
#define VKM_VERSION_MINOR 2
#define VKM_VERSION_PATCH 0

#define VKM_API __attribute__((visibility("default")))
/* Tells GCC that an argument's memory is not read, so that an output need not be initialised. */
#if defined(__GNUC__) && __GNUC__ >= 11
#define VKM_UNREAD(position) __attribute__((access(none, position)))
#else
#define VKM_UNREAD(position)
#endif

typedef struct vkm_client vkm_client;
typedef struct vkm_buffer vkm_buffer;
typedef struct vkm_job vkm_job;
typedef struct vkm_chain vkm_chain;

/* ---- Names ---- */

/* The library's release, such as "0.2.0". */
VKM_API const char *vkm_version(void);
/* Why this thread's latest failed call failed. Valid until the thread's next call. */
VKM_API const char *vkm_last_error(void);
/* The protocol's name of a status, such as "bad_argument". */
VKM_API const char *vkm_status_name(vkm_status status);
/* "u32", "f16" and so on; NULL for an unknown type. */
VKM_API const char *vkm_dtype_name(vkm_dtype dtype);
/* Bytes in one element; 0 for an unknown type. */
VKM_API size_t vkm_dtype_size(vkm_dtype dtype);

/* ---- Tensors ---- */

/* Flags. A view's `data` points at the tensor that is viewed. */
#define VKM_TENSOR_STRIDED 1u      /* `strides` needs it, unless they are C order's own */
#define VKM_TENSOR_INTERMEDIATE 2u /* set by vkm_intermediate() */
#define VKM_TENSOR_VIEW 4u         /* set by vkm_view() */
#define VKM_TENSOR_NEW 8u /* an output for which the job makes `buffer`: vkm_buffer_declare() */

/* An array in the caller's memory (`data`) or in a buffer (`buffer` and `offset`).
 * Start from zeroes: without strides and packing it is dense, in C order.
 *
 * Gaps that strides leave in the caller's memory are neither read nor written, and an output's
 * padding lanes are written as zero. An output may be its step's input of the same name or, if
 * there is none, its first input, with the same elements in the same bytes. Any other overlap of an
 * output's range within a step is refused, with another output too.
 *
 * The length of the result of compact or runs depends on the data, and so does that of what later
 * steps make from it. On such a varying axis an output's `shape` is room, which may be 0 with no
 * memory at all. The result takes the start of the room, dense in its true shape unless the tensor
 * has VKM_TENSOR_STRIDED, and the rest is left alone. One that needs more is VKM_BAD_ARGUMENT. */
typedef struct vkm_tensor {
    vkm_dtype dtype;
    uint32_t ndim;
    uint64_t shape[VKM_MAX_DIMS];
    uint64_t strides[VKM_MAX_DIMS]; /* in elements; 0 broadcasts an input */
    uint32_t flags;
    int16_t pack_axis;   /* index c of this axis lies at (c / lanes) * stride + c % lanes */
    uint16_t pack_lanes; /* 4 or 8; 0 when no axis is packed */
    void *data;          /* never written when the tensor is an input */
    vkm_buffer *buffer;
    uint64_t offset;      /* in bytes from the buffer's start; a multiple of the element size */
    uint64_t reserved[4]; /* zeroes */
} vkm_tensor;

/* A dense tensor of one or of two dimensions in the caller's memory. */
VKM_API vkm_tensor vkm_vector(vkm_dtype dtype, const void *data, uint64_t length) VKM_UNREAD(2);
VKM_API vkm_tensor vkm_matrix(vkm_dtype dtype, const void *data, uint64_t rows, uint64_t columns)
    VKM_UNREAD(2);

/* A result that stays on the device, and lasts only for its request. It has no memory, and its type
 * and shape are ignored. It is known by its address: a step that has the same pointer as an input
 * reads what the latest earlier step wrote there, and may also have it as an output. Reading one
 * that no earlier step writes is VKM_BAD_ARGUMENT. So is writing one that no later step reads,
 * unless the step can do without that output, as a sort that gives indices can without keys. */
VKM_API vkm_tensor vkm_intermediate(void);
/* An input that is an earlier step's output, usually an intermediate, in another shape. `source` is
 * that output's pointer, and `shape` has `ndim` lengths, which are copied. To slice, transpose or
 * broadcast, go on to set `offset`, or `strides` and VKM_TENSOR_STRIDED; they count within the
 * result as if it were dense. The type stays the source's. A result whose length varies has no
 * views. */
VKM_API vkm_tensor vkm_view(const vkm_tensor *source, uint32_t ndim, const uint64_t *shape);

/* ---- Named arguments ---- */

typedef enum vkm_arg_kind {
    VKM_ARG_END = 0,
    VKM_ARG_BOOL = 1,   /* value.u, 0 or 1 */
    VKM_ARG_INT = 2,    /* value.i */
    VKM_ARG_UINT = 3,   /* value.u */
    VKM_ARG_FLOAT = 4,  /* value.f */
    VKM_ARG_TEXT = 5,   /* value.text */
    VKM_ARG_INPUT = 6,  /* value.input */
    VKM_ARG_OUTPUT = 7, /* value.output */
    VKM_ARG_MAX_ENUM = 0x7fffffff
} vkm_arg_kind;

/* An option, input or output under the name that docs/user/operations.md gives it. A list of them
 * ends with vkm_end(), and NULL is the empty list. An option that is left out takes its default. A
 * step has at most 32 entries, and a request at most 1,024 tensors. A name comes at most once in a
 * list, or once as an input and once as an output. */
typedef struct vkm_arg {
    const char *name;
    vkm_arg_kind kind;
    union {
        uint64_t u;
        int64_t i;
        double f;
        const char *text;
        const vkm_tensor *input;
        vkm_tensor *output;
    } value;
} vkm_arg;

/* These keep the pointers that they are given, and copy nothing. */
VKM_API vkm_arg vkm_bool(const char *name, int value);
VKM_API vkm_arg vkm_int(const char *name, int64_t value);
VKM_API vkm_arg vkm_uint(const char *name, uint64_t value);
VKM_API vkm_arg vkm_float(const char *name, double value);
VKM_API vkm_arg vkm_text(const char *name, const char *value);
VKM_API vkm_arg vkm_input(const char *name, const vkm_tensor *tensor);
VKM_API vkm_arg vkm_output(const char *name, vkm_tensor *tensor);
VKM_API vkm_arg vkm_end(void);

/* A list written in place, in C: VKM_ARGS(vkm_text("op", "max"), vkm_int("axis", 0)). */
#define VKM_ARGS(...) ((const vkm_arg[]){__VA_ARGS__, vkm_end()})

/* The first entry of that name, or NULL. */
VKM_API const vkm_arg *vkm_arg_find(const vkm_arg *args, const char *name);

/* ---- Connections ---- */

/* `address` is a daemon's directory or an nng URL. NULL means $VKMILL_ADDRESS, then the user's
 * directory, then the system's. At a limit of connections this is VKM_BUSY. If
 * $VKMILL_REQUIRE_GPU is set to anything but "" or 0, this also fails as vkm_require_gpu() does. On
 * failure *client is NULL. */
VKM_API vkm_status vkm_connect(const char *address, vkm_client **client);
#define VKM_REQUIRE_GPU_VARIABLE "VKMILL_REQUIRE_GPU"
/* Returns VKM_DEVICE_ERROR if the daemon's device is a CPU, on which results are right but slow. A
 * connection's device never changes, and this call does not wait. */
VKM_API vkm_status vkm_require_gpu(const vkm_client *client);
/* Ends the connection and frees its buffers and jobs; those not ended may never run. NULL is
 * allowed. */
VKM_API void vkm_close(vkm_client *client);

/* Asks the daemon for "hello" (versions, limits, operations), "status", or "list" (the named
 * buffers, in order of name). *facts is the reply as a flat list with dotted names, such as
 * "limits.message_bytes", "devices.0.name" and "names.0.shape.0"; numbers that are not negative are
 * VKM_ARG_UINT. Free it with vkm_facts_free(), which allows NULL. */
VKM_API vkm_status vkm_query(vkm_client *client, const char *topic, vkm_arg **facts);
VKM_API void vkm_facts_free(vkm_arg *facts);
/* Tells the daemon to finish the work that it has accepted and exit. */
VKM_API vkm_status vkm_stop_daemon(vkm_client *client);

/* ---- Resident and shared buffers ---- */

/* Device memory, zeroed, that lasts until it is freed or its client closes. */
VKM_API vkm_status vkm_buffer_alloc(vkm_client *client, uint64_t size, vkm_buffer **buffer);
/* A resident buffer that has no memory yet. This call does not wait for the daemon. The buffer gets
 * its memory from the one job that has it as a dense output with VKM_TENSOR_NEW and no offset,
 * which nothing else in that job may name. Later jobs may use it at once. It then holds just that
 * output's bytes. If the job fails, the buffer stays without memory, and using it is
 * VKM_BAD_HANDLE. */
VKM_API vkm_status vkm_buffer_declare(vkm_client *client, uint64_t size, vkm_buffer **buffer);
/* Host memory, zeroed, that the GPU reads and writes in place; it lasts as long. A tensor names it
 * by `buffer` and `offset`, like any buffer. From submitting a job until it has ended, leave alone
 * the ranges that it uses, with any gaps in them. Through an nng URL this is VKM_UNSUPPORTED. */
VKM_API vkm_status vkm_buffer_alloc_shared(vkm_client *client, uint64_t size, vkm_buffer **buffer);
/* A shared buffer's bytes, aligned to a page, until it is freed; NULL for a resident buffer. */
VKM_API void *vkm_buffer_data(const vkm_buffer *buffer);
/* These block, move any number of bytes, and keep their order with jobs on either kind. */
VKM_API vkm_status vkm_buffer_write(vkm_buffer *buffer, uint64_t offset, const void *data,
                                    uint64_t size);
VKM_API vkm_status vkm_buffer_read(vkm_buffer *buffer, uint64_t offset, void *data, uint64_t size);
VKM_API uint64_t vkm_buffer_size(const vkm_buffer *buffer);
/* Jobs already submitted on the buffer still finish. Like vkm_submit(), it blocks while the
 * daemon's limit of requests is in flight. NULL is allowed. */
VKM_API void vkm_buffer_free(vkm_buffer *buffer);

/* ---- Named buffers ---- */

/* Gives the tensor a name, under which every client of the same user can read it, until the name is
 * removed or replaced or the daemon stops. A name is 1 to 255 bytes of UTF-8 with no control
 * characters. One that is taken is VKM_EXISTS, unless `args` has vkm_bool("replace", 1).
 *
 * A dense tensor at the start of a resident buffer is published as it lies, after the client's
 * earlier jobs. The whole buffer is then read-only for good, and writing to it is VKM_DENIED. It
 * may take further names. The caller still frees it, which leaves the names alone. Any other tensor
 * is copied to a new resident buffer, if the name is to be had, and is the caller's again on
 * return.
 */
VKM_API vkm_status vkm_publish(vkm_client *client, const char *name, const vkm_tensor *tensor,
                               const vkm_arg *args);
/* Overwrites *tensor with the published one, or with u8 [size] if that has no type. Its `buffer` is
 * new and read-only; free it with vkm_buffer_free(). It keeps its bytes whatever becomes of the
 * name. On failure, such as VKM_NOT_FOUND, *tensor is zeroes. */
VKM_API vkm_status vkm_open_named(vkm_client *client, const char *name, vkm_tensor *tensor);
/* Forgets the name, or returns VKM_NOT_FOUND. The memory goes once no buffer or job uses it. */
VKM_API vkm_status vkm_remove_named(vkm_client *client, const char *name);

/* ---- Operations ---- */

/* Each operation has two functions, which vkmill_operations.h declares and describes. For example:
 *
 *   vkm_status vkm_scan(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
 *                       const vkm_arg *args);
 *   void vkm_chain_scan(vkm_chain *chain, const vkm_tensor *x, vkm_tensor *out,
 *                       const vkm_arg *args);
 *
 * The first runs the operation and waits for it. The second appends the same step to a chain. The
 * parameters are the operation's main inputs and its first output, which must have the result's
 * dtype and shape and may be the first input itself. `args` holds the options, and any other inputs
 * and outputs. docs/user/operations.md has the names and rules of all of them. */
#include "vkmill_operations.h"

/* ---- Requests ---- */

/* One operation, such as "scan", with its inputs, outputs and options in one list. */
typedef struct vkm_step {
    const char *operation;
    const vkm_arg *args;
} vkm_step;

/* Checks the steps without running them or reading any data, and sets dtype, ndim and shape of
 * each output tensor, intermediates too, so that the caller can allocate it. A varying length is
 * set to the most that it can be. What an output held before is ignored, also by a later step that
 * has the same pointer as an input. On failure no tensor is changed. */
VKM_API vkm_status vkm_describe(vkm_client *client, const vkm_step *steps, size_t count);

/* Starts the steps, which run in order. `args` holds options of the whole request:
 *   vkm_bool("stats", 1)         asks for vkm_job_stats();
 *   vkm_int("priority", n)       from -4 to 4: each step doubles the job's share of the device
 *                                against the same user's other clients;
 *   vkm_uint("deadline_us", n)   ends it with VKM_EXPIRED if it waits longer than that to begin,
 *                                not counting the time for which this call blocks.
 *
 * A step sees what an earlier one wrote. In the caller's memory, its input must then be the same
 * elements in the same bytes as the latest output whose range it overlaps; any other overlap is
 * refused. A varying length passes to a step that has the output's own pointer as an input, whether
 * that is an intermediate, in the caller's memory or in a buffer. Separate jobs are different: this
 * call reads the caller's memory as it is now, so wait for a job before submitting another that
 * reads its outputs there, or use a buffer.
 *
 * On return the steps, the tensor structs and the inputs' memory are the caller's again; the
 * outputs' memory must stay until the job has ended or is freed. The call blocks while arrays are
 * sent or wait for device memory, and while the daemon's limit of requests is in flight or the
 * lane's ring is full. On failure *job is NULL; what the daemon refuses may be reported here or by
 * vkm_wait(). */
VKM_API vkm_status vkm_submit(vkm_client *client, const vkm_step *steps, size_t count,
                              const vkm_arg *args, vkm_job **job);
/* Waits up to `timeout_ms` (0 polls; negative waits for ever) and returns VKM_PENDING or, as often
 * as it is asked, the job's status. Outputs in the caller's memory are written by this call;
 * fetching those of several MiB does not count against the timeout, and if that fails they may be
 * partly written. A job that is refused, fails, expires or is cancelled writes nothing there. */
VKM_API vkm_status vkm_wait(vkm_job *job, int timeout_ms);
/* Withdraws a job that has not begun, which then ends with VKM_CANCELLED. One that has begun or
 * ended is left alone, and that is no error: vkm_wait() tells which it was. This call does not
 * wait for the daemon's answer, nor for room behind the jobs in flight. */
VKM_API vkm_status vkm_cancel(vkm_job *job);
/* What the daemon measured of a job that succeeded, such as its "queue_ns", and the "gpu_ns" and
 * "batch_jobs" of its whole batch; NULL when it was not asked for. The job owns the list. */
VKM_API const vkm_arg *vkm_job_stats(const vkm_job *job);
/* The true shape of the output of that name, such as "out", in a step counted from 0. Lengths past
 * its ndim are 0. Until vkm_wait() has seen the job end this is VKM_PENDING, and if the job failed,
 * its status. An output that the step lacks, or an intermediate, is VKM_BAD_ARGUMENT. */
VKM_API vkm_status vkm_job_shape(const vkm_job *job, size_t step, const char *output,
                                 uint64_t shape[VKM_MAX_DIMS]);
/* A job freed before its end still runs, but writes nothing more to the caller's memory.
 * With outputs of several MiB there, this may block like vkm_buffer_free(). NULL is allowed. */
VKM_API void vkm_job_free(vkm_job *job);
/* Submit, wait and free in one call. On success it also sets each varying length in the outputs'
 * `shape` to the true one, so set the room again before such a tensor is next an output. */
VKM_API vkm_status vkm_run(vkm_client *client, const vkm_step *steps, size_t count,
                           const vkm_arg *args);

/* A descriptor for poll() or an event loop. It is readable while some job from vkm_submit() has an
 * answer that vkm_wait() has not yet collected. On the lane it may also be readable while a job is
 * still pending; a vkm_wait(job, 0) that returns VKM_PENDING moves the job along and clears that.
 * It is not readable once every job has been collected or freed. An edge-triggered loop must ask
 * about every job at each event. The client owns the descriptor: do not read or close it. */
VKM_API vkm_status vkm_poll_fd(vkm_client *client, int *fd);

/* ---- Chains ---- */

/* A list of up to 64 steps that is built call by call, and runs as one request, as often as wanted.
 *
 * A chain copies the lists of arguments and their strings, but keeps only pointers to the client
 * and the tensors, and reads those anew at each run. So the client, the tensor structs and the
 * sources of views must stay where they are until the last call that runs, submits or describes the
 * chain has returned; between runs the caller may change the tensors and their data. A job needs
 * nothing of its chain. vkm_close() frees no chain: vkm_chain_free() does, before or after it.
 *
 * Building cannot fail aloud. The first error stays with the chain, and every call that returns a
 * status reports it. That goes for a NULL chain too, which is what lack of memory gives here. */
VKM_API vkm_chain *vkm_chain_create(vkm_client *client);
/* NULL is allowed. */
VKM_API void vkm_chain_free(vkm_chain *chain);

/* Appends any operation, with its inputs, outputs and options in one list. */
VKM_API void vkm_chain_add(vkm_chain *chain, const char *operation, const vkm_arg *args);

/* vkm_describe(), vkm_run() and vkm_submit() on the chain's steps. So where a run has set an
 * output's `shape` to its true length, set the room again before the next. */
VKM_API vkm_status vkm_chain_describe(vkm_chain *chain);
VKM_API vkm_status vkm_chain_run(vkm_chain *chain, const vkm_arg *args);
VKM_API vkm_status vkm_chain_submit(vkm_chain *chain, const vkm_arg *args, vkm_job **job);

#undef VKM_UNREAD

#ifdef __cplusplus
}
#endif

#endif

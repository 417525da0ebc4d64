/* libvkmill: run scans, sorts, reductions and softmaxes on the GPU that a vkmill daemon holds.
 *
 * Errors. A call that can fail returns a vkm_status, and vkm_last_error() then has a sentence that
 * names the cause. The library never prints, aborts or raises SIGPIPE, and never sends a request
 * twice. Once a call returns VKM_NO_DAEMON the client stays dead: close it and connect again.
 *
 * Threads. Any threads may share a client and its buffers. A job belongs to one thread at a time,
 * and nothing may be in use while it is being closed or freed. A signal interrupts no call. Make
 * none from a signal handler, and do not pthread_cancel() a thread that is in one.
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

/* ---- Names ---- */

/* The library's release, such as "0.1.0". */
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

#define VKM_STRIDED 1u /* a flag that `strides` needs, unless they are C order's own */

/* An array in the caller's memory (`data`) or in a buffer (`buffer` and `offset`).
 * Start from zeroes: without strides and packing it is dense, in C order.
 *
 * Gaps that strides leave in the caller's memory are neither read nor written, and an output's
 * padding lanes are written as zero. An output may be its step's input of the same name or, if
 * there is none, its first input, with the same elements in the same bytes. Any other overlap of an
 * output's range within a step is refused, with another output too. */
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

/* ---- Named arguments ---- */

typedef enum vkm_arg_kind {
    VKM_ARG_END = 0,
    VKM_ARG_BOOL = 1,  /* value.u, 0 or 1 */
    VKM_ARG_INT = 2,   /* value.i */
    VKM_ARG_UINT = 3,  /* value.u */
    VKM_ARG_FLOAT = 4, /* value.f */
    VKM_ARG_TEXT = 5,  /* value.text */
    VKM_ARG_INPUT = 6, /* value.input */
    VKM_ARG_OUTPUT = 7 /* value.output */
} vkm_arg_kind;

/* An option, input or output under the name that docs/operations.md gives it. A list of them ends
 * with vkm_end(), and NULL is the empty list. An option that is left out takes its default.
 * A step has at most 32 entries, and a request at most 1,024 tensors. A name comes at most once in
 * a list, or once as an input and once as an output. */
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
 * directory, then the system's. On failure *client is NULL. */
VKM_API vkm_status vkm_connect(const char *address, vkm_client **client);
/* Ends the connection and frees its buffers and jobs; those not ended may never run. NULL is
 * allowed. */
VKM_API void vkm_close(vkm_client *client);

/* Asks the daemon for "hello" (versions, limits, operations) or "status". *facts is the reply as a
 * flat list with dotted names, such as "limits.message_bytes" and "devices.0.name"; numbers that
 * are not negative are VKM_ARG_UINT. Free it with vkm_facts_free(), which allows NULL. */
VKM_API vkm_status vkm_query(vkm_client *client, const char *topic, vkm_arg **facts);
VKM_API void vkm_facts_free(vkm_arg *facts);
/* Tells the daemon to finish the work that it has accepted and exit. */
VKM_API vkm_status vkm_stop_daemon(vkm_client *client);

/* ---- Resident and shared buffers ---- */

/* Device memory, zeroed, that lasts until it is freed or its client closes. */
VKM_API vkm_status vkm_buffer_alloc(vkm_client *client, uint64_t size, vkm_buffer **buffer);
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

/* ---- Operations, blocking ---- */

/* `out` must have the result's dtype and shape, and may be the input itself. `args` holds the
 * options, and for softmax the input "mask". */
VKM_API vkm_status vkm_scan(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
                            const vkm_arg *args);
VKM_API vkm_status vkm_sort_offset(vkm_client *client, const vkm_tensor *counts, vkm_tensor *out,
                                   const vkm_arg *args);
VKM_API vkm_status vkm_reduce(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
                              const vkm_arg *args);
VKM_API vkm_status vkm_softmax(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
                               const vkm_arg *args);
VKM_API vkm_status vkm_copy(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
                            const vkm_arg *args);
/* `args` needs vkm_int("bins", n), or a range such as vkm_text("bits", "8:16"). */
VKM_API vkm_status vkm_histogram(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
                                 const vkm_arg *args);
/* `args` may also hold the output "indices", and for a sort an input and an output that are both
 * named "values". `keys` may be NULL if `args` has an output. vkm_topk() needs vkm_int("k", k). */
VKM_API vkm_status vkm_sort(vkm_client *client, const vkm_tensor *x, vkm_tensor *keys,
                            const vkm_arg *args);
VKM_API vkm_status vkm_topk(vkm_client *client, const vkm_tensor *x, vkm_tensor *keys,
                            const vkm_arg *args);

/* ---- Requests ---- */

/* One operation, such as "scan", with its inputs, outputs and options in one list. */
typedef struct vkm_step {
    const char *operation;
    const vkm_arg *args;
} vkm_step;

/* Checks the steps without running them or reading any data, and sets dtype, ndim and shape of
 * each output tensor, so that the caller can allocate it. What an output held before is ignored. */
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
 * refused. Separate jobs are different: this call reads the caller's memory as it is now, so wait
 * for a job before submitting another that reads its outputs there, or use a buffer.
 *
 * On return the steps, the tensor structs and the inputs' memory are the caller's again; the
 * outputs' memory must stay until the job has ended or is freed. The call blocks while arrays are
 * sent, and while the daemon's limit of requests is in flight or the lane's ring is full.
 * On failure *job is NULL; what the daemon refuses may be reported here or by vkm_wait(). */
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
/* A job freed before its end still runs, but writes nothing more to the caller's memory.
 * With outputs of several MiB there, this may block like vkm_buffer_free(). NULL is allowed. */
VKM_API void vkm_job_free(vkm_job *job);
/* Submit, wait and free in one call. */
VKM_API vkm_status vkm_run(vkm_client *client, const vkm_step *steps, size_t count,
                           const vkm_arg *args);

/* A descriptor for poll() or an event loop. It is readable while some job from vkm_submit() has an
 * answer that vkm_wait() has not yet collected. On the lane it may also be readable while a job is
 * still pending; a vkm_wait(job, 0) that returns VKM_PENDING moves the job along and clears that.
 * It is not readable once every job has been collected or freed. An edge-triggered loop must ask
 * about every job at each event. The client owns the descriptor: do not read or close it. */
VKM_API vkm_status vkm_poll_fd(vkm_client *client, int *fd);

#ifdef __cplusplus
}
#endif

#endif

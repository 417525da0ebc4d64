/* libvkmill: run scans, sorts, reductions and chains of them on a vkmill daemon's GPU.
 * docs/user/c-api.md is a tour with examples. This header is the reference.
 *
 * Errors. A function that can fail returns a vkm_status, and vkm_last_error() then has a sentence
 * that names the cause. The library never prints, aborts or raises SIGPIPE, and never sends a
 * request twice. Once a call returns VKM_NO_DAEMON, the client stays unusable: close it and connect
 * again. After VKM_DEVICE_LOST the client and its shared buffers still work, but using one of its
 * resident buffers returns VKM_BUFFER_LOST. Any job can fail with VKM_BUSY while its user is at the
 * daemon's limit of queued jobs.
 *
 * Threads. Any threads may share a client and its buffers. A job or a chain belongs to one thread
 * at a time, and nothing may be in use while it is being closed or freed. Signals do not interrupt
 * calls. Do not call the library from a signal handler, or pthread_cancel() a thread that is in it.
 *
 * Order. One client's requests take effect in the order of submission wherever they touch the same
 * buffer.
 *
 * Transports. An address that is a directory uses the lane, the shared-memory transport, which
 * starts no thread. A URL uses nng, which is slower and starts threads of its own. Both give
 * results with the same bits.
 *
 * Fork. A forked child must make its own connection. It may close or free an inherited handle,
 * which does not affect the parent, and any other use of one returns VKM_FORKED. A shared buffer's
 * bytes stay mapped in the child, and shared. Connecting to a URL also returns VKM_FORKED if the
 * parent connected to one before the fork. */
#ifndef VKMILL_H
#define VKMILL_H

#include <stddef.h>
#include <stdint.h>

#include "vkmill_codes.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The release of this header. vkm_version() returns the library's release. */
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

typedef struct vkm_client vkm_client; /* a connection to a daemon */
typedef struct vkm_buffer vkm_buffer; /* memory that the device can use, owned by one client */
typedef struct vkm_job vkm_job;       /* steps that have been submitted */
typedef struct vkm_chain vkm_chain;   /* steps that are built up to run together */

/* ---- Versions, errors and types ---- */

/* vkm_version() returns the library's release, such as "0.2.0". */
VKM_API const char *vkm_version(void);
/* vkm_last_error() returns why this thread's latest failed call failed. The text is valid until the
 * thread's next call. */
VKM_API const char *vkm_last_error(void);
/* vkm_status_name() returns the protocol's name for a status, such as "bad_argument". */
VKM_API const char *vkm_status_name(vkm_status status);
/* vkm_dtype_name() returns "u32", "f16" and so on, or NULL for an unknown type. */
VKM_API const char *vkm_dtype_name(vkm_dtype dtype);
/* vkm_dtype_size() returns the bytes in one element, or 0 for an unknown type. */
VKM_API size_t vkm_dtype_size(vkm_dtype dtype);

/* ---- Tensors ---- */

/* The flags of a tensor. */
#define VKM_TENSOR_STRIDED 1u      /* required if `strides` is set to anything but C order */
#define VKM_TENSOR_INTERMEDIATE 2u /* set by vkm_intermediate() */
#define VKM_TENSOR_VIEW 4u         /* set by vkm_view(); `data` points to the source tensor */
#define VKM_TENSOR_NEW 8u          /* the job allocates this output: see vkm_buffer_declare() */

/* A tensor describes an array in the caller's memory (`data`) or in a buffer (`buffer` and
 * `offset`), and owns neither. Start from zeroes: with no strides and no packing it is dense, in C
 * order.
 *
 * Gaps that strides leave in the caller's memory are neither read nor written, and the padding of a
 * packed output is written as zeroes. An output may overwrite, element for element, its step's
 * input of the same name or, if there is none, its first input. Any other overlap of an output with
 * an input or another output of its step is refused.
 *
 * The length of the result of compact or runs depends on the data, and so do the lengths of what
 * later steps compute from it. On such a varying axis, an output's `shape` gives its capacity,
 * which may be 0 with no memory at all. The result is written at the start, dense in its true shape
 * unless the tensor has VKM_TENSOR_STRIDED, and the rest is left alone. A result that exceeds the
 * capacity fails with VKM_BAD_ARGUMENT. */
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
    uint64_t reserved[4]; /* must be zeroes */
} vkm_tensor;

/* vkm_vector() and vkm_matrix() return a dense tensor over the caller's memory. */
VKM_API vkm_tensor vkm_vector(vkm_dtype dtype, const void *data, uint64_t length) VKM_UNREAD(2);
VKM_API vkm_tensor vkm_matrix(vkm_dtype dtype, const void *data, uint64_t rows, uint64_t columns)
    VKM_UNREAD(2);

/* vkm_intermediate() returns a tensor for a result that stays on the device, and lasts only for its
 * request. It has no memory, and its type and shape are ignored. Its address identifies it: a step
 * that has the same pointer as an input reads what the latest earlier step wrote there, and may
 * also have it as an output. Reading an intermediate that no earlier step writes is
 * VKM_BAD_ARGUMENT. So is writing one that no later step reads, unless the step can do without that
 * output, as a sort that gives indices can do without keys. */
VKM_API vkm_tensor vkm_intermediate(void);
/* vkm_view() returns an input that reads an earlier step's output, usually an intermediate, in
 * another shape. `source` is that output's pointer, and `shape` has `ndim` lengths, which are
 * copied. To slice, transpose or broadcast, then set the view's `offset`, or its `strides` and
 * VKM_TENSOR_STRIDED. Both count within the source as if it were dense. The view has the source's
 * type. A result whose length varies cannot be viewed. */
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

/* An argument is an option, an input or an output, under the name that docs/user/operations.md
 * gives it. A list of arguments ends with vkm_end(), and NULL is the empty list. An option that is
 * left out takes its default. A step has at most 32 arguments, and a request at most 1,024 tensors.
 * A name appears at most once in a list, or once as an input and once as an output. */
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

/* Each of these returns one argument. It keeps the pointers that it is given, and copies
 * nothing. */
VKM_API vkm_arg vkm_bool(const char *name, int value);
VKM_API vkm_arg vkm_int(const char *name, int64_t value);
VKM_API vkm_arg vkm_uint(const char *name, uint64_t value);
VKM_API vkm_arg vkm_float(const char *name, double value);
VKM_API vkm_arg vkm_text(const char *name, const char *value);
VKM_API vkm_arg vkm_input(const char *name, const vkm_tensor *tensor);
VKM_API vkm_arg vkm_output(const char *name, vkm_tensor *tensor);
VKM_API vkm_arg vkm_end(void);

/* VKM_ARGS() writes a list in place, in C: VKM_ARGS(vkm_text("op", "max"), vkm_int("axis", 0)). */
#define VKM_ARGS(...) ((const vkm_arg[]){__VA_ARGS__, vkm_end()})

/* vkm_arg_find() returns the list's first argument of that name, or NULL. */
VKM_API const vkm_arg *vkm_arg_find(const vkm_arg *args, const char *name);

/* ---- Connections ---- */

/* vkm_connect() connects to a daemon. `address` is the daemon's directory or an nng URL. NULL means
 * $VKMILL_ADDRESS, then the user's directory, then the system's. The call returns VKM_BUSY at a
 * limit of connections. If $VKMILL_REQUIRE_GPU is set to anything but "" or 0, it also fails as
 * vkm_require_gpu() does. On failure *client is NULL. */
VKM_API vkm_status vkm_connect(const char *address, vkm_client **client);
#define VKM_REQUIRE_GPU_VARIABLE "VKMILL_REQUIRE_GPU"
/* vkm_require_gpu() returns VKM_DEVICE_ERROR if the daemon's device is a CPU, on which results are
 * right but slow. A connection's device never changes, and the call does not wait. */
VKM_API vkm_status vkm_require_gpu(const vkm_client *client);
/* vkm_close() ends the connection and frees its buffers and jobs. Unfinished jobs may never run.
 * NULL is allowed. */
VKM_API void vkm_close(vkm_client *client);

/* vkm_query() asks the daemon about a topic: "hello" (versions, limits, operations), "status", or
 * "list" (the named buffers, in order of name). *facts gets the reply as a flat list with dotted
 * names, such as "limits.message_bytes", "devices.0.name" and "names.0.shape.0". Integers that are
 * not negative are VKM_ARG_UINT. Free the list with vkm_facts_free(), which allows NULL. */
VKM_API vkm_status vkm_query(vkm_client *client, const char *topic, vkm_arg **facts);
VKM_API void vkm_facts_free(vkm_arg *facts);
/* vkm_stop_daemon() tells the daemon to finish the work that it has accepted, and then exit. */
VKM_API vkm_status vkm_stop_daemon(vkm_client *client);

/* ---- Resident and shared buffers ---- */

/* vkm_buffer_alloc() allocates a resident buffer: zeroed device memory, which lasts until it is
 * freed or its client closes. */
VKM_API vkm_status vkm_buffer_alloc(vkm_client *client, uint64_t size, vkm_buffer **buffer);
/* vkm_buffer_declare() creates a resident buffer that has no memory yet, without waiting for the
 * daemon. One job then allocates it, by having it as a dense output with VKM_TENSOR_NEW and no
 * offset. No other tensor of that job may name the buffer, but later jobs may use it at once. The
 * buffer holds just that output's bytes. If the job fails, the buffer stays without memory, and
 * using it returns VKM_BAD_HANDLE. */
VKM_API vkm_status vkm_buffer_declare(vkm_client *client, uint64_t size, vkm_buffer **buffer);
/* vkm_buffer_alloc_shared() allocates a shared buffer: zeroed host memory that the GPU reads and
 * writes in place. It lasts as long as a resident buffer does, and a tensor names it by `buffer`
 * and `offset` too. From submitting a job until the job ends, do not touch the ranges that it uses,
 * or any gaps in them. Over an nng URL the call returns VKM_UNSUPPORTED. */
VKM_API vkm_status vkm_buffer_alloc_shared(vkm_client *client, uint64_t size, vkm_buffer **buffer);
/* vkm_buffer_data() returns a shared buffer's bytes, which are aligned to a page and valid until
 * the buffer is freed. It returns NULL for a resident buffer. */
VKM_API void *vkm_buffer_data(const vkm_buffer *buffer);
/* vkm_buffer_write() and vkm_buffer_read() copy any number of bytes to or from either kind of
 * buffer. They block, and take effect in order with the client's jobs. */
VKM_API vkm_status vkm_buffer_write(vkm_buffer *buffer, uint64_t offset, const void *data,
                                    uint64_t size);
VKM_API vkm_status vkm_buffer_read(vkm_buffer *buffer, uint64_t offset, void *data, uint64_t size);
VKM_API uint64_t vkm_buffer_size(const vkm_buffer *buffer);
/* vkm_buffer_logical_type() says what the elements of a buffer from vkm_open_named() stand for,
 * such as "bool" or "datetime64[ns]" from Python. It returns "" if they are plain numbers. The text
 * is valid until the buffer is freed. */
VKM_API const char *vkm_buffer_logical_type(const vkm_buffer *buffer);
/* vkm_buffer_free() frees a buffer. Jobs that were already submitted on it still finish. Like
 * vkm_submit(), it blocks while the daemon's limit of requests is in flight. NULL is allowed. */
VKM_API void vkm_buffer_free(vkm_buffer *buffer);

/* ---- Named buffers ---- */

/* vkm_publish() gives a tensor a name, under which every client of the same user can read it until
 * the name is removed or replaced or the daemon stops. A name is 1 to 255 bytes of UTF-8 with no
 * control characters. If it is taken, the call returns VKM_EXISTS, unless `args` has
 * vkm_bool("replace", 1).
 *
 * A dense tensor at the start of a resident buffer is published without a copy, after the client's
 * earlier jobs. The whole buffer is then permanently read-only, and writing to it returns
 * VKM_DENIED. It may be published under more names. The caller still frees the buffer, which does
 * not remove the names. Any other tensor is copied to a new resident buffer, if the name is
 * available, and the caller may reuse its memory on return. A tensor from vkm_open_named() keeps
 * its logical type, such as Python's bool, unless its dtype is changed. */
VKM_API vkm_status vkm_publish(vkm_client *client, const char *name, const vkm_tensor *tensor,
                               const vkm_arg *args);
/* vkm_open_named() overwrites *tensor with the published tensor, or with u8 [size] if that has no
 * type. The tensor's `buffer` is a new, read-only handle, which the caller frees with
 * vkm_buffer_free(). It keeps its bytes even if the name is removed or replaced. On failure, such
 * as VKM_NOT_FOUND, *tensor is zeroed. */
VKM_API vkm_status vkm_open_named(vkm_client *client, const char *name, vkm_tensor *tensor);
/* vkm_remove_named() removes a name, or returns VKM_NOT_FOUND. The memory is freed once no buffer
 * or job uses it. */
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

/* ---- Jobs ---- */

/* A step is one operation, such as "scan", with its inputs, outputs and options in one list. */
typedef struct vkm_step {
    const char *operation;
    const vkm_arg *args;
} vkm_step;

/* vkm_describe() checks the steps without running them or reading any data. It sets the dtype, ndim
 * and shape of each output tensor, intermediates too, so that the caller can allocate it. A varying
 * length is set to the most that it can be. An output's earlier contents are ignored, also by a
 * later step that has the same pointer as an input. On failure no tensor is changed. */
VKM_API vkm_status vkm_describe(vkm_client *client, const vkm_step *steps, size_t count);

/* vkm_submit() starts a job, whose steps run in order. `args` holds the options of the whole job:
 *   vkm_bool("stats", 1)         asks for vkm_job_stats();
 *   vkm_int("priority", n)       is from -4 to 4, and each level doubles the job's share of the
 *                                device against the same user's other clients;
 *   vkm_uint("deadline_us", n)   stops the job as vkm_cancel() would, but with VKM_EXPIRED, that
 *                                long after this call has sent it.
 *
 * A step sees what an earlier step wrote. If an input in the caller's memory overlaps earlier
 * outputs, it must be the same elements in the same bytes as the latest of them; any other overlap
 * is refused. A varying length passes to a step that has the output's own pointer as an input,
 * whether that is an intermediate, in the caller's memory or in a buffer. Separate jobs are
 * different: this call reads the caller's memory as it is at that moment. So wait for a job before
 * you submit another that reads its outputs from the caller's memory, or use a buffer.
 *
 * On return the caller may reuse the steps, the tensor structs and the inputs' memory. The outputs'
 * memory must stay valid until the job has ended or is freed. The call blocks while arrays are sent
 * or wait for device memory, and while the daemon's limit of requests is in flight or the lane's
 * ring is full. On failure *job is NULL. If the daemon refuses the job, either this call or
 * vkm_wait() reports the error. */
VKM_API vkm_status vkm_submit(vkm_client *client, const vkm_step *steps, size_t count,
                              const vkm_arg *args, vkm_job **job);
/* vkm_wait() waits up to `timeout_ms` for the job to end: 0 polls, and a negative value waits for
 * ever. It returns VKM_PENDING or the job's status, and may be called again. It is this call that
 * writes the outputs in the caller's memory. Fetching outputs of several MiB does not count against
 * the timeout, and if the fetch fails they may be partly written. A job that is refused, fails,
 * expires or is cancelled writes nothing to the caller's memory. */
VKM_API vkm_status vkm_wait(vkm_job *job, int timeout_ms);
/* vkm_cancel() stops a job that has not begun, or a long one that has written none of its outputs.
 * The job then ends with VKM_CANCELLED. Any other job is left alone, which is no error: vkm_wait()
 * tells what happened. The call waits neither for the daemon's answer nor for the limit of requests
 * in flight. */
VKM_API vkm_status vkm_cancel(vkm_job *job);
/* vkm_job_stats() returns what the daemon measured of a job that succeeded, such as its "queue_ns",
 * and the "gpu_ns" and "batch_jobs" of its whole batch. It returns NULL if the job did not ask for
 * "stats". The job owns the list. */
VKM_API const vkm_arg *vkm_job_stats(const vkm_job *job);
/* vkm_job_shape() gives the true shape of an output, such as "out", of a step counted from 0.
 * Lengths past the output's ndim are 0. The call returns VKM_PENDING until vkm_wait() has seen the
 * job end, the job's status if it failed, and VKM_BAD_ARGUMENT for an intermediate or an output
 * that the step lacks. */
VKM_API vkm_status vkm_job_shape(const vkm_job *job, size_t step, const char *output,
                                 uint64_t shape[VKM_MAX_DIMS]);
/* vkm_job_free() frees a job. A job that has not ended still runs, but writes nothing more to the
 * caller's memory. If it has outputs of several MiB there, the call may block like
 * vkm_buffer_free(). NULL is allowed. */
VKM_API void vkm_job_free(vkm_job *job);
/* vkm_run() submits a job, waits for it and frees it. On success it also sets each varying length
 * in the outputs' `shape` to the true one, so restore the capacity before such a tensor is an
 * output again. */
VKM_API vkm_status vkm_run(vkm_client *client, const vkm_step *steps, size_t count,
                           const vkm_arg *args);

/* vkm_poll_fd() gives a descriptor for poll() or an event loop. It is readable while some job from
 * vkm_submit() has an answer that vkm_wait() has not yet collected. On the lane it may also be
 * readable while a job is still pending; a vkm_wait(job, 0) that returns VKM_PENDING advances the
 * job and clears that. It is not readable once every job has been collected or freed. An
 * edge-triggered loop must poll every job at each event. The client owns the descriptor: do not
 * read or close it. */
VKM_API vkm_status vkm_poll_fd(vkm_client *client, int *fd);

/* ---- Chains ---- */

/* vkm_chain_create() creates a chain: a list of up to 64 steps that is built call by call, and that
 * runs as one job, as often as you like.
 *
 * A chain copies the lists of arguments and their strings, but keeps only pointers to the client
 * and the tensors, and reads those again at each run. So the client, the tensor structs and the
 * sources of views must stay in place until the last call that runs, submits or describes the chain
 * has returned. Between runs the caller may change the tensors and their data. A submitted job does
 * not need its chain.
 *
 * The functions that build a chain return no status. The chain remembers the first error, and every
 * function that returns a status reports it. If memory runs out, this function returns NULL, which
 * the others accept and report in the same way. */
VKM_API vkm_chain *vkm_chain_create(vkm_client *client);
/* vkm_chain_free() frees a chain, before or after vkm_close(), which frees none. NULL is
 * allowed. */
VKM_API void vkm_chain_free(vkm_chain *chain);

/* vkm_chain_add() appends a step of any operation, with its inputs, outputs and options in one
 * list. */
VKM_API void vkm_chain_add(vkm_chain *chain, const char *operation, const vkm_arg *args);

/* These three call vkm_describe(), vkm_run() and vkm_submit() on the chain's steps. As with
 * vkm_run(), restore an output's capacity before the next run if this one has set it to the true
 * length. */
VKM_API vkm_status vkm_chain_describe(vkm_chain *chain);
VKM_API vkm_status vkm_chain_run(vkm_chain *chain, const vkm_arg *args);
VKM_API vkm_status vkm_chain_submit(vkm_chain *chain, const vkm_arg *args, vkm_job **job);

#undef VKM_UNREAD

#ifdef __cplusplus
}
#endif

#endif

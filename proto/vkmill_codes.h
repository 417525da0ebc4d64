/* Element types and status codes, shared by libvkmill and the daemon. Include <vkmill.h> instead.
 * The numbers never change. Later releases may add more, so keep a default case. The MAX_ENUM
 * constants never occur as values; they only keep each type 32 bits wide under any compiler. */
#ifndef VKMILL_CODES_H
#define VKMILL_CODES_H

#define VKM_MAX_DIMS 8

typedef enum vkm_dtype {
    VKM_NO_DTYPE = 0,
    VKM_U32 = 1,
    VKM_I32 = 2,
    VKM_U64 = 3,
    VKM_I64 = 4,
    VKM_F16 = 5,
    VKM_F32 = 6,
    VKM_F64 = 7,
    VKM_U8 = 8, /* also NumPy's bool */
    VKM_I8 = 9,
    VKM_U16 = 10,
    VKM_I16 = 11,
    VKM_BF16 = 12, /* the upper 16 bits of an f32 */
    VKM_DTYPE_MAX_ENUM = 0x7fffffff
} vkm_dtype;

typedef enum vkm_status {
    VKM_OK = 0,
    VKM_BAD_MESSAGE = 1,  /* not a message of the protocol */
    VKM_BAD_ARGUMENT = 2, /* an unknown name, or a wrong type, shape, axis or value */
    VKM_BAD_HANDLE = 3,   /* a buffer that was freed, or is another connection's */
    VKM_UNSUPPORTED = 4,  /* a protocol version, or a type, that this daemon or device lacks */
    VKM_TOO_LARGE = 5,    /* past a stated limit of size or nesting */
    VKM_NO_MEMORY = 6,    /* the device, the host or a quota of memory is full */
    VKM_BUSY = 7,         /* too many requests or connections: nothing ran; try again */
    VKM_DUPLICATE = 8,    /* the request's id was used before on this connection */
    VKM_DEVICE_ERROR = 9, /* the device failed the job; its outputs hold no result */
    VKM_STOPPING = 10,    /* the daemon is shutting down: nothing ran */
    VKM_DENIED = 11,      /* the caller may not do this */
    VKM_NO_DAEMON = 12,   /* nothing answers at the address, or the connection has ended */
    VKM_PENDING = 13,     /* a wait ran out; the job goes on */
    VKM_FORKED = 14,      /* the call cannot work in this forked child */
    VKM_FAILED = 15,      /* any other failure, or a code newer than this library */
    VKM_EXPIRED = 16,     /* the job's deadline passed: it changed nothing */
    VKM_CANCELLED = 17,   /* the job was cancelled: it changed nothing */
    VKM_NOT_FOUND = 18,   /* no buffer of this user has the name */
    VKM_EXISTS = 19,      /* a buffer of this user has the name already */
    VKM_DEVICE_LOST = 20, /* the device was lost or hung under the job; a new job can succeed */
    VKM_BUFFER_LOST = 21, /* a resident buffer's bytes went with a lost device: free it */
    VKM_STATUS_MAX_ENUM = 0x7fffffff
} vkm_status;

#endif

/* The protocol's version and stated limits; docs/user/protocol.md explains each. */
#pragma once

#include <stdint.h>

#define PROTO_VERSION 1
/* The first release whose daemon has every request that the library sends. */
#define PROTO_OLDEST_DAEMON "0.2.0"
#define PROTO_MAX_MESSAGE_BYTES (UINT64_C(16) << 20)
#define PROTO_MAX_NESTING 16
#define PROTO_MAX_STEPS 64
#define PROTO_MAX_ELEMENTS (UINT64_C(1) << 36)
#define PROTO_MAX_SPAN_BYTES (UINT64_C(1) << 48)
#define PROTO_MAX_IN_FLIGHT 256
#define PROTO_MAX_BUFFERS 65536
#define PROTO_MAX_CHOSEN_HANDLE (UINT64_C(1) << 40) /* The daemon's handles are higher. */
#define PROTO_MAX_RESERVED_BUFFERS 1024             /* in one `reserve` request */
#define PROTO_MAX_SHARED_BUFFERS 4096
#define PROTO_MAX_NAMED_BUFFERS 2048 /* Each takes up to 17 values in the reply to `list`. */
#define PROTO_MAX_PROGRAMS 8192      /* prepared programs of one connection */
#define PROTO_MAX_PROGRAM_BYTES 4096 /* of a prepared program's steps, as msgpack */
#define PROTO_MAX_PROGRAM_OPERANDS 64
#define PROTO_MAX_USER_PROGRAM_BYTES (UINT64_C(16) << 20)
#define PROTO_MAX_NAME_BYTES 255
#define PROTO_MAX_LOGICAL_TYPE_BYTES 31
#define PROTO_ID_WINDOW 65536
#define PROTO_MAX_PRIORITY 4 /* The lowest priority is the negative of this. */

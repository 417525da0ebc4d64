#include "proto/request.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "proto/bounds.h"
#include "proto/dtype.h"
#include "proto/prepared.h"
#include "proto/request_fields.h"

enum {
    VERSION,
    ID,
    COMMAND,
    AFTER,
    STEPS,
    STATS,
    PRIORITY,
    DEADLINE,
    BUFFER,
    OFFSET,
    FROM,
    FROM_OFFSET,
    TO,
    TO_OFFSET,
    SIZE,
    DATA,
    JOB,
    NAME,
    DTYPE,
    SHAPE,
    REPLACE,
    SIZES,
    SCRATCH,
    CONTINUES,
    LOGICAL_TYPE,
    STAMP,
    NEW_BYTES,
    FETCHED_BYTES,
    PROGRAM,
    KEY_COUNT
};

static const char *const key_names[KEY_COUNT] = {
    "version",      "id",          "command",   "after",         "steps",         "stats",
    "priority",     "deadline_us", "buffer",    "offset",        "from",          "from_offset",
    "to",           "to_offset",   "size",      "data",          "job",           "name",
    "dtype",        "shape",       "replace",   "sizes",         "scratch_bytes", "continues",
    "logical_type", "stamp",       "new_bytes", "fetched_bytes", "program"};

static const char *const command_names[] = {
    "run",  "prepare",  "describe", "alloc",   "reserve", "share",  "write",
    "read", "transfer", "free",     "publish", "open",    "remove", "list",
    "lock", "unlock",   "cancel",   "hello",   "status",  "stop",   NULL};

#define KEY(key) (1U << (key))

/* The keys that each command takes, beside those that every request has. */
static const struct {
    unsigned required, optional;
} command_keys[COMMAND_STOP + 1] = {
    [COMMAND_RUN] = {KEY(STEPS), KEY(STATS) | KEY(PRIORITY) | KEY(DEADLINE)},
    [COMMAND_PREPARE] = {KEY(STEPS) | KEY(PROGRAM), 0},
    [COMMAND_DESCRIBE] = {KEY(STEPS), 0},
    [COMMAND_ALLOC] = {KEY(SIZE), 0},
    [COMMAND_RESERVE] = {KEY(SIZES), KEY(SCRATCH) | KEY(NEW_BYTES) | KEY(FETCHED_BYTES)},
    [COMMAND_SHARE] = {KEY(SIZE), 0},
    [COMMAND_WRITE] = {KEY(BUFFER) | KEY(DATA), KEY(OFFSET) | KEY(CONTINUES)},
    [COMMAND_READ] = {KEY(BUFFER) | KEY(SIZE), KEY(OFFSET) | KEY(CONTINUES)},
    [COMMAND_TRANSFER] = {KEY(FROM) | KEY(TO) | KEY(SIZE),
                          KEY(FROM_OFFSET) | KEY(TO_OFFSET) | KEY(CONTINUES)},
    [COMMAND_FREE] = {KEY(BUFFER), 0},
    [COMMAND_PUBLISH] = {KEY(BUFFER) | KEY(NAME),
                         KEY(DTYPE) | KEY(SHAPE) | KEY(LOGICAL_TYPE) | KEY(REPLACE)},
    [COMMAND_OPEN] = {0, KEY(NAME) | KEY(STAMP)},
    [COMMAND_REMOVE] = {KEY(NAME), 0},
    [COMMAND_LIST] = {0, KEY(NAME)},
    [COMMAND_LOCK] = {KEY(NAME), 0},
    [COMMAND_UNLOCK] = {KEY(NAME), 0},
    [COMMAND_CANCEL] = {KEY(JOB), 0},
};

bool request_blame_step(const struct request *request, uint32_t step, struct error *error) {
    if (request->step_count > 1)
        error_prefix(error, "step %" PRIu32, step);
    return false;
}

bool request_blame_operand(const struct request *request, uint32_t step, int operand,
                           struct error *error) {
    const struct operation *operation = request->steps[step].operation;
    if (operand < OPERATION_MAX_INPUTS)
        error_prefix(error, "input %s", operation->inputs[operand].name);
    else
        error_prefix(error, "output %s", operation->outputs[operand - OPERATION_MAX_INPUTS].name);
    return request_blame_step(request, step, error);
}

/* Checks that a field's value is a list of from 1 to `most` entries. */
static bool check_list(const struct field *field, uint32_t most, struct error *error) {
    if (!field_has_type(field, MSGPACK_OBJECT_ARRAY, error))
        return false;
    uint32_t count = field->value->via.array.size;
    if (count == 0)
        return BAD(error, "%s is empty", field->name);
    return count <= most ||
           FAIL(error, VKM_TOO_LARGE, "%s has %" PRIu32 " entries; the limit is %" PRIu32,
                field->name, count, most);
}

static enum step_form form_of(const struct request *request) {
    if (request->command == COMMAND_DESCRIBE)
        return STEP_TO_DESCRIBE;
    return request->command == COMMAND_PREPARE || request->is_prepared ? STEP_TO_PREPARE
                                                                       : STEP_TO_RUN;
}

static bool decode_steps(const struct field *field, struct request *request, struct error *error) {
    if (!field->value)
        return true;
    if (!check_list(field, PROTO_MAX_STEPS, error))
        return false;
    const msgpack_object_array *list = &field->value->via.array;
    request->steps = calloc(list->size, sizeof *request->steps);
    if (!request->steps)
        return FAIL(error, VKM_NO_MEMORY, "no host memory for the steps");
    request->step_count = list->size;
    for (uint32_t i = 0; i < list->size; i++) {
        if (!step_decode(&list->ptr[i], request->steps, i, form_of(request), error))
            return request_blame_step(request, i, error);
    }
    return true;
}

/* The version and the command decide which other keys are known, so they are read ahead. */
static bool read_ahead(const msgpack_object *map, int key, struct field *field,
                       struct error *error) {
    *field = (struct field){.name = key_names[key], .value = unpack_find(map, key_names[key])};
    return field->value || FAIL(error, VKM_BAD_MESSAGE, "key \"%s\" is missing", field->name);
}

static bool decode_command(const msgpack_object *map, struct request *request,
                           struct error *error) {
    struct field field;
    uint64_t version = 0;
    if (!read_ahead(map, VERSION, &field, error) || !field_uint(&field, &version, error))
        return false;
    if (version != PROTO_VERSION)
        return FAIL(error, VKM_UNSUPPORTED,
                    "protocol version %" PRIu64 " is not supported; this daemon has version %d",
                    version, PROTO_VERSION);
    unsigned command = 0;
    if (!read_ahead(map, COMMAND, &field, error) ||
        !field_choice(&field, command_names, &command, error))
        return false;
    request->command = (enum command)command;
    return true;
}

static bool check_priority(int64_t priority, struct error *error) {
    return (priority >= -PROTO_MAX_PRIORITY && priority <= PROTO_MAX_PRIORITY) ||
           BAD(error, "priority is %" PRId64 ", but must be from -%d to %d", priority,
               PROTO_MAX_PRIORITY, PROTO_MAX_PRIORITY);
}

static bool decode_scheduling(const struct field *keys, struct request *request,
                              struct error *error) {
    request->has_deadline = keys[DEADLINE].value != NULL;
    return field_uint(&keys[DEADLINE], &request->deadline_us, error) &&
           field_int(&keys[PRIORITY], &request->priority, error) &&
           check_priority(request->priority, error);
}

static bool decode_type(const struct field *keys, struct layout *type, struct error *error) {
    if (!keys[DTYPE].value != !keys[SHAPE].value)
        return FAIL(error, VKM_BAD_MESSAGE, "dtype and shape go together; one is missing");
    if (!keys[DTYPE].value)
        return true;
    unsigned dtype = 0;
    if (!field_choice(&keys[DTYPE], dtype_names, &dtype, error) ||
        !field_axes(&keys[SHAPE], type->shape, &type->ndim, error))
        return false;
    type->dtype = (vkm_dtype)(dtype + 1);
    return layout_resolve(type, error);
}

static bool decode_naming(const struct field *keys, struct request *request, struct error *error) {
    if (request->command == COMMAND_OPEN && !keys[NAME].value == !keys[STAMP].value)
        return FAIL(error, VKM_BAD_MESSAGE, "open takes either a name or a stamp");
    if (!keys[NAME].value)
        return field_uint(&keys[STAMP], &request->stamp, error);
    struct naming *naming = request->naming = calloc(1, sizeof *naming);
    if (!naming)
        return FAIL(error, VKM_NO_MEMORY, "no host memory for the name");
    return field_text(&keys[NAME], naming->name, PROTO_MAX_NAME_BYTES, error) &&
           decode_type(keys, &naming->type, error) &&
           field_text(&keys[LOGICAL_TYPE], naming->logical_type, PROTO_MAX_LOGICAL_TYPE_BYTES,
                      error) &&
           field_bool(&keys[REPLACE], &naming->replace, error);
}

static bool decode_sizes(const struct field *field, struct request *request, struct error *error) {
    if (!field->value)
        return true;
    if (!check_list(field, PROTO_MAX_RESERVED_BUFFERS, error))
        return false;
    uint32_t count = field->value->via.array.size;
    request->sizes = calloc(count, sizeof *request->sizes);
    if (!request->sizes)
        return FAIL(error, VKM_NO_MEMORY, "no host memory for the sizes");
    request->size_count = count;
    return field_entries(field, request->sizes, error);
}

struct source {
    size_t size; /* It counts the bytes that did not fit too. */
    char bytes[PROTO_MAX_PROGRAM_BYTES];
};

static int append_to_source(void *context, const char *bytes, size_t size) {
    struct source *source = context;
    if (size && source->size + size <= sizeof source->bytes)
        memcpy(source->bytes + source->size, bytes, size);
    source->size += size;
    return 0;
}

/* decode_program() takes the number, the source and the count of operands of a `prepare`. */
static bool decode_program(const struct field *keys, struct request *request, struct error *error) {
    uint64_t number = 0;
    if (!field_uint(&keys[PROGRAM], &number, error))
        return false;
    if (number >= PROTO_MAX_PROGRAMS)
        return FAIL(error, VKM_TOO_LARGE,
                    "program is %" PRIu64 ", but must be below the limit, programs, of %d", number,
                    PROTO_MAX_PROGRAMS);
    struct source source;
    source.size = 0;
    msgpack_pack_object(&(msgpack_packer){&source, append_to_source}, *keys[STEPS].value);
    if (source.size > sizeof source.bytes)
        return FAIL(error, VKM_TOO_LARGE, "steps takes %zu bytes; the limit, program_bytes, is %d",
                    source.size, PROTO_MAX_PROGRAM_BYTES);
    request->source = malloc(source.size);
    if (!request->source)
        return FAIL(error, VKM_NO_MEMORY, "no host memory for the steps");
    memcpy(request->source, source.bytes, request->size = source.size);
    request->program = (uint32_t)number;
    for (uint32_t i = 0; i < request->step_count * STEP_OPERANDS; i++) {
        const struct operand *operand = request_operand(request, i);
        if (operand->buffer)
            request->operand_count = MAX(request->operand_count, operand->position + 1U);
    }
    return true;
}

static bool check_ids(const struct request *request, struct error *error) {
    if (request->id == 0)
        return BAD(error, "id is 0; ids start at 1");
    return request->after != request->id || BAD(error, "after is the request's own id");
}

static bool decode_map(const msgpack_object *map, struct request *request, struct error *error) {
    const struct field whole = {.name = "a request", .value = map};
    if (!field_has_type(&whole, MSGPACK_OBJECT_MAP, error) || !decode_command(map, request, error))
        return false;

    unsigned required = KEY(VERSION) | KEY(ID) | KEY(COMMAND);
    required |= command_keys[request->command].required;
    unsigned known = required | KEY(AFTER) | command_keys[request->command].optional;
    struct field keys[KEY_COUNT] = {0};
    size_t count = 0;
    for (; known; known &= known - 1) {
        const int key = __builtin_ctz(known);
        keys[key].name = key_names[key];
        keys[key].required = required & KEY(key);
        count = (size_t)key + 1;
    }
    if (!fields_match(&whole, FIELD_KEY, keys, count, error) ||
        !field_uint(&keys[ID], &request->id, error) ||
        !field_uint(&keys[AFTER], &request->after, error) || !check_ids(request, error))
        return false;
    return field_bool(&keys[STATS], &request->stats, error) &&
           decode_scheduling(keys, request, error) &&
           field_handle(&keys[FROM], &request->from, error) &&
           field_uint(&keys[FROM_OFFSET], &request->from_offset, error) &&
           field_handle(&keys[TO], &request->buffer, error) &&
           field_uint(&keys[TO_OFFSET], &request->offset, error) &&
           field_uint(&keys[JOB], &request->job, error) &&
           field_handle(&keys[BUFFER], &request->buffer, error) &&
           field_uint(&keys[OFFSET], &request->offset, error) &&
           field_uint(&keys[SIZE], &request->size, error) &&
           field_uint(&keys[SCRATCH], &request->size, error) &&
           field_uint(&keys[NEW_BYTES], &request->new_bytes, error) &&
           field_uint(&keys[FETCHED_BYTES], &request->fetched_bytes, error) &&
           decode_sizes(&keys[SIZES], request, error) &&
           field_bool(&keys[CONTINUES], &request->continues, error) &&
           field_bytes(&keys[DATA], &request->data, &request->size, error) &&
           decode_naming(keys, request, error) && decode_steps(&keys[STEPS], request, error) &&
           (request->command != COMMAND_PREPARE || decode_program(keys, request, error));
}

static bool decode_msgpack(const void *message, size_t size, struct request *request,
                           struct error *error) {
    msgpack_unpacked parsed;
    bool ok = unpack_message(message, size, &parsed, error);
    if (ok) {
        unpack_find_uint(&parsed.data, key_names[ID], &request->id);
        unpack_find_uint(&parsed.data, key_names[AFTER], &request->after);
    }
    if (size > PROTO_MAX_MESSAGE_BYTES)
        ok = FAIL(error, VKM_TOO_LARGE,
                  "the message has %zu bytes; the limit, message_bytes, is %" PRIu64, size,
                  PROTO_MAX_MESSAGE_BYTES);
    ok = ok && decode_map(&parsed.data, request, error);
    msgpack_unpacked_destroy(&parsed);
    return ok;
}

static bool decode_prepared_run(const char *message, size_t size, struct request *request,
                                struct error *error) {
    struct prepared_run run;
    const size_t each = sizeof(struct prepared_operand);
    if (size < sizeof run)
        return FAIL(error, VKM_BAD_MESSAGE,
                    "the message is not msgpack, and is too short for a prepared run");
    memcpy(&run, message, sizeof run);
    size -= sizeof run;
    request->id = run.id;
    request->after = run.after;
    if (size % each || size > each * PROTO_MAX_PROGRAM_OPERANDS)
        return FAIL(error, VKM_BAD_MESSAGE,
                    "a prepared run has %zu bytes after its header, but takes %zu for each of up "
                    "to %d operands",
                    size, each, PROTO_MAX_PROGRAM_OPERANDS);
    if (run.flags & ~(PREPARED_STATS | PREPARED_DEADLINE))
        return FAIL(error, VKM_BAD_MESSAGE, "a prepared run has the unknown flags 0x%x",
                    run.flags & ~(PREPARED_STATS | PREPARED_DEADLINE));
    request->is_prepared = true;
    request->program = run.program;
    request->stats = run.flags & PREPARED_STATS;
    request->has_deadline = run.flags & PREPARED_DEADLINE;
    request->deadline_us = run.deadline_us;
    request->priority = run.priority;
    request->data = message + sizeof run;
    request->operand_count = (uint32_t)(size / each);
    return check_ids(request, error) && check_priority(run.priority, error);
}

bool request_decode(const void *message, size_t size, struct request *request,
                    struct error *error) {
    static const struct request empty = {.command = COMMAND_RUN};
    *request = empty;
    bool ok = message_is_binary(message, size) ? decode_prepared_run(message, size, request, error)
                                               : decode_msgpack(message, size, request, error);
    if (request->after == request->id)
        request->after = 0; /* Otherwise the error reply would wait for itself. */
    return ok;
}

static bool place_operands(const struct request *request, struct error *error) {
    for (uint32_t i = 0; i < request->step_count * STEP_OPERANDS; i++) {
        struct operand *operand = request_operand(request, i);
        if (!operand->buffer)
            continue;
        struct prepared_operand place = prepared_operand_at(request->data, operand->position);
        if (!place.buffer) {
            error_set(error, VKM_BAD_HANDLE, "buffer is 0, which is never a handle");
            return request_blame_operand(request, i / STEP_OPERANDS, (int)(i % STEP_OPERANDS),
                                         error);
        }
        operand->buffer = place.buffer;
        operand->offset = place.offset;
    }
    return true;
}

bool request_expand(struct request *request, const char *source, size_t size, struct error *error) {
    msgpack_unpacked parsed;
    bool ok = unpack_message(source, size, &parsed, error) &&
              decode_steps(&(struct field){.name = "steps", .value = &parsed.data}, request, error);
    msgpack_unpacked_destroy(&parsed);
    return ok && place_operands(request, error);
}

void request_free(struct request *request) {
    free(request->steps);
    free(request->naming);
    free(request->sizes);
    free(request->source);
    *request = (struct request){0};
}

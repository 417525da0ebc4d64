#include "proto/step.h"

#include <inttypes.h>

#include "proto/bounds.h"
#include "proto/dtype.h"
#include "proto/request_fields.h"

enum tensor_kind { TENSOR_INPUT, TENSOR_OUTPUT };

enum {
    DTYPE,
    SHAPE,
    STRIDES,
    PACK_AXIS,
    PACK_LANES,
    DATA,
    BUFFER,
    OFFSET,
    OPERAND,
    NEW,
    STEP,
    OUTPUT,
    TENSOR_KEYS
};

/* The steps before the one that is being decoded, and the form that all have. */
struct earlier {
    struct step *steps;
    uint32_t count;
    enum step_form form;
};

static bool decode_layout(const struct field *keys, struct operand *operand, struct error *error) {
    struct layout *layout = &operand->layout;
    unsigned dtype = 0;
    if (!field_choice(&keys[DTYPE], dtype_names, &dtype, error) ||
        !field_axes(&keys[SHAPE], layout->shape, &layout->ndim, error) ||
        !field_axes(&keys[STRIDES], layout->strides, &operand->stride_count, error) ||
        !field_int(&keys[PACK_AXIS], &layout->pack_axis, error) ||
        !field_uint(&keys[PACK_LANES], &layout->pack_lanes, error))
        return false;
    layout->dtype = keys[DTYPE].value ? (vkm_dtype)(dtype + 1) : VKM_NO_DTYPE;
    layout->has_strides = keys[STRIDES].value != NULL;
    operand->has_shape = keys[SHAPE].value != NULL;

    if (operand->has_shape && layout->has_strides && operand->stride_count != layout->ndim)
        return BAD(error, "strides has %" PRIu32 " entries, but shape has %" PRIu32,
                   operand->stride_count, layout->ndim);
    if (!keys[PACK_AXIS].value != !keys[PACK_LANES].value)
        return FAIL(error, VKM_BAD_MESSAGE, "pack_axis and pack_lanes go together; one is missing");
    if (keys[PACK_LANES].value && !layout->pack_lanes)
        return BAD(error, "pack_lanes is 0; leave it out if no axis is packed");
    return true;
}

static bool decode_position(const struct field *field, struct operand *operand,
                            struct error *error) {
    uint64_t position = 0;
    if (!field->value || !field_uint(field, &position, error))
        return !field->value;
    if (position >= PROTO_MAX_PROGRAM_OPERANDS)
        return FAIL(error, VKM_TOO_LARGE, "operand is %" PRIu64 ", but must be below %d", position,
                    PROTO_MAX_PROGRAM_OPERANDS);
    operand->position = (uint8_t)position;
    operand->buffer = position + 1;
    return true;
}

static bool decode_place(const struct field *keys, bool needs_data, struct operand *operand,
                         struct error *error) {
    const struct field *place = &keys[keys[OPERAND].name ? OPERAND : BUFFER];
    if (keys[DATA].value && keys[BUFFER].value)
        return FAIL(error, VKM_BAD_MESSAGE, "a tensor has data or buffer, not both");
    if (needs_data && !keys[DATA].value && !keys[BUFFER].value)
        return FAIL(error, VKM_BAD_MESSAGE, "key \"data\" or \"buffer\" is missing");
    if (keys[OFFSET].value && !keys[BUFFER].value)
        return FAIL(error, VKM_BAD_MESSAGE, "offset needs key \"buffer\", which is missing");
    if (!field_bool(&keys[NEW], &operand->is_new, error))
        return false;
    if (operand->is_new && (!place->value || keys[STRIDES].value || keys[PACK_LANES].value))
        return FAIL(error, VKM_BAD_MESSAGE, "new needs key \"%s\", and takes no strides or packing",
                    place->name);
    return decode_position(&keys[OPERAND], operand, error) &&
           field_bytes(&keys[DATA], &operand->data, &operand->data_size, error) &&
           field_handle(&keys[BUFFER], &operand->buffer, error) &&
           field_uint(&keys[OFFSET], &operand->offset, error);
}

/* decode_source() links an input to an earlier step's output, and marks that output as kept. */
static bool decode_source(const struct field *keys, struct earlier earlier, struct operand *input,
                          struct error *error) {
    uint64_t index = 0;
    if (!field_uint(&keys[STEP], &index, error))
        return false;
    if (index >= earlier.count)
        return BAD(error,
                   "step is %" PRIu64 ", but must be an earlier step than this one, %" PRIu32,
                   index, earlier.count);
    struct step *source = &earlier.steps[index];
    const char *names[OPERATION_MAX_OUTPUTS + 1] = {0};
    for (int i = 0; i < OPERATION_MAX_OUTPUTS; i++)
        names[i] = source->operation->outputs[i].name;
    unsigned position = 0;
    if (!field_choice(&keys[OUTPUT], names, &position, error))
        return false;
    input->source_step = (uint8_t)index;
    input->source_output = (uint8_t)position;
    struct operand *output = &source->outputs[position];
    output->unlisted |= !output->given;
    output->given = output->kept = true;
    return true;
}

static bool decode_link(const msgpack_object *map, struct earlier earlier, struct operand *input,
                        struct error *error) {
    struct field keys[TENSOR_KEYS] = {
        [SHAPE] = {.name = "shape"},   [STRIDES] = {.name = "strides"},
        [OFFSET] = {.name = "offset"}, [STEP] = {.name = "step", .required = true},
        [OUTPUT] = {.name = "output"},
    };
    input->given = input->linked = true;
    if (!fields_match(&(struct field){.name = "a tensor", .value = map}, FIELD_KEY, keys,
                      TENSOR_KEYS, error))
        return false;
    if (!keys[SHAPE].value && (keys[STRIDES].value || keys[OFFSET].value))
        return FAIL(error, VKM_BAD_MESSAGE, "%s needs key \"shape\", which is missing",
                    keys[STRIDES].value ? "strides" : "offset");
    return decode_source(keys, earlier, input, error) && decode_layout(keys, input, error) &&
           field_uint(&keys[OFFSET], &input->offset, error);
}

static bool decode_tensor(const msgpack_object *map, enum tensor_kind kind, struct earlier earlier,
                          struct operand *operand, struct error *error) {
    bool input = kind == TENSOR_INPUT, is_prepared = earlier.form == STEP_TO_PREPARE;
    if (input && (unpack_find(map, "step") || unpack_find(map, "output")))
        return decode_link(map, earlier, operand, error);
    struct field keys[TENSOR_KEYS] = {
        [DTYPE] = {.name = "dtype", .required = input},
        [SHAPE] = {.name = "shape", .required = input},
        [STRIDES] = {.name = "strides"},
        [PACK_AXIS] = {.name = "pack_axis"},
        [PACK_LANES] = {.name = "pack_lanes"},
        [DATA] = {.name = input && !is_prepared ? "data" : NULL},
        [BUFFER] = {.name = is_prepared ? NULL : "buffer"},
        [OFFSET] = {.name = is_prepared ? NULL : "offset"},
        [OPERAND] = {.name = is_prepared ? "operand" : NULL, .required = input},
        [NEW] = {.name = input ? NULL : "new"},
    };
    operand->given = true;
    return fields_match(&(struct field){.name = "a tensor", .value = map}, FIELD_KEY, keys,
                        TENSOR_KEYS, error) &&
           decode_layout(keys, operand, error) &&
           decode_place(keys, input && earlier.form == STEP_TO_RUN, operand, error);
}

static bool decode_tensors(const struct field *map, const struct tensor_spec *specs,
                           enum tensor_kind kind, struct earlier earlier, struct operand *operands,
                           struct error *error) {
    const char *noun = kind == TENSOR_OUTPUT ? "output" : "input";
    struct field tensors[OPERATION_MAX_INPUTS + OPERATION_MAX_OUTPUTS] = {0};
    size_t count = 0;
    for (; specs[count].name; count++) {
        tensors[count].name = specs[count].name;
        tensors[count].required = kind != TENSOR_OUTPUT && !specs[count].optional;
    }
    if (!fields_match(map, noun, tensors, count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (tensors[i].value &&
            !decode_tensor(tensors[i].value, kind, earlier, &operands[i], error))
            return FAIL_IN(error, "%s %s", noun, tensors[i].name);
    }
    return true;
}

static bool decode_option(const struct field *field, const struct option_spec *spec,
                          struct option_value *option, struct error *error) {
    option->given = field->value != NULL;
    switch (spec->type) {
    case OPTION_TYPE_FLAG:
        return field_bool(field, &option->flag, error);
    case OPTION_TYPE_INTEGER:
        return field_int(field, &option->integer, error);
    case OPTION_TYPE_NUMBER:
        return field_number(field, &option->number, error);
    case OPTION_TYPE_BITS:
        return field_bits(field, &option->bits, error);
    case OPTION_TYPE_CHOICE:
        break;
    }
    return field_choice(field, spec->choices, &option->choice, error);
}

static bool decode_options(const struct field *map, struct step *step, struct error *error) {
    const struct option_spec *specs = step->operation->options;
    struct field options[OPERATION_MAX_OPTIONS] = {0};
    size_t count = 0;
    for (; specs[count].name; count++)
        options[count].name = specs[count].name;
    if (!fields_match(map, "option", options, count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!decode_option(&options[i], &specs[i], &step->options[specs[i].id], error))
            return false;
    }
    return true;
}

bool step_decode(const msgpack_object *map, struct step *steps, uint32_t index, enum step_form form,
                 struct error *error) {
    enum { OPERATION, INPUTS, OUTPUTS, OPTIONS, STEP_KEYS };
    struct field keys[STEP_KEYS] = {
        [OPERATION] = {.name = "operation", .required = true},
        [INPUTS] = {.name = "inputs", .required = true},
        [OUTPUTS] = {.name = "outputs"},
        [OPTIONS] = {.name = "options"},
    };
    unsigned chosen = 0;
    if (!fields_match(&(struct field){.name = "a step", .value = map}, FIELD_KEY, keys, STEP_KEYS,
                      error) ||
        !field_choice(&keys[OPERATION], operation_names, &chosen, error))
        return false;
    const struct earlier earlier = {steps, index, form};
    struct step *step = &steps[index];
    step->operation = &operations[chosen];
    return decode_tensors(&keys[INPUTS], step->operation->inputs, TENSOR_INPUT, earlier,
                          step->inputs, error) &&
           decode_tensors(&keys[OUTPUTS], step->operation->outputs, TENSOR_OUTPUT, earlier,
                          step->outputs, error) &&
           decode_options(&keys[OPTIONS], step, error);
}

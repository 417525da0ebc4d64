#include "client/cli/usage/values.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "client/cli/files/number.h"
#include "proto/bounds.h"
#include "proto/names.h"
#include "proto/printable.h"
#include "proto/request_fields.h"
#include "proto/text.h"

/* parse_integer() stores a 64-bit integer; `dtype` is VKM_I64 or VKM_U64. */
static bool parse_integer(const char *value, vkm_dtype dtype, void *result, struct error *error) {
    if (number_form(value) != FORM_INTEGER)
        return BAD(error, "'%s' is not an integer", value);
    return !number_parse(value, dtype, result) || BAD(error, "%s is out of range", value);
}

/* An integer is sent as an integer, so that it keeps all 64 bits. -0 is sent as a float, since only
 * a float has a negative zero. */
static bool parse_number(const char *value, vkm_arg *arg, struct error *error) {
    enum number_form form = number_form(value);
    if (form == FORM_NONE)
        return BAD(error, "'%s' is not a number", value);
    if (form == FORM_INTEGER && strcmp(value, "-0") != 0) {
        arg->kind = VKM_ARG_INT;
        if (!number_parse(value, VKM_I64, &arg->value.i))
            return true;
        arg->kind = VKM_ARG_UINT;
        return !number_parse(value, VKM_U64, &arg->value.u) ||
               BAD(error, "%s is beyond 64 bits; write it with a point to round it", value);
    }
    arg->kind = VKM_ARG_FLOAT;
    return !number_parse(value, VKM_F64, &arg->value.f) ||
           BAD(error, "%s is out of range for f64", value);
}

/* check_bits() checks a range such as 8:16 with the protocol's own decoder. */
static bool check_bits(const char *value, struct error *error) {
    const msgpack_object text = {.type = MSGPACK_OBJECT_STR,
                                 .via.str = {.size = (uint32_t)strlen(value), .ptr = value}};
    struct bit_range range;
    return field_bits(&(struct field){.name = "the range", .value = &text}, &range, error);
}

static bool parse_option(const struct option_spec *option, const char *value, vkm_arg *arg,
                         struct error *error) {
    if (option->form) {
        *arg = vkm_text(option->name, value);
        return true;
    }
    switch (option->type) {
    case OPTION_TYPE_FLAG:
        *arg = vkm_bool(option->name, 1);
        return true;
    case OPTION_TYPE_INTEGER:
        *arg = vkm_int(option->name, 0);
        return parse_integer(value, VKM_I64, &arg->value.i, error);
    case OPTION_TYPE_NUMBER:
        *arg = vkm_int(option->name, 0);
        return parse_number(value, arg, error);
    default:
        *arg = vkm_text(option->name, value);
        return option->type != OPTION_TYPE_BITS || check_bits(value, error);
    }
}

/* parse_list() accepts "2,3" and "2x3", and also "(2, 3)" and "[2, 3]", as NumPy and this program
 * print shapes. */
static bool parse_list(const char *value, uint64_t list[VKM_MAX_DIMS], uint32_t *count,
                       struct error *error) {
    const char *close = *value == '(' ? ")" : *value == '[' ? "]" : "";
    const char *at = value + strlen(close);
    for (*count = 0; strcmp(at, close) != 0; ++*count) {
        if (*count == VKM_MAX_DIMS)
            return BAD(error, "'%s' has more than %d axes", value, VKM_MAX_DIMS);
        const char *end = text_read_digits(at, &list[*count]);
        if (!end)
            return BAD(error, "'%s' is not a list of integers from 0 up, such as 2,3", value);
        at = end + (*end == ',' || *end == 'x');
        at += strspn(at, " ");
    }
    return true;
}

/* parse_mark() accepts one punctuation mark that no number has, or "none", which gives `none`. */
static bool parse_mark(const char *value, char none, char *mark) {
    *mark = (char)(strcmp(value, "none") == 0 ? none : *value);
    return strcmp(value, "none") == 0 ||
           (strlen(value) == 1 && !isalnum((unsigned char)*value) && !strchr("\"+-.\r\n", *value));
}

static bool parse_separator(const char *value, char *separator, struct error *error) {
    bool is_tab = strcmp(value, "tab") == 0 || strcmp(value, "\\t") == 0;
    return parse_mark(is_tab                        ? "\t"
                      : strcmp(value, "space") == 0 ? " "
                                                    : value,
                      SEPARATOR_NONE, separator) ||
           BAD(error, "'%s' is not tab, space, none or a punctuation mark that no number has",
               value);
}

static bool parse_text_option(enum flag_id id, const char *value, struct input *input,
                              struct error *error) {
    struct text_options *text = &input->text;
    enum header header = id == FLAG_HEADER ? HEADER_PRESENT : HEADER_ABSENT;
    switch (id) {
    case FLAG_COLUMN:
        if (text->column)
            return BAD(error, "the column is given twice");
        text->column = value;
        return *value || BAD(error, "the name is empty");
    case FLAG_SEPARATOR:
        return parse_separator(value, &text->dialect.separator, error);
    case FLAG_SKIP_LINES:
        text->has_skip_lines = true;
        return parse_integer(value, VKM_U64, &text->skip_lines, error);
    case FLAG_DECIMAL:
        text->decimal = *value;
        return true;
    case FLAG_COMMENT:
        return (parse_mark(value, COMMENT_NONE, &text->dialect.comment) &&
                !isblank((unsigned char)*value)) ||
               BAD(error, "'%s' is not none or a punctuation mark that no number has", value);
    case FLAG_ENCODING:
        input->encoding = value;
        return *value || BAD(error, "the name is empty");
    case FLAG_SKIP_MISSING:
        text->skip_missing = true;
        return true;
    default:
        if (text->header && text->header != header)
            return BAD(error, "its opposite is given too");
        text->header = header;
        return true;
    }
}

static bool parse_layout(enum flag_id id, const char *value, struct layout_options *given,
                         struct error *error) {
    struct layout *layout = &given->layout;
    if (id == FLAG_SHAPE) {
        given->has_shape = true;
        return parse_list(value, layout->shape, &layout->ndim, error);
    }
    if (id == FLAG_STRIDES || id == FLAG_OUT_STRIDES) {
        layout->has_strides = true;
        return parse_list(value, layout->strides, &given->stride_count, error);
    }
    if (id == FLAG_PACK_AXIS || id == FLAG_OUT_PACK_AXIS) {
        given->has_pack_axis = true;
        return parse_integer(value, VKM_I64, &layout->pack_axis, error);
    }
    given->has_pack_lanes = true;
    return parse_integer(value, VKM_U64, &layout->pack_lanes, error);
}

static bool parse_priority(const char *value, int64_t *priority, struct error *error) {
    return parse_integer(value, VKM_I64, priority, error) &&
           ((*priority >= -PROTO_MAX_PRIORITY && *priority <= PROTO_MAX_PRIORITY) ||
            BAD(error, "%s is not from -%d to %d", value, PROTO_MAX_PRIORITY, PROTO_MAX_PRIORITY));
}

static bool parse_deadline(const char *value, uint64_t *microseconds, struct error *error) {
    double seconds = 0;
    if (number_form(value) == FORM_NONE || number_parse(value, VKM_F64, &seconds) || !(seconds > 0))
        return BAD(error, "'%s' is not a number of seconds above 0", value);
    double rounded = ceil(seconds * 1e6);
    if (rounded >= (double)UINT64_MAX)
        return BAD(error, "%s is out of range", value);
    *microseconds = (uint64_t)rounded;
    return true;
}

/* A bad name is refused here, so that it costs no job and leaves every other output as it was. */
static bool check_output_path(const char *path, struct error *error) {
    const char *name = path_array_name(path);
    if (!name)
        return *path || BAD(error, "the name is empty");
    size_t length = strlen(name);
    return (length && length <= PROTO_MAX_NAME_BYTES && is_printable(name, length) &&
            *name != '@') ||
           BAD(error,
               "@ needs a name of 1 to %d bytes of UTF-8, with no control character and no second "
               "@ first; for a file, write ./%s",
               PROTO_MAX_NAME_BYTES, path);
}

bool value_apply(const struct flag *flag, const char *value, struct arguments *arguments,
                 struct error *error) {
    struct input *input = &arguments->inputs[flag->input];
    struct output *output = &arguments->outputs[flag->output];
    bool is_one_choice = flag->choices && !(flag->id == FLAG_OPTION && flag->option->form);
    int choice = is_one_choice ? names_find(flag->choices, value, strlen(value)) : 0;
    if (choice < 0)
        return BAD(error, "'%s' is not one of %s", value, choices_text(flag->choices).text);
    if (flag->id == FLAG_BY)
        return parse_text_option(FLAG_COLUMN, value, input, error);
    if (flag->id >= FLAG_COLUMN && flag->id <= FLAG_SKIP_MISSING)
        return parse_text_option(flag->id, value, input, error);
    switch (flag->id) {
    case FLAG_OPTION:
        return parse_option(flag->option, value,
                            &arguments->options[flag->option - arguments->operation->options],
                            error);
    case FLAG_INPUT_PATH:
        input->path = value;
        return true;
    case FLAG_INDICES:
        output->name = "indices";
        arguments->traits |= TRAIT_POSITIONS;
        return true;
    case FLAG_FORMAT:
        input->format = (enum format)(choice + 1);
        return true;
    case FLAG_DTYPE:
        input->given.layout.dtype = (vkm_dtype)(choice + 1);
        return true;
    case FLAG_SHAPE:
    case FLAG_STRIDES:
    case FLAG_PACK_AXIS:
    case FLAG_PACK_LANES:
        return parse_layout(flag->id, value, &input->given, error);
    case FLAG_OUTPUT_PATH:
        output->name = arguments->operation->outputs[flag->output].name;
        /* fall through */
    case FLAG_OUTPUT:
        output->path = value;
        return check_output_path(value, error);
    case FLAG_OUT_FORMAT:
        output->format = (enum format)(choice + 1);
        return true;
    case FLAG_OUT_STRIDES:
    case FLAG_OUT_PACK_AXIS:
    case FLAG_OUT_PACK_LANES:
        return parse_layout(flag->id, value, &output->layout, error);
    case FLAG_PRIORITY:
        return parse_priority(value, &arguments->priority, error);
    case FLAG_DEADLINE:
        return parse_deadline(value, &arguments->deadline_us, error);
    case FLAG_CONNECT:
        arguments->address = value;
        return *value || BAD(error, "the address is empty");
    case FLAG_REQUIRE_GPU:
        arguments->require_gpu = true;
        return true;
    case FLAG_JSON:
        arguments->json = true;
        return true;
    case FLAG_VERSION:
        arguments->version = true;
        return true;
    default:
        arguments->help = true;
        return true;
    }
}

#include "client/cli/flags.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "client/cli/files/array.h"
#include "proto/dtype.h"
#include "proto/names.h"
#include "proto/text.h"

static const char *const decimal_marks[] = {".", ",", NULL};

/* The flags that do not come from an operation's description. */
static const struct {
    const char *name;
    const char *value;
    const char *help;
} fixed[FLAG_COUNT] = {
    [FLAG_INDICES] = {"indices", "", "write where each key was, in place of the keys"},
    [FLAG_BY] = {"by", "NAME|N", "the column of keys, which may be numbers or words"},
    [FLAG_FORMAT] = {"format", "FORMAT", "the file's format (default: by its extension)"},
    [FLAG_DTYPE] = {"dtype", "TYPE", "the type of raw data, or to read text as"},
    [FLAG_SHAPE] = {"shape", "N,N...", "the lengths of the axes"},
    [FLAG_COLUMN] = {"column", "NAME|N", "text: read one column, by name or number from 1"},
    [FLAG_SEPARATOR] = {"separator", "CHAR", "text: what divides columns; also tab, space or none"},
    [FLAG_SKIP_LINES] = {"skip-lines", "N", "text: skip the first N lines"},
    [FLAG_HEADER] = {"header", "", "text: the first row names the columns"},
    [FLAG_NO_HEADER] = {"no-header", "", "text: the first row is data"},
    [FLAG_DECIMAL] = {"decimal", "CHAR",
                      "text: the decimal mark; the other may separate thousands"},
    [FLAG_COMMENT] = {"comment", "CHAR|none",
                      "text: what starts a comment line (default: '# ' or '% ')"},
    [FLAG_ENCODING] = {"encoding", "NAME", "text: such as UTF-16 or CP1252 (default: UTF-8)"},
    [FLAG_SKIP_MISSING] = {"skip-missing", "",
                           "text: leave out rows whose value is empty, NA or nan"},
    [FLAG_STRIDES] = {"strides", "N,N...", "raw: each axis's step, in elements"},
    [FLAG_PACK_AXIS] = {"pack-axis", "N", "raw: the axis that is packed in lanes"},
    [FLAG_PACK_LANES] = {"pack-lanes", "N", "raw: 4 or 8 lanes"},
    [FLAG_OUTPUT] = {"output", "FILE",
                     ".npy, .csv, .tsv, .txt, .raw, .bin or @NAME (default: print text)"},
    [FLAG_OUT_FORMAT] = {"out-format", "FORMAT", "the file's format (default: by its extension)"},
    [FLAG_OUT_STRIDES] = {"out-strides", "N,N...", "raw: each axis's step, in elements"},
    [FLAG_OUT_PACK_AXIS] = {"out-pack-axis", "N", "raw: the axis to pack in lanes"},
    [FLAG_OUT_PACK_LANES] = {"out-pack-lanes", "N", "raw: 4 or 8 lanes; 0 unpacks a packed input"},
    [FLAG_PRIORITY] = {"priority", "N", "-4 to 4: each step doubles its share among your own jobs"},
    [FLAG_DEADLINE] = {"deadline", "SECONDS", "fail if the job has not begun its output by then"},
    [FLAG_REQUIRE_GPU] = {"require-gpu", "", "fail if the daemon's device is a CPU"},
    [FLAG_JSON] = {"json", "", "print it as one JSON object"},
    [FLAG_CONNECT] = {"connect", "ADDRESS",
                      "a daemon's directory or nng URL (default: $VKMILL_ADDRESS)"},
    [FLAG_HELP] = {"help", "", "show this help"},
    [FLAG_VERSION] = {"version", "", "show the release"},
};

static const char letters[FLAG_COUNT] = {[FLAG_OUTPUT] = 'o', [FLAG_HELP] = 'h'};
static const char *const *const fixed_choices[FLAG_COUNT] = {[FLAG_FORMAT] = format_names,
                                                             [FLAG_OUT_FORMAT] = format_names,
                                                             [FLAG_DTYPE] = dtype_names,
                                                             [FLAG_DECIMAL] = decimal_marks};

struct short_text short_text(const char *format, ...) {
    struct short_text result;
    va_list args;
    va_start(args, format);
    vsnprintf(result.text, sizeof result.text, format, args);
    va_end(args);
    return result;
}

struct short_text dashed(const char *name) {
    struct short_text result = short_text("%s", name);
    for (char *c = result.text; (c = strchr(c, '_'));)
        *c = '-';
    return result;
}

static struct short_text capitals(const char *name) {
    struct short_text result = dashed(name);
    for (char *c = result.text; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return result;
}

struct short_text choices_text(const char *const *choices) {
    struct short_text result = short_text("%s", *choices);
    while (*++choices)
        text_append(result.text, sizeof result.text, "|%s", *choices);
    return result;
}

struct short_text input_label(const struct operation *operation, size_t input) {
    if (input == 0)
        return dashed(operation && operation->inputs->label ? operation->inputs->label : "INPUT");
    const struct tensor_spec *spec = &operation->inputs[input];
    return spec->positional ? capitals(spec->name) : short_text("--%s", dashed(spec->name).text);
}

struct short_text input_prefix(const struct operation *operation, size_t input) {
    return dashed(input ? short_text("%s-", operation->inputs[input].name).text : "");
}

static bool starts_input_flag(const char *word) {
    size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz-");
    for (enum flag_id id = FLAG_FORMAT; id <= FLAG_PACK_LANES; id++) {
        if (name_is(fixed[id].name, word, length))
            return true;
    }
    return false;
}

void input_prefix_flags(const struct operation *operation, size_t input, struct error *error) {
    for (const char *at = error->message; (at = strstr(at, "--"));) {
        at += 2;
        const struct error old = *error;
        int length = (int)(at - error->message);
        if (starts_input_flag(at))
            error_set(error, old.status, "%.*s%s%s", length, old.message,
                      input_prefix(operation, input).text, old.message + length);
    }
}

struct short_text flag_usage(const struct flag *flag, const char *between) {
    bool has_alternative = flag->option->required == REQUIRED_OR_NEXT;
    return short_text("%s%s %s%s%s", flag->letter ? "-" : "--", flag->name.text, flag->value.text,
                      has_alternative ? between : "",
                      has_alternative ? flag_usage(flag + 1, between).text : "");
}

static void add_fixed(struct flags *flags, enum flag_id first, enum flag_id last, size_t input,
                      const char *prefix) {
    for (enum flag_id id = first; id <= last; id++)
        flags->list[flags->count++] =
            (struct flag){.name = short_text("%s%s", prefix, fixed[id].name),
                          .id = id,
                          .value = short_text("%s", fixed[id].value),
                          .help = fixed[id].help,
                          .choices = fixed_choices[id],
                          .letter = letters[id],
                          .input = input};
}

static void add_option(struct flags *flags, const struct option_spec *option) {
    static const char *const values[] = {[OPTION_TYPE_FLAG] = "",
                                         [OPTION_TYPE_INTEGER] = "N",
                                         [OPTION_TYPE_NUMBER] = "NUMBER",
                                         [OPTION_TYPE_BITS] = "LO:HI",
                                         [OPTION_TYPE_CHOICE] = "NAME"};
    bool is_letter = !option->name[1], takes_value = option->type != OPTION_TYPE_FLAG;
    flags->list[flags->count++] =
        (struct flag){.name = dashed(option->name),
                      .id = FLAG_OPTION,
                      .value = capitals(option->form               ? option->form
                                        : is_letter && takes_value ? option->name
                                                                   : values[option->type]),
                      .help = option->help,
                      .choices = option->choices,
                      .letter = (char)(is_letter ? *option->name : 0),
                      .option = option};
}

static void add_file(struct flags *flags, enum flag_id id, const struct tensor_spec *spec,
                     size_t input, size_t output) {
    struct short_text name =
        short_text("%s%s", dashed(spec->name).text, id == FLAG_OUTPUT_PATH ? "-out" : "");
    flags->list[flags->count++] = (struct flag){.name = name,
                                                .id = id,
                                                .value = {"FILE"},
                                                .help = spec->help,
                                                .input = input,
                                                .output = output};
}

static void add_operation(struct flags *flags, const struct operation *operation) {
    const struct tensor_spec *inputs = operation->inputs, *outputs = operation->outputs;
    for (const struct option_spec *option = operation->options; option->name; option++)
        add_option(flags, option);
    for (size_t i = 0; inputs[i].name; i++) {
        if (inputs[i].positional)
            continue;
        if (inputs[i].role == ROLE_KEYS)
            add_fixed(flags, FLAG_BY, FLAG_BY, i, "");
        add_file(flags, FLAG_INPUT_PATH, &inputs[i], i, 0);
    }
    for (size_t i = 1; outputs[i].name; i++) {
        if (strcmp(outputs[i].name, fixed[FLAG_INDICES].name) == 0)
            add_fixed(flags, FLAG_INDICES, FLAG_INDICES, 0, "");
        else
            add_file(flags, FLAG_OUTPUT_PATH, &outputs[i],
                     operation_replaced_input(operation, outputs[i].name), i);
    }
    for (size_t i = 0; inputs[i].name; i++)
        add_fixed(flags, FLAG_FORMAT, FLAG_PACK_LANES, i, input_prefix(operation, i).text);
    add_fixed(flags, FLAG_OUTPUT, FLAG_REQUIRE_GPU, 0, "");
}

void flags_list(const struct operation *operation, const struct admin_command *admin,
                struct flags *flags) {
    flags->count = 0;
    if (operation)
        add_operation(flags, operation);
    if (admin && admin->has_input)
        add_fixed(flags, FLAG_FORMAT, FLAG_PACK_LANES, 0, "");
    if (admin && admin->has_output)
        add_fixed(flags, FLAG_OUTPUT, FLAG_OUT_FORMAT, 0, "");
    add_fixed(flags, admin && admin->has_json ? FLAG_JSON : FLAG_CONNECT, FLAG_VERSION, 0, "");
}

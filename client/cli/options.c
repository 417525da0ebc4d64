#include "client/cli/options.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "client/cli/files/array.h"
#include "proto/dtype.h"
#include "proto/names.h"

static const char *const decimal_marks[] = {".", ",", NULL};

static const struct {
    const char *name;
    const char *value;
    const char *help;
    const char *const *choices;
} fixed[FLAG_COUNT] = {
    [FLAG_INDICES] = {"indices", NULL, "write where each key was, in place of the keys", NULL},
    [FLAG_FORMAT] = {"format", "FORMAT", "the file's format (default: by its extension)",
                     format_names},
    [FLAG_DTYPE] = {"dtype", "TYPE", "the type of raw data, or to read text as", dtype_names},
    [FLAG_SHAPE] = {"shape", "N,N...", "the lengths of the axes", NULL},
    [FLAG_COLUMN] = {"column", "NAME|N", "text: read one column, by name or number from 1", NULL},
    [FLAG_SEPARATOR] = {"separator", "CHAR", "text: what divides columns; also tab, space or none",
                        NULL},
    [FLAG_SKIP_LINES] = {"skip-lines", "N", "text: skip the first N lines", NULL},
    [FLAG_HEADER] = {"header", NULL, "text: the first row names the columns", NULL},
    [FLAG_NO_HEADER] = {"no-header", NULL, "text: the first row is data", NULL},
    [FLAG_DECIMAL] = {"decimal", "CHAR", "text: the decimal mark; the other may separate thousands",
                      decimal_marks},
    [FLAG_COMMENT] = {"comment", "CHAR|none",
                      "text: what starts a comment line (default: '# ' or '% ')", NULL},
    [FLAG_ENCODING] = {"encoding", "NAME", "text: such as UTF-16 or CP1252 (default: UTF-8)", NULL},
    [FLAG_SKIP_MISSING] = {"skip-missing", NULL,
                           "text: leave out rows whose value is empty, NA or nan", NULL},
    [FLAG_STRIDES] = {"strides", "N,N...", "raw: each axis's step, in elements", NULL},
    [FLAG_PACK_AXIS] = {"pack-axis", "N", "raw: the axis that is packed in lanes", NULL},
    [FLAG_PACK_LANES] = {"pack-lanes", "N", "raw: 4 or 8 lanes", NULL},
    [FLAG_OUTPUT] = {"output", "FILE", ".npy, .csv, .tsv, .txt, .raw or .bin (default: print text)",
                     NULL},
    [FLAG_OUT_FORMAT] = {"out-format", "FORMAT", "the file's format (default: by its extension)",
                         format_names},
    [FLAG_OUT_STRIDES] = {"out-strides", "N,N...", "raw: each axis's step, in elements", NULL},
    [FLAG_OUT_PACK_AXIS] = {"out-pack-axis", "N", "raw: the axis to pack in lanes", NULL},
    [FLAG_OUT_PACK_LANES] = {"out-pack-lanes", "N", "raw: 4 or 8 lanes; 0 unpacks a packed input",
                             NULL},
    [FLAG_PRIORITY] = {"priority", "N", "-4 to 4: each step doubles its share among your own jobs",
                       NULL},
    [FLAG_DEADLINE] = {"deadline", "SECONDS", "fail if the job waits longer than this to begin",
                       NULL},
    [FLAG_REQUIRE_GPU] = {"require-gpu", NULL, "fail if the daemon's device is a CPU", NULL},
    [FLAG_JSON] = {"json", NULL, "print it as one JSON object", NULL},
    [FLAG_CONNECT] = {"connect", "ADDRESS",
                      "a daemon's directory or nng URL (default: $VKMILL_ADDRESS)", NULL},
    [FLAG_HELP] = {"help", NULL, "show this help", NULL},
    [FLAG_VERSION] = {"version", NULL, "show the release", NULL},
};

static const char letters[FLAG_COUNT] = {[FLAG_OUTPUT] = 'o', [FLAG_HELP] = 'h'};

struct spelling spell(const char *name) {
    struct spelling spelling;
    snprintf(spelling.text, sizeof spelling.text, "%s", name);
    for (char *c = spelling.text; (c = strchr(c, '_'));)
        *c = '-';
    return spelling;
}

bool command_find(const char *word, const struct operation **operation,
                  const struct admin_command **admin) {
    for (size_t i = 0; i < OPERATION_COUNT; i++) {
        if (strcmp(spell(operations[i].name).text, word) == 0)
            *operation = &operations[i];
    }
    for (const struct admin_command *each = admin_commands; each->name; each++) {
        if (strcmp(each->name, word) == 0)
            *admin = each;
    }
    return *operation || *admin;
}

bool input_is_positional(const struct tensor_spec *spec) {
    return !spec->optional || spec->positional;
}

struct spelling input_label(const struct operation *operation, size_t input) {
    static const char *const firsts[OPERATION_COUNT] = {[OPERATION_GATHER] = "VALUES",
                                                        [OPERATION_MAP] = "A",
                                                        [OPERATION_COMPACT] = "VALUES",
                                                        [OPERATION_RUNS] = "KEYS",
                                                        [OPERATION_SEARCHSORTED] = "SORTED"};
    if (input == 0)
        return spell(operation && firsts[operation->id] ? firsts[operation->id] : "INPUT");
    const struct tensor_spec *spec = &operation->inputs[input];
    struct spelling label;
    snprintf(label.text, sizeof label.text, "%s%s", input_is_positional(spec) ? "" : "--",
             spec->name);
    for (char *c = label.text; input_is_positional(spec) && *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return spell(label.text);
}

struct spelling input_prefix(const struct operation *operation, size_t input) {
    struct spelling prefix = {""};
    if (input)
        snprintf(prefix.text, sizeof prefix.text, "%s-", operation->inputs[input].name);
    return spell(prefix.text);
}

static bool starts_input_option(const char *word) {
    size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz-");
    for (enum flag_id id = FLAG_FORMAT; id <= FLAG_PACK_LANES; id++) {
        if (name_is(fixed[id].name, word, length))
            return true;
    }
    return false;
}

void input_prefix_options(const struct operation *operation, size_t input, struct error *error) {
    for (const char *at = error->message; (at = strstr(at, "--"));) {
        at += 2;
        const struct error old = *error;
        int length = (int)(at - error->message);
        if (starts_input_option(at))
            error_set(error, old.status, "%.*s%s%s", length, old.message,
                      input_prefix(operation, input).text, old.message + length);
    }
}

struct choices_text choices_text(const char *const *choices) {
    struct choices_text out = {""};
    size_t used = 0;
    for (size_t i = 0; choices[i] && used < sizeof out.text; i++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%s", i ? "|" : "",
                                 choices[i]);
    return out;
}

struct choices_text needed_text(const struct flags *flags, const char *between) {
    struct choices_text out = {""};
    size_t used = 0;
    for (size_t i = 0; i < flags->count && used < sizeof out.text; i++) {
        const struct flag *flag = &flags->list[i];
        if (flag->needed)
            used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%s%s %s",
                                     used ? between : "", flag->letter ? "-" : "--",
                                     flag->name.text, flag->value);
    }
    return out;
}

static const struct tensor_spec *output_named(const struct operation *operation, const char *name) {
    for (const struct tensor_spec *output = operation->outputs; output->name; output++) {
        if (strcmp(output->name, name) == 0)
            return output;
    }
    return NULL;
}

static void add_fixed(struct flags *flags, enum flag_id first, enum flag_id last, size_t input,
                      const char *prefix) {
    for (enum flag_id id = first; id <= last; id++) {
        struct spelling name;
        snprintf(name.text, sizeof name.text, "%.24s%s", prefix, fixed[id].name);
        flags->list[flags->count++] = (struct flag){.name = spell(name.text),
                                                    .letter = letters[id],
                                                    .id = id,
                                                    .value = fixed[id].value,
                                                    .choices = fixed[id].choices,
                                                    .help = fixed[id].help,
                                                    .input = input};
    }
}

/* An option with no default, or one of a pair that have none. */
static bool is_needed(const struct operation *operation, const struct option_spec *option) {
    return option->id == OPTION_K || option->id == OPTION_BINS ||
           (option->id == OPTION_BITS && operation->id == OPERATION_HISTOGRAM) ||
           (option->id == OPTION_OP && operation->id == OPERATION_MAP);
}

static void add_options(struct flags *flags, const struct operation *operation) {
    static const char *const values[] = {[OPTION_TYPE_FLAG] = NULL,
                                         [OPTION_TYPE_INTEGER] = "N",
                                         [OPTION_TYPE_NUMBER] = "NUMBER",
                                         [OPTION_TYPE_BITS] = "LO:HI",
                                         [OPTION_TYPE_CHOICE] = "NAME"};
    for (const struct option_spec *option = operation->options; option->name; option++) {
        bool is_k = option->id == OPTION_K;
        flags->list[flags->count++] = (struct flag){.name = spell(option->name),
                                                    .letter = is_k ? 'k' : '\0',
                                                    .id = FLAG_OPTION,
                                                    .value = is_k ? "K" : values[option->type],
                                                    .choices = option->choices,
                                                    .help = option->help,
                                                    .option = option,
                                                    .needed = is_needed(operation, option)};
    }
}

static void add_file(struct flags *flags, enum flag_id id, const struct tensor_spec *spec,
                     size_t input) {
    struct spelling name;
    snprintf(name.text, sizeof name.text, "%s%s", spec->name, id == FLAG_OUTPUT_PATH ? "-out" : "");
    flags->list[flags->count++] = (struct flag){
        .name = spell(name.text), .id = id, .value = "FILE", .help = spec->help, .input = input};
}

static void add_operation(struct flags *flags, const struct operation *operation) {
    const struct tensor_spec *inputs = operation->inputs;
    add_options(flags, operation);
    if (output_named(operation, fixed[FLAG_INDICES].name))
        add_fixed(flags, FLAG_INDICES, FLAG_INDICES, 0, "");
    for (size_t i = 0; inputs[i].name; i++) {
        if (input_is_positional(&inputs[i]))
            continue;
        add_file(flags, FLAG_INPUT_PATH, &inputs[i], i);
        const struct tensor_spec *output = output_named(operation, inputs[i].name);
        if (output)
            add_file(flags, FLAG_OUTPUT_PATH, output, i);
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

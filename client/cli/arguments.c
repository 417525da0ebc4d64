#include "client/cli/arguments.h"

#include <getopt.h>
#include <string.h>

#include "client/cli/files/destination.h"
#include "client/cli/files/output.h"
#include "client/cli/values.h"
#include "proto/names.h"

#define BAD(error, ...) FAIL(error, VKM_BAD_ARGUMENT, __VA_ARGS__)
#define MAX_FLAGS (sizeof((struct flags){0}.list) / sizeof(struct flag))

/* What getopt_long() returns for a word that is no option, and for the first long option. */
enum { CODE_WORD = 1, CODE_FIRST_FLAG = 256 };

struct parser {
    struct arguments *arguments;
    struct flags flags;
    struct option options[MAX_FLAGS + 1];
    bool seen[MAX_FLAGS];
};

static void load_flags(struct parser *parser) {
    flags_list(parser->arguments->operation, &parser->flags);
    memset(parser->options, 0, sizeof parser->options);
    memset(parser->seen, 0, sizeof parser->seen);
    for (size_t i = 0; i < parser->flags.count; i++) {
        const struct flag *flag = &parser->flags.list[i];
        parser->options[i] =
            (struct option){.name = flag->name.text,
                            .has_arg = flag->value ? required_argument : no_argument,
                            .val = CODE_FIRST_FLAG + (int)i};
    }
}

static bool take_command(struct parser *parser, const char *word, struct error *error) {
    struct arguments *arguments = parser->arguments;
    for (size_t i = 0; i < OPERATION_COUNT; i++) {
        if (strcmp(spell(operations[i].name).text, word) == 0)
            arguments->operation = &operations[i];
    }
    for (const struct admin_command *admin = admin_commands; admin->name; admin++) {
        if (strcmp(admin->name, word) == 0)
            arguments->admin = admin;
    }
    arguments->help |= strcmp(word, "help") == 0;
    load_flags(parser);
    return arguments->operation || arguments->admin || strcmp(word, "help") == 0 ||
           BAD(error, "unknown command '%s'", word);
}

static bool take_word(struct parser *parser, const char *word, struct error *error) {
    struct arguments *arguments = parser->arguments;
    const struct operation *operation = arguments->operation;
    if (!operation && !arguments->admin)
        return take_command(parser, word, error);
    for (size_t i = 0; operation && operation->inputs[i].name; i++) {
        if (!operation->inputs[i].optional && !arguments->inputs[i].path) {
            arguments->inputs[i].path = word;
            return true;
        }
    }
    return BAD(error, "'%s' is one input too many", word);
}

/* `word` is the option as it was typed. An abbreviation is refused, since a later release's option
 * could make it ambiguous. */
static bool take_flag(struct parser *parser, int code, const char *word, struct error *error) {
    bool is_long = word[1] == '-';
    int length = (int)strcspn(word, "=");
    for (size_t i = 0; i < parser->flags.count; i++) {
        const struct flag *flag = &parser->flags.list[i];
        if (is_long ? !name_is(flag->name.text, word + 2, (size_t)length - 2)
                    : !flag->letter || flag->letter != (code == ':' ? optopt : code))
            continue;
        if (code == ':' || code == '?')
            return BAD(error, "%.*s %s value", length, word, flag->value ? "needs a" : "takes no");
        if (parser->seen[i] && flag->value)
            return BAD(error, "--%s is given twice", flag->name.text);
        parser->seen[i] = true;
        if (value_apply(flag, optarg ? optarg : "", parser->arguments, error))
            return true;
        error_prefix(error, "--%s", flag->name.text);
        return false;
    }
    bool has_command = parser->arguments->operation || parser->arguments->admin;
    return BAD(error, "unknown option '%.*s'%s", length, word,
               has_command ? "" : "; a command's options go after it");
}

static bool check_needed(const struct parser *parser, struct error *error) {
    size_t needed = 0, given = 0;
    for (size_t i = 0; i < parser->flags.count; i++) {
        needed += parser->flags.list[i].needed;
        given += parser->flags.list[i].needed && parser->seen[i];
    }
    return needed == 0 || given == 1 ||
           BAD(error, "%s needs %s%s", spell(parser->arguments->operation->name).text,
               needed_text(&parser->flags, " or ").text, given ? ", and not both" : "");
}

static bool check_packing(const struct layout_options *given, const char *prefix,
                          struct error *error) {
    return given->has_pack_axis == (given->layout.pack_lanes != 0) ||
           BAD(error, "--%spack-axis and --%spack-lanes go together", prefix, prefix);
}

static bool check_inputs(struct parser *parser, struct error *error) {
    const struct tensor_spec *specs = parser->arguments->operation->inputs;
    struct input *inputs = parser->arguments->inputs;
    size_t from_stdin = 0;
    for (size_t i = 0; specs[i].name; i++) {
        if (!inputs[i].path && !specs[i].optional)
            inputs[i].path = "-";
        from_stdin += inputs[i].path && path_is_standard(inputs[i].path);
        struct spelling prefix = {""};
        if (i)
            snprintf(prefix.text, sizeof prefix.text, "%.40s-", spell(specs[i].name).text);
        if (!check_packing(&inputs[i].given, prefix.text, error))
            return false;
        if (input_format(&inputs[i]) == FORMAT_RAW && !inputs[i].given.layout.dtype)
            return BAD(error, "%s: raw data needs --%sdtype", input_name(&inputs[i]), prefix.text);
    }
    for (size_t i = 0; i < parser->flags.count; i++) {
        const struct flag *flag = &parser->flags.list[i];
        struct spelling input = spell(specs[flag->input].name);
        if (parser->seen[i] && !inputs[flag->input].path)
            return BAD(error, "--%s needs --%s", flag->name.text, input.text);
        if (flag->id == FLAG_OUTPUT_PATH && !parser->seen[i] && inputs[flag->input].path)
            return BAD(error, "--%s needs --%s", input.text, flag->name.text);
    }
    return from_stdin <= 1 || BAD(error, "only one input can come from standard input");
}

static bool settle_format(struct output *output) {
    const char *path = output->path;
    if (!output->format)
        output->format = path && path_extension(path) ? format_of_path(path) : FORMAT_TEXT;
    return output->format != FORMAT_UNKNOWN;
}

static bool check_outputs(struct arguments *arguments, struct error *error) {
    static const char advice[] = "name it .npy, .csv, .tsv, .txt, .raw or .bin";
    struct output *result = &arguments->outputs[0];
    if (!result->name)
        result->name = arguments->operation->outputs[0].name;
    if (!settle_format(result))
        return BAD(error, "the output's format is unknown: %s, or give --out-format", advice);
    for (struct output *other = result + 1; other < result + OPERATION_MAX_INPUTS; other++) {
        if (other->name && !settle_format(other))
            return BAD(error, "the format of --%s-out is unknown: %s", spell(other->name).text,
                       advice);
        if (other->name && destinations_collide(result->path, other->path))
            return BAD(error, "the %s and the %s would both go to %s", result->name, other->name,
                       output_name(other->path));
    }
    const struct layout *layout = &result->layout.layout;
    if ((layout->has_strides || layout->pack_lanes) && result->format != FORMAT_RAW)
        return BAD(error, "an output with strides or packing must be raw");
    return check_packing(&result->layout, "out-", error);
}

bool arguments_parse(int argc, char **argv, struct arguments *arguments, struct error *error) {
    struct parser parser = {.arguments = arguments};
    *arguments = (struct arguments){0};
    load_flags(&parser);
    /* The leading '-' keeps the words in order, so the command can change the list of options. */
    for (int at = 1, code = 0;
         (code = getopt_long(argc, argv, "-:o:hk:", parser.options, NULL)) >= 0; at = optind) {
        if (code == CODE_WORD ? !take_word(&parser, optarg, error)
                              : !take_flag(&parser, code, argv[at], error))
            return false;
    }
    for (int i = optind; i < argc; i++) {
        if (!take_word(&parser, argv[i], error))
            return false;
    }
    if (arguments->help || arguments->version || arguments->admin)
        return true;
    if (!arguments->operation)
        return BAD(error, "no command is given");
    return check_needed(&parser, error) && check_inputs(&parser, error) &&
           check_outputs(arguments, error);
}

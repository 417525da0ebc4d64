#include "client/cli/usage/parser.h"

#include <getopt.h>
#include <string.h>

#include "client/cli/admin/commands.h"
#include "client/cli/chains/chains.h"
#include "client/cli/files/number.h"
#include "client/cli/usage/checks.h"
#include "client/cli/usage/values.h"
#include "proto/names.h"

/* getopt_long() returns these for a word that is not a flag, and for the first long flag. */
enum { CODE_WORD = 1, CODE_FIRST_FLAG = 256 };

struct parser {
    struct arguments *arguments;
    struct flags flags;
    struct option options[MAX_FLAGS + 1]; /* the flags, as getopt_long() takes them */
    struct short_text letters;            /* likewise, their short forms */
    bool seen[MAX_FLAGS];
};

static void load_flags(struct parser *parser) {
    flags_list(parser->arguments->operation, parser->arguments->admin, &parser->flags);
    memset(parser->options, 0, sizeof parser->options);
    memset(parser->seen, 0, sizeof parser->seen);
    /* The leading '-' keeps the words in order, so the command can change the list of flags. */
    parser->letters = short_text("-:");
    for (size_t i = 0; i < parser->flags.count; i++) {
        const struct flag *flag = &parser->flags.list[i];
        if (flag->letter)
            parser->letters = short_text("%s%c%s", parser->letters.text, flag->letter,
                                         *flag->value.text ? ":" : "");
        parser->options[i] =
            (struct option){.name = flag->name.text,
                            .has_arg = *flag->value.text ? required_argument : no_argument,
                            .val = CODE_FIRST_FLAG + (int)i};
    }
}

static bool take_command(struct parser *parser, const char *word, struct error *error) {
    struct arguments *arguments = parser->arguments;
    bool found = command_find(word, &arguments->operation, &arguments->admin);
    arguments->chain = arguments->operation ? chain_command_find(arguments->operation->name) : NULL;
    arguments->help |= strcmp(word, "help") == 0;
    load_flags(parser);
    return found || strcmp(word, "help") == 0 || BAD(error, "unknown command '%s'", word);
}

/* next_input() returns the first positional input that has no path yet, or NULL. */
static struct input *next_input(struct arguments *arguments) {
    const struct operation *operation = arguments->operation;
    if (!operation)
        return arguments->admin->has_input && !arguments->inputs[0].path ? arguments->inputs : NULL;
    for (size_t i = 0; operation->inputs[i].name; i++) {
        if (operation->inputs[i].positional && !arguments->inputs[i].path)
            return &arguments->inputs[i];
    }
    return NULL;
}

static bool take_word(struct parser *parser, char *word, struct error *error) {
    struct arguments *arguments = parser->arguments;
    if (!arguments->operation && !arguments->admin)
        return take_command(parser, word, error);
    if (arguments->admin && arguments->name_count < arguments->admin->max_names) {
        arguments->names[arguments->name_count++] = word;
        return true;
    }
    struct input *input = next_input(arguments);
    if (input)
        input->path = word;
    return input ||
           BAD(error, "'%s' is one %s too many", word, arguments->admin ? "word" : "input");
}

static const char *advice_on_unknown(const struct arguments *arguments, const char *word) {
    if (!arguments->operation)
        return arguments->admin ? "" : "; a command's options go after it";
    bool is_operand = arguments_scalar_input(arguments) && number_form(word) != FORM_NONE;
    return is_operand ? "; a number goes after --scalar" : "";
}

/* take_flag() applies a flag, of which `word` is the text as it was typed. An abbreviation is
 * refused, since a later release's flag could make it ambiguous. */
static bool take_flag(struct parser *parser, int code, const char *word, struct error *error) {
    bool is_long = word[1] == '-';
    int length = (int)strcspn(word, "=");
    for (size_t i = 0; i < parser->flags.count; i++) {
        const struct flag *flag = &parser->flags.list[i];
        if (is_long ? !name_is(flag->name.text, word + 2, (size_t)length - 2)
                    : !flag->letter || flag->letter != (code == ':' ? optopt : code))
            continue;
        if (code == ':' || code == '?')
            return BAD(error, "%.*s %s value", length, word,
                       *flag->value.text ? "needs a" : "takes no");
        if (parser->seen[i] && *flag->value.text)
            return BAD(error, "--%s is given twice", flag->name.text);
        parser->seen[i] = true;
        if (value_apply(flag, optarg ? optarg : "", parser->arguments, error))
            return true;
        return FAIL_IN(error, "--%s", flag->name.text);
    }
    return BAD(error, "unknown option '%.*s'%s", length, word,
               advice_on_unknown(parser->arguments, word));
}

bool parser_run(int argc, char **argv, struct arguments *arguments, struct error *error) {
    static struct parser parser;
    parser.arguments = arguments;
    *arguments = (struct arguments){.names = argv + 1};
    load_flags(&parser);
    for (int at = 1, code = 0;
         (code = getopt_long(argc, argv, parser.letters.text, parser.options, NULL)) >= 0;
         at = optind) {
        if (code == CODE_WORD ? !take_word(&parser, optarg, error)
                              : !take_flag(&parser, code, argv[at], error))
            return false;
    }
    for (int i = optind; i < argc; i++) {
        if (!take_word(&parser, argv[i], error))
            return false;
    }
    return arguments->help || arguments->version ||
           checks_pass(arguments, &parser.flags, parser.seen, error);
}

#include "client/cli/usage/help.h"

#include <ctype.h>
#include <string.h>

#include "client/cli/admin/commands.h"
#include "client/cli/chains/chains.h"
#include "client/cli/job/roles.h"
#include "proto/dtype.h"

#define NAME_COLUMNS 24
#define CHOICE_COLUMNS 64

static void print_entry(const char *name, const char *help) {
    printf("  %-*s  %s\n", NAME_COLUMNS, name, help);
}

/* print_choices() breaks a long list after a bar. */
static void print_choices(const char *const *choices) {
    const struct short_text all = choices_text(choices);
    for (const char *line = all.text; *line;) {
        size_t length = strlen(line);
        if (length > CHOICE_COLUMNS)
            length = (size_t)((const char *)memrchr(line, '|', CHOICE_COLUMNS) - line) + 1;
        print_entry("", short_text("%.*s", (int)length, line).text);
        line += length;
    }
}

static void print_flag(const struct flag *flag) {
    struct short_text letter = flag->letter ? short_text("-%c, ", flag->letter) : dashed("");
    print_entry(short_text("%s--%s %s", letter.text, flag->name.text, flag->value.text).text,
                flag->help);
    if (flag->choices)
        print_choices(flag->choices);
}

static void print_flags(const struct flags *flags, const char *title, enum flag_id first,
                        enum flag_id last) {
    printf("\n%s:\n", title);
    for (const struct flag *flag = flags->list; flag < flags->list + flags->count; flag++) {
        bool is_repeat = flag->input && flag->id >= FLAG_FORMAT;
        if (flag->id >= first && flag->id <= last && !is_repeat)
            print_flag(flag);
    }
}

static void print_examples(const char *const *examples) {
    if (examples)
        puts("\nExamples:");
    for (; examples && *examples; examples++)
        printf("  %s\n", *examples);
}

/* The program's help has the first example of each command. */
static void print_first_examples(void) {
    puts("\nExamples:");
    for (size_t i = 0; computing_command(i); i++) {
        if (computing_command(i)->examples)
            printf("  %s\n", computing_command(i)->examples[0]);
    }
    for (const struct admin_command *admin = admin_commands; admin->name; admin++) {
        if (admin->examples)
            printf("  %s\n", admin->examples[0]);
    }
}

static void print_summary(const char *help) {
    printf("\n%c%s.\n", toupper((unsigned char)help[0]), help + 1);
}

static void print_sources(void) {
    puts("An input is a file, @NAME for a named array, or - for standard input, which is also\n"
         "where a needed one comes from if it is left out.");
}

static void print_positionals(const struct operation *operation) {
    const struct tensor_spec *inputs = operation->inputs;
    puts("\nInputs:");
    for (size_t i = 0; inputs[i].name; i++) {
        if (inputs[i].positional)
            print_entry(input_label(operation, i).text, inputs[i].help);
    }
    print_sources();
}

static void print_other_inputs(const struct operation *operation) {
    for (size_t i = 1; operation->inputs[i].name; i++) {
        struct short_text prefix = input_prefix(operation, i);
        printf("  For %s, the same start with --%s, as in --%sdtype.\n",
               input_label(operation, i).text, prefix.text, prefix.text);
        if (role_follows_dtype(operation->inputs[i].role))
            printf("  Without that, its text or raw data follows --%sdtype.\n",
                   input_prefix(operation, roles_main_input(operation)).text);
    }
    if (operation->inputs[1].name)
        printf("  An input that is given a column and no file is read from the file of %s.\n",
               input_label(operation, 0).text);
}

static void print_operation(const struct operation *operation, const struct flags *flags) {
    const struct tensor_spec *inputs = operation->inputs;
    printf("Usage: vkmill %s ", dashed(operation->name).text);
    for (size_t i = 0; operation->options[i].name; i++) {
        if (operation->options[i].required)
            printf("%s ", flag_usage(&flags->list[i], " | ").text);
    }
    printf("[OPTIONS]");
    for (size_t i = 0; inputs[i].name; i++) {
        if (inputs[i].positional)
            printf(inputs[1].positional && !inputs[i].optional ? " %s" : " [%s]",
                   input_label(operation, i).text);
    }
    puts(" [-o OUTPUT]");
    print_summary(operation->help);
    if (inputs->name)
        print_positionals(operation);
    print_flags(flags, "Options", FLAG_OPTION, FLAG_OUTPUT_PATH);
    if (inputs->name)
        print_flags(flags, "Reading the first input", FLAG_FORMAT, FLAG_PACK_LANES);
    print_other_inputs(operation);
    print_flags(flags, "Output", FLAG_OUTPUT, FLAG_OUT_PACK_LANES);
    print_flags(flags, "On a busy daemon", FLAG_PRIORITY, FLAG_REQUIRE_GPU);
    print_flags(flags, "General", FLAG_CONNECT, FLAG_VERSION);
    print_examples(operation->examples);
}

static void print_admin(const struct admin_command *admin, const struct flags *flags) {
    printf("Usage: vkmill %s [OPTIONS]%s%s%s%s\n", admin->name, admin->max_names ? " NAME" : "",
           admin->max_names > 1 ? "..." : "", admin->has_input ? " [INPUT]" : "",
           admin->has_output ? " [-o OUTPUT]" : "");
    print_summary(admin->help);
    if (admin->has_input) {
        puts("It replaces any array of that name. Names are a cache: they end with the daemon.");
        print_sources();
        print_flags(flags, "Reading the input", FLAG_FORMAT, FLAG_PACK_LANES);
    }
    if (admin->has_output)
        print_flags(flags, "Output", FLAG_OUTPUT, FLAG_OUT_FORMAT);
    print_flags(flags, "General", FLAG_JSON, FLAG_VERSION);
    print_examples(admin->examples);
}

static void print_program(const struct flags *flags) {
    puts("Usage: vkmill [--connect ADDRESS] COMMAND [OPTIONS] [INPUT...] [-o OUTPUT]\n\n"
         "Runs array operations on the GPU that a vkmill daemon holds. With no address given\n"
         "and no daemon running, an operation starts one, which leaves when it is idle\n"
         "and holds no named array.\n\n"
         "Commands ('vkmill COMMAND --help' has the options of each):");
    for (size_t i = 0; computing_command(i); i++)
        printf("  %-12s  %s\n", dashed(computing_command(i)->name).text,
               computing_command(i)->help);
    for (const struct admin_command *admin = admin_commands; admin->name; admin++)
        printf("  %-12s  %s\n", admin->name, admin->help);
    print_flags(flags, "Options", FLAG_CONNECT, FLAG_VERSION);
    printf(
        "\nFiles are .npy, raw (with --dtype and --shape) or text: a number a line, or rows\n"
        "with commas, semicolons, tabs or spaces. - or no name is standard input or output.\n"
        "An input written as @NAME is an array on the device, from 'vkmill put' or -o @NAME.\n"
        "Types: %s.\nText is i64 if all of it is integers, else f64; an empty cell or NA is NaN.\n"
        "Sums and products of integers are 64-bit, unless --out-dtype picks a type to wrap in.\n",
        choices_text(dtype_names).text);
    print_first_examples();
    puts("\nExit status: 0 done, 1 bad input or failed job, 2 usage, 3 no daemon.");
}

void help_print(const struct arguments *arguments) {
    static struct flags flags;
    flags_list(arguments->operation, arguments->admin, &flags);
    if (arguments->operation)
        print_operation(arguments->operation, &flags);
    else if (arguments->admin)
        print_admin(arguments->admin, &flags);
    else
        print_program(&flags);
}

/* offer() prints a completion if it starts with what has been typed. */
static void offer(const char *typed, const char *dashes, const char *name) {
    struct short_text word = short_text("%s%s", dashes, name);
    if (strncmp(word.text, typed, strlen(typed)) == 0)
        puts(word.text);
}

static const struct flag *flag_with_value(const struct flags *flags, const char *word) {
    for (const struct flag *flag = flags->list; flag < flags->list + flags->count; flag++) {
        bool is_long = strncmp(word, "--", 2) == 0 && strcmp(word + 2, flag->name.text) == 0;
        bool is_short = word[0] == '-' && flag->letter && word[1] == flag->letter && !word[2];
        if (*flag->value.text && (is_long || is_short))
            return flag;
    }
    return NULL;
}

void help_complete(int count, char **words) {
    const struct operation *operation = NULL;
    const struct admin_command *admin = NULL;
    const struct flag *awaiting = NULL;
    static struct flags flags;
    flags_list(NULL, NULL, &flags);
    for (int i = 0; i + 1 < count; i++) {
        if (!awaiting && !operation && !admin && command_find(words[i], &operation, &admin))
            flags_list(operation, admin, &flags);
        awaiting = awaiting ? NULL : flag_with_value(&flags, words[i]);
    }
    const char *typed = count ? words[count - 1] : "";
    if (awaiting) {
        for (const char *const *choice = awaiting->choices; choice && *choice; choice++)
            offer(typed, "", *choice);
    } else if (typed[0] == '-') {
        for (size_t i = 0; i < flags.count; i++)
            offer(typed, "--", flags.list[i].name.text);
    } else if (!operation && !admin) {
        for (size_t i = 0; computing_command(i); i++)
            offer(typed, "", dashed(computing_command(i)->name).text);
        for (admin = admin_commands; admin->name; admin++)
            offer(typed, "", admin->name);
    }
}

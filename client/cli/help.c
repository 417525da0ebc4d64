#include "client/cli/help.h"

#include <ctype.h>
#include <string.h>

#include "client/cli/roles.h"
#include "proto/dtype.h"

#define NAME_COLUMNS 24

/* The first of each command is also in the program's help. A command needs none. */
static const struct {
    const char *command;
    const char *line;
} examples[] = {
    {"scan", "seq 10 | vkmill scan"},
    {"scan", "vkmill scan --op max --axis 0 prices.npy -o highs.npy"},
    {"scan", "vkmill scan --exclusive --dtype u32 sizes.bin -o offsets.bin"},
    {"sort_offset", "printf '1 2\\n3 4\\n' | vkmill sort-offset"},
    {"reduce", "vkmill reduce --op mean --column price sales.csv"},
    {"reduce", "vkmill reduce --op argmax --axis -1 logits.npy"},
    {"reduce", "vkmill reduce --op mean --skip-missing --column price sales.csv"},
    {"reduce", "seq 5 | vkmill reduce --segments offsets.txt"},
    {"softmax", "vkmill softmax --temperature 0.7 logits.npy -o probabilities.npy"},
    {"softmax", "vkmill softmax --mask keep.txt logits.npy"},
    {"copy", "vkmill copy --out-dtype f32 prices.npy -o prices.csv"},
    {"sort", "vkmill sort --descending --column price sales.csv"},
    {"sort", "vkmill sort --indices --axis 0 prices.npy -o order.npy"},
    {"sort", "vkmill sort keys.npy -o sorted.npy --values ids.npy --values-out moved.npy"},
    {"histogram", "seq 0 9 | vkmill histogram --bins 10"},
    {"histogram", "vkmill histogram --bits 0:8 --tile 1024 --dtype u32 sizes.bin"},
    {"topk", "vkmill topk -k 2 --indices logits.npy"},
    {"gather", "vkmill gather --axis 0 prices.npy order.npy"},
    {"map", "vkmill map --op gt --scalar 0.5 prices.npy -o dear.npy"},
    {"map", "vkmill map --op mul --column price --b-column count sales.csv"},
    {"compact", "vkmill compact prices.npy dear.npy"},
    {"compact", "vkmill compact --column price --mask-column paid sales.csv"},
    {"runs", "echo 7 7 2 7 | vkmill runs"},
    {"searchsorted", "echo 1 4 | vkmill searchsorted --right offsets.txt -"},
    {"put", "vkmill put prices prices.npy && vkmill reduce @prices"},
    {"put", "vkmill put counts --column count --dtype u32 sales.csv"},
    {"get", "vkmill get prices -o prices.csv"},
    {"ls", "vkmill ls | cut -f 1,3"},
    {"rm", "vkmill rm prices counts"},
};

static void print_entry(const char *name, const char *help) {
    printf("  %-*s  %s\n", NAME_COLUMNS, name, help);
}

static void print_flag(const struct flag *flag) {
    char name[2 * sizeof flag->name];
    char letter[sizeof "-o, "] = "";
    if (flag->letter)
        snprintf(letter, sizeof letter, "-%c, ", flag->letter);
    snprintf(name, sizeof name, "%s--%s %s", letter, flag->name.text,
             flag->value ? flag->value : "");
    print_entry(name, flag->help);
    if (flag->choices)
        print_entry("", choices_text(flag->choices).text);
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

static void print_examples(const char *name) {
    const char *title = "\nExamples:\n";
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        const char *command = examples[i].command;
        if (name ? strcmp(command, name) == 0
                 : i == 0 || strcmp(command, examples[i - 1].command) != 0) {
            printf("%s  %s\n", title, examples[i].line);
            title = "";
        }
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
        if (input_is_positional(&inputs[i]))
            print_entry(input_label(operation, i).text, inputs[i].help);
    }
    print_sources();
}

static void print_other_inputs(const struct operation *operation) {
    for (size_t i = 1; operation->inputs[i].name; i++) {
        struct spelling prefix = input_prefix(operation, i);
        printf("  For %s, the same start with --%s, as in --%sdtype.\n",
               input_label(operation, i).text, prefix.text, prefix.text);
        if (role_of(operation, i) == ROLE_PEER)
            puts("  Without that, its text or raw data follows --dtype.");
    }
    if (operation->inputs[1].name)
        printf("  An input that is given a column and no file is read from the file of %s.\n",
               input_label(operation, 0).text);
}

static void print_operation(const struct operation *operation, const struct flags *flags) {
    const struct tensor_spec *inputs = operation->inputs;
    struct choices_text needed = needed_text(flags, " | ");
    bool has_second = inputs[1].name && input_is_positional(&inputs[1]);
    printf("Usage: vkmill %s %s%s[OPTIONS]", spell(operation->name).text, needed.text,
           *needed.text ? " " : "");
    for (size_t i = 0; inputs[i].name; i++) {
        if (input_is_positional(&inputs[i]))
            printf(has_second && !inputs[i].optional ? " %s" : " [%s]",
                   input_label(operation, i).text);
    }
    puts(" [-o OUTPUT]");
    print_summary(operation->help);
    print_positionals(operation);
    print_flags(flags, "Options", FLAG_OPTION, FLAG_OUTPUT_PATH);
    print_flags(flags, "Reading the first input", FLAG_FORMAT, FLAG_PACK_LANES);
    print_other_inputs(operation);
    print_flags(flags, "Output", FLAG_OUTPUT, FLAG_OUT_PACK_LANES);
    print_flags(flags, "On a busy daemon", FLAG_PRIORITY, FLAG_REQUIRE_GPU);
    print_flags(flags, "General", FLAG_CONNECT, FLAG_VERSION);
    print_examples(operation->name);
}

static void print_admin(const struct admin_command *admin, const struct flags *flags) {
    printf("Usage: vkmill %s [OPTIONS]%s%s%s%s\n", admin->name, admin->most_names ? " NAME" : "",
           admin->most_names > 1 ? "..." : "", admin->has_input ? " [INPUT]" : "",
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
    print_examples(admin->name);
}

static void print_program(const struct flags *flags) {
    puts("Usage: vkmill [--connect ADDRESS] COMMAND [OPTIONS] [INPUT...] [-o OUTPUT]\n\n"
         "Runs array operations on the GPU that a vkmill daemon holds. With no address given\n"
         "and no daemon running, an operation starts one, which leaves when it is idle\n"
         "and holds no named array.\n\n"
         "Commands ('vkmill COMMAND --help' has the options of each):");
    for (size_t i = 0; i < OPERATION_COUNT; i++)
        printf("  %-12s  %s\n", spell(operations[i].name).text, operations[i].help);
    for (const struct admin_command *admin = admin_commands; admin->name; admin++)
        printf("  %-12s  %s\n", admin->name, admin->help);
    print_flags(flags, "Options", FLAG_CONNECT, FLAG_VERSION);
    printf(
        "\nFiles are .npy, raw (with --dtype and --shape) or text: a number a line, or rows\n"
        "with commas, semicolons, tabs or spaces. - or no name is standard input or output.\n"
        "An input written as @NAME is an array that 'vkmill put' has left on the device.\n"
        "Types: %s.\nText is i64 if all of it is integers, else f64; an empty cell or NA is NaN.\n"
        "Sums and products of integers are 64-bit, unless --out-dtype picks a type to wrap in.\n",
        choices_text(dtype_names).text);
    print_examples(NULL);
    puts("\nExit status: 0 done, 1 bad input or failed job, 2 usage, 3 no daemon.");
}

void help_print(const struct arguments *arguments) {
    struct flags flags;
    flags_list(arguments->operation, arguments->admin, &flags);
    if (arguments->operation)
        print_operation(arguments->operation, &flags);
    else if (arguments->admin)
        print_admin(arguments->admin, &flags);
    else
        print_program(&flags);
}

#include "client/cli/help.h"

#include <ctype.h>
#include <string.h>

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
    {"softmax", "vkmill softmax --temperature 0.7 logits.npy -o probabilities.npy"},
    {"softmax", "vkmill softmax --mask keep.txt --mask-dtype u8 logits.npy"},
    {"copy", "vkmill copy --out-dtype f32 prices.npy -o prices.csv"},
    {"sort", "vkmill sort --descending --column price sales.csv"},
    {"sort", "vkmill sort --indices --axis 0 prices.npy -o order.npy"},
    {"sort", "vkmill sort keys.npy -o sorted.npy --values ids.npy --values-out moved.npy"},
    {"histogram", "seq 0 9 | vkmill histogram --bins 10"},
    {"histogram", "vkmill histogram --bits 0:8 --tile 1024 --dtype u32 sizes.bin"},
    {"topk", "vkmill topk -k 2 --indices logits.npy"},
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

static void print_examples(const struct operation *operation) {
    const char *title = "\nExamples:\n";
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        const char *command = examples[i].command;
        if (operation ? strcmp(command, operation->name) == 0
                      : i == 0 || strcmp(command, examples[i - 1].command) != 0) {
            printf("%s  %s\n", title, examples[i].line);
            title = "";
        }
    }
}

static void print_summary(const char *help) {
    printf("\n%c%s.\n", toupper((unsigned char)help[0]), help + 1);
}

static void print_operation(const struct operation *operation, const struct flags *flags) {
    const struct tensor_spec *inputs = operation->inputs;
    struct choices_text needed = needed_text(flags, " | ");
    printf("Usage: vkmill %s %s%s[OPTIONS]", spell(operation->name).text, needed.text,
           *needed.text ? " " : "");
    for (size_t i = 0; inputs[i].name; i++)
        fputs(inputs[i].optional ? "" : " [INPUT]", stdout);
    puts(" [-o OUTPUT]");
    print_summary(operation->help);
    for (size_t i = 0; inputs[i].name; i++) {
        if (!inputs[i].optional)
            printf("INPUT holds %s. With - or no name it is standard input.\n", inputs[i].help);
    }
    print_flags(flags, "Options", FLAG_OPTION, FLAG_OUTPUT_PATH);
    print_flags(flags, "Input", FLAG_FORMAT, FLAG_PACK_LANES);
    for (size_t i = 1; inputs[i].name; i++) {
        struct spelling name = spell(inputs[i].name);
        printf("  For the %s, the same start with its name: --%s-dtype and so on.\n", name.text,
               name.text);
    }
    print_flags(flags, "Output", FLAG_OUTPUT, FLAG_OUT_PACK_LANES);
    print_flags(flags, "On a busy daemon", FLAG_PRIORITY, FLAG_DEADLINE);
    print_flags(flags, "General", FLAG_CONNECT, FLAG_VERSION);
    print_examples(operation);
}

static void print_program(const struct flags *flags) {
    puts("Usage: vkmill [--connect ADDRESS] COMMAND [OPTIONS] [INPUT...] [-o OUTPUT]\n\n"
         "Runs array operations on the GPU that a vkmill daemon holds. With no address given\n"
         "and no daemon running, an operation starts one, which leaves when it is idle.\n\n"
         "Commands ('vkmill COMMAND --help' has the options of each):");
    for (size_t i = 0; i < OPERATION_COUNT; i++)
        printf("  %-12s %s\n", spell(operations[i].name).text, operations[i].help);
    for (const struct admin_command *admin = admin_commands; admin->name; admin++)
        printf("  %-12s %s\n", admin->name, admin->help);
    print_flags(flags, "Options", FLAG_CONNECT, FLAG_VERSION);
    printf("\nFiles are .npy, raw (with --dtype and --shape) or text: a number a line, or rows\n"
           "with commas, semicolons, tabs or spaces. - or no name is standard input or output.\n"
           "Types: %s.\nText is i64 if all of it is integers, else f64.\n",
           choices_text(dtype_names).text);
    print_examples(NULL);
    puts("\nExit status: 0 done, 1 bad input or failed job, 2 usage, 3 no daemon.");
}

void help_print(const struct arguments *arguments) {
    struct flags flags;
    flags_list(arguments->operation, &flags);
    if (arguments->operation) {
        print_operation(arguments->operation, &flags);
    } else if (arguments->admin) {
        printf("Usage: vkmill %s [OPTIONS]\n", arguments->admin->name);
        print_summary(arguments->admin->help);
        print_flags(&flags, "Options", FLAG_CONNECT, FLAG_VERSION);
    } else {
        print_program(&flags);
    }
}

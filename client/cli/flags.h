/* The flags that each command takes, and how the command line spells names. The parser, the help
 * and the shells' completion all read the same list. */
#pragma once

#include "client/cli/report.h"
#include "proto/error.h"
#include "proto/operations.h"

struct arguments;
struct job;

/* A command that runs several operations. It has its flags, help and inputs from its description,
 * as an operation's command does. chains/chains.c has the table of them. */
struct chain_command {
    struct operation description;
    /* check() is NULL, or refuses mistakes of usage before the inputs are checked. */
    bool (*check)(struct arguments *arguments, struct error *error);
    /* plan() runs any earlier requests, and leaves the last one's steps and results in the job. It
     * is part of a session_work function. */
    enum exit_status (*plan)(struct job *job);
    /* advise() is NULL, or returns a hint for when the daemon refuses the data, or NULL. */
    const char *(*advise)(const struct job *job);
};

/* The options that only chain commands have. */
#define OPTION_COUNTS ((enum option_id)(OPTION_COUNT + 0))
#define OPTION_DDOF ((enum option_id)(OPTION_COUNT + 1))
#define OPTION_EDGES ((enum option_id)(OPTION_COUNT + 2))
#define OPTION_Q ((enum option_id)(OPTION_COUNT + 3))
#define OPTION_RANGE ((enum option_id)(OPTION_COUNT + 4))

/* A command that computes no array. admin/commands.c has the table of them. */
struct admin_command {
    const char *name;
    const char *help;
    enum exit_status (*run)(const struct arguments *arguments);
    size_t max_names; /* of named arrays; a command that takes any needs at least one */
    bool has_input;   /* True if an input follows the name. */
    bool has_output;
    bool has_json;
    const char *const *examples; /* NULL, or command lines for the help, ending with NULL */
};

/* The flags are in the order of the help's sections, and code selects them by ranges. */
enum flag_id {
    FLAG_OPTION,      /* an option of the operation */
    FLAG_INDICES,     /* writes the output "indices" instead of the first output */
    FLAG_BY,          /* the column of an input of keys */
    FLAG_INPUT_PATH,  /* a named input of the operation */
    FLAG_OUTPUT_PATH, /* an output other than the first */

    FLAG_FORMAT,
    FLAG_DTYPE,
    FLAG_SHAPE,
    FLAG_COLUMN,
    FLAG_SEPARATOR,
    FLAG_SKIP_LINES,
    FLAG_HEADER,
    FLAG_NO_HEADER,
    FLAG_DECIMAL,
    FLAG_COMMENT,
    FLAG_ENCODING,
    FLAG_SKIP_MISSING,
    FLAG_STRIDES,
    FLAG_PACK_AXIS,
    FLAG_PACK_LANES,

    FLAG_OUTPUT,
    FLAG_OUT_FORMAT,
    FLAG_OUT_STRIDES,
    FLAG_OUT_PACK_AXIS,
    FLAG_OUT_PACK_LANES,

    FLAG_PRIORITY,
    FLAG_DEADLINE,
    FLAG_REQUIRE_GPU,

    FLAG_JSON,
    FLAG_CONNECT,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_COUNT
};

/* A string that is returned by value. short_text() formats one, and cuts it if it is too long. */
struct short_text {
    char text[256];
};
struct short_text short_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* dashed() returns a name as the command line spells it, with '-' for '_'. */
struct short_text dashed(const char *name);
/* choices_text() joins a list that ends with NULL, as "a|b|c". */
struct short_text choices_text(const char *const *choices);

/* In these three, `operation` may be NULL if `input` is 0. input_label() returns what the help and
 * messages call an input, such as "VALUES" or "--mask". input_prefix() returns what the names of
 * its flags start with, such as "mask-", or "" for the first input. input_prefix_flags() inserts
 * that prefix into each flag for reading a file that the error's message mentions. */
struct short_text input_label(const struct operation *operation, size_t input);
struct short_text input_prefix(const struct operation *operation, size_t input);
void input_prefix_flags(const struct operation *operation, size_t input, struct error *error);

/* One flag of one command. */
struct flag {
    struct short_text name;
    enum flag_id id;
    struct short_text value; /* what the help calls the flag's value; empty if it takes none */
    const char *help;
    const char *const *choices;       /* NULL, or the allowed values, ending with NULL */
    char letter;                      /* of the flag's short form, or 0 */
    const struct option_spec *option; /* NULL unless `id` is FLAG_OPTION */
    size_t input;                     /* the position of the input that the flag describes */
    size_t output;                    /* likewise, of the output */
};

#define MAX_FLAGS (OPERATION_MAX_OPTIONS + OPERATION_MAX_INPUTS * FLAG_COUNT)

/* A command's flags. An operation's options come first, in the order of its description. The struct
 * is large and the command must run on a stack of 64 KiB, so give it static storage. */
struct flags {
    struct flag list[MAX_FLAGS];
    size_t count;
};

/* flags_list() lists a command's flags. With two NULLs it lists those that every command takes. */
void flags_list(const struct operation *operation, const struct admin_command *admin,
                struct flags *flags);

/* flag_usage() returns an option's flag with its value, such as "-k K". If the next option in the
 * list may be given instead, `between` and that option follow. */
struct short_text flag_usage(const struct flag *flag, const char *between);

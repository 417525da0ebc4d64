/* The commands, and the options that each takes: one list for the parser and the help. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "client/cli/report.h"
#include "proto/error.h"
#include "proto/operations.h"

struct arguments;

/* A command that is not an operation. The list ends with an entry whose name is NULL. */
struct admin_command {
    const char *name;
    const char *help;
    enum exit_status (*run)(const struct arguments *arguments);
    size_t most_names; /* of arrays; if it takes any, it needs one */
    bool has_input;    /* after the name */
    bool has_output;
    bool has_json;
};
extern const struct admin_command admin_commands[];

/* Sets one of the two, or returns false. */
bool command_find(const char *word, const struct operation **operation,
                  const struct admin_command **admin);

/* In the order of the help's sections. */
enum flag_id {
    FLAG_OPTION,      /* one of the operation's */
    FLAG_INDICES,     /* its output of that name, in place of its first */
    FLAG_INPUT_PATH,  /* an optional input of the operation */
    FLAG_OUTPUT_PATH, /* the output that has such an input's name */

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

/* A name as the command line spells it, with '-' for '_'. */
struct spelling {
    char text[48];
};
struct spelling spell(const char *name);

/* Whether an input is given by its place among the words, and not by an option. */
bool input_is_positional(const struct tensor_spec *spec);
/* For these two, `operation` may be NULL with input 0. */
/* How the help and messages call an input: "VALUES", or "--mask" for one that an option gives. */
struct spelling input_label(const struct operation *operation, size_t input);
/* What the names of an input's flags start with: nothing for the first, or else as in "mask-". */
struct spelling input_prefix(const struct operation *operation, size_t input);

/* Puts the input's prefix into each option for reading a file that the message names. */
void input_prefix_options(const struct operation *operation, size_t input, struct error *error);

struct flag {
    struct spelling name;
    char letter; /* of its short form, or 0 */
    enum flag_id id;
    const char *value;          /* what the help calls it; NULL if the flag takes none */
    const char *const *choices; /* NULL, or the values, ending with NULL */
    const char *help;
    const struct option_spec *option; /* for FLAG_OPTION */
    size_t input;                     /* which input it describes */
    bool needed;                      /* a command takes exactly one of the flags that are */
};

struct flags {
    struct flag list[OPERATION_MAX_OPTIONS + OPERATION_MAX_INPUTS * FLAG_COUNT];
    size_t count;
};

/* The flags of a command; with two NULLs, those that every command takes. */
void flags_list(const struct operation *operation, const struct admin_command *admin,
                struct flags *flags);

/* A flag's choices as "a|b|c". */
struct choices_text {
    char text[256];
};
struct choices_text choices_text(const char *const *choices);
/* The needed flags with their values, such as "--bins N" and "--bits LO:HI", and `between` them. */
struct choices_text needed_text(const struct flags *flags, const char *between);

#endif

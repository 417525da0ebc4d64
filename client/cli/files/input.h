/* Reads an array from a file of any of the formats. */
#ifndef CLI_FILES_INPUT_H
#define CLI_FILES_INPUT_H

#include <sys/stat.h>

#include "client/cli/files/text/text.h"

/* What the command line says of a file's layout. */
struct layout_options {
    struct layout layout; /* not resolved; what was left out is zeroes */
    uint32_t stride_count;
    bool has_shape;
    bool has_pack_axis;
    bool has_pack_lanes;
};

/* Resolves a layout whose dtype and shape are set, with the options' strides and packing. */
bool layout_options_apply(const struct layout_options *options, struct layout *layout,
                          struct error *error);

struct input {
    const char *path; /* NULL or "-" for standard input; "@NAME" for an array of the daemon's */
    enum format format;
    vkm_dtype implied_dtype; /* for text and raw data, where none is given */
    struct layout_options given;
    const char *encoding;     /* of text, by iconv's name; NULL for UTF-8 */
    struct text_options text; /* its dtype and is_csv are not used */
};

/* The path, or "standard input". */
const char *input_name(const struct input *input);

/* The name after the @, or NULL for a file. */
const char *input_array_name(const struct input *input);
/* The type that is given or implied, if any. */
vkm_dtype input_dtype(const struct input *input);
/* Describes the input's file, or standard input. False for a named array, and on failure. */
bool input_stat(const struct input *input, struct stat *status);
/* Whether the two are read from one file, under any names. */
bool inputs_share_file(const struct input *a, const struct input *b);
/* Whether reading one would leave nothing for the other, as with a pipe. */
bool inputs_share_stream(const struct input *a, const struct input *b);

/* The format by the options and the name. Unless `format` is set, .npy's magic overrules it. */
enum format input_format(const struct input *input);

/* Holds an array that brings its own type and shape to the options: checks the one, and changes the
 * other. */
bool input_apply_options(const struct input *input, struct layout *layout, struct error *error);

/* Messages leave the file's name to the caller. */
bool input_read(const struct input *input, struct array *array, struct error *error);

#endif

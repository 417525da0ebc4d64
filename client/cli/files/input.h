/* Reads an array from a file of any of the formats. */
#ifndef CLI_FILES_INPUT_H
#define CLI_FILES_INPUT_H

#include "client/cli/files/text.h"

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
    const char *path; /* NULL or "-" for standard input */
    enum format format;
    struct layout_options given;
    struct text_options text; /* its dtype is not used */
};

/* The path, or "standard input". */
const char *input_name(const struct input *input);

/* The format by the options and the name. Unless `format` is set, .npy's magic overrules it. */
enum format input_format(const struct input *input);

/* Messages leave the file's name to the caller. */
bool input_read(const struct input *input, struct array *array, struct notes *notes,
                struct error *error);

#endif

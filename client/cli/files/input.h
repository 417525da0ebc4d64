/* Reads an array from a .npy, raw or text file. */
#pragma once

#include <sys/stat.h>

#include "client/cli/files/text/text.h"

/* The layout that the command line gives for a file. */
struct layout_options {
    struct layout layout; /* not resolved; what was left out is zeroes */
    uint32_t stride_count;
    bool has_shape;
    bool has_pack_axis;
    bool has_pack_lanes;
};

/* layout_options_apply() gives the options' strides and packing to a layout whose dtype and shape
 * are set, and resolves it. */
bool layout_options_apply(const struct layout_options *options, struct layout *layout,
                          struct error *error);

/* Where one input comes from, and how to read it. */
struct input {
    const char *path; /* NULL or "-" for standard input; "@NAME" for a named array */
    enum format format;
    vkm_dtype implied_dtype; /* for text and raw data, where none is given */
    struct layout_options given;
    const char *encoding;     /* of text, by iconv's name; NULL for UTF-8 */
    struct text_options text; /* input_read() ignores its dtype and is_csv. */
    /* Inputs that read columns of one stream, such as a pipe, point this at one block. It starts
     * empty, and input_read() keeps the stream's bytes there. It is NULL for any other input. */
    struct block *shared_stream;
};

/* input_name() returns the path, or "standard input". */
const char *input_name(const struct input *input);

/* input_array_name() returns the name after the @, or NULL if the input is a file. */
const char *input_array_name(const struct input *input);
/* input_dtype() returns the type that is given or implied, or VKM_NO_DTYPE. */
vkm_dtype input_dtype(const struct input *input);
/* input_stat() calls stat() on the file or standard input. It returns false for a named array. */
bool input_stat(const struct input *input, struct stat *status);
/* True if the two inputs are read from one file, under any names. */
bool inputs_share_file(const struct input *a, const struct input *b);
/* True if reading one input would leave nothing for the other, as with a pipe. */
bool inputs_share_stream(const struct input *a, const struct input *b);

/* input_format() returns the format that the flags and the file's name imply. Unless `format` is
 * set, a file that starts with .npy's magic bytes is read as .npy all the same. */
enum format input_format(const struct input *input);

/* input_apply_options() applies the flags to an array that has its own type and shape: --dtype must
 * agree with it, and --shape reshapes it. */
bool input_apply_options(const struct input *input, struct layout *layout, struct error *error);

/* input_read() reads the file into a new array. The caller adds the file's name to an error. */
bool input_read(const struct input *input, struct array *array, struct error *error);

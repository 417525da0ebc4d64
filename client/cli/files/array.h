/* An array in memory, and the forms that its file can take. */
#ifndef CLI_FILES_ARRAY_H
#define CLI_FILES_ARRAY_H

#include "proto/layout.h"

/* BAD() is the command's usual failure: something is wrong with what the user gave it. */
#define BAD(error, ...) FAIL(error, VKM_BAD_ARGUMENT, __VA_ARGS__)

/* An array, with what is known of the file that it came from. array_free() frees its memory. */
struct array {
    struct layout layout; /* resolved */
    void *data;           /* little-endian; somewhere in `block` */
    void *block;          /* what array_free() frees */
    bool from_text;
    bool is_boolean;     /* the file had true and false */
    bool dtype_inferred; /* from the look of the numbers in a text */
    bool is_one_column;  /* of a table that has others */
    char first_line[64]; /* a text's first line that is not empty, or as much as fits */
    /* If missing values are to be skipped, a byte for each element: 1 where the text had none. The
     * array owns it. */
    char *missing;
};

/* Zeroed memory for an array whose layout is set. */
bool array_allocate(struct array *array, struct error *error);
void array_free(struct array *array);

/* Entry i of format_names, which ends with NULL, names the format i + 1. */
enum format { FORMAT_UNKNOWN, FORMAT_NPY, FORMAT_RAW, FORMAT_TEXT, FORMAT_CSV, FORMAT_TSV };
extern const char *const format_names[];

/* The extension with its dot, or NULL. */
const char *path_extension(const char *path);
/* The format that the extension stands for, in either letter case. */
enum format format_of_path(const char *path);
/* Whether the path stands for standard input or output: NULL or "-". */
bool path_is_standard(const char *path);

#endif

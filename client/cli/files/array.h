/* An array in memory, and the formats that its file can have. */
#pragma once

#include "proto/layout.h"

/* An array, with what is known of the file that it came from. array_free() frees its memory. */
struct array {
    struct layout layout; /* resolved */
    void *data;           /* little-endian; somewhere in `block` */
    void *block;          /* the allocation that the array owns */
    bool from_text;
    bool is_boolean;     /* True if the file held true and false. */
    bool dtype_inferred; /* True if the type was inferred from the numbers in a text. */
    bool is_one_column;  /* True if the array is one column of a wider table. */
    char first_line[64]; /* a text's first line that is not empty, or as much as fits */
    /* With --skip-missing, this has a byte for each element, which is 1 where the text had no
     * value. */
    char *missing;
    /* If this is not NULL, the elements are u32 codes, each of which stands for words[code]. The
     * words lie in the `block` of the array that was read. */
    const char *const *words;
    /* Text that is written has this vector of the same length to the right, unless it is NULL. */
    const struct array *next_column;
};

/* array_allocate() allocates zeroed data for an array whose layout is set. */
bool array_allocate(struct array *array, struct error *error);
void array_free(struct array *array);

/* Entry i of format_names, which ends with NULL, names the format i + 1. */
enum format { FORMAT_UNKNOWN, FORMAT_NPY, FORMAT_RAW, FORMAT_TEXT, FORMAT_CSV, FORMAT_TSV };
extern const char *const format_names[];

static inline bool format_is_text(enum format format) {
    return format >= FORMAT_TEXT;
}

/* path_array_name() returns the name after an @, or NULL if the path is NULL or a file's. */
const char *path_array_name(const char *path);
/* path_extension() returns the extension with its dot, or NULL. */
const char *path_extension(const char *path);
/* format_of_path() returns the format that the extension stands for, in either letter case. */
enum format format_of_path(const char *path);
/* True if the path stands for standard input or output: it is NULL or "-". */
bool path_is_standard(const char *path);

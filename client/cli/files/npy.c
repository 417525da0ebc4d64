#include "client/cli/files/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "proto/dtype.h"
#include "proto/text.h"

#define MAGIC "\x93NUMPY"
#define MAGIC_BYTES (sizeof MAGIC - 1)
/* NumPy's own reader refuses a longer header; that of a plain array is under 300 bytes. */
#define MAX_HEADER_BYTES 10000
/* The format pads the header so that the data starts at a multiple of this. */
#define DATA_ALIGNMENT 64

struct header {
    char descr[32];
    bool fortran_order;
    struct layout layout;
};

bool npy_has_magic(const char *bytes, size_t size) {
    return size >= MAGIC_BYTES && memcmp(bytes, MAGIC, MAGIC_BYTES) == 0;
}

bool npy_holds(vkm_dtype dtype) {
    return dtype != VKM_BF16;
}

static char kind_of(vkm_dtype dtype) {
    return (char)(dtype_is_float(dtype) ? 'f' : dtype_is_signed_integer(dtype) ? 'i' : 'u');
}

/* take() skips white space and then the token, and returns false if the token is not next. */
static bool take(const char **at, const char *token) {
    while (isspace((unsigned char)**at))
        ++*at;
    if (strncmp(*at, token, strlen(token)) != 0)
        return false;
    *at += strlen(token);
    return true;
}

static bool take_string(const char **at, char *text, size_t size) {
    if (!take(at, "'") && !take(at, "\""))
        return false;
    const char *end = strchr(*at, (*at)[-1]);
    if (!end || (size_t)(end - *at) >= size)
        return false;
    snprintf(text, size, "%.*s", (int)(end - *at), *at);
    *at = end + 1;
    return true;
}

/* take_shape() counts axes beyond the limit without storing them, so that layout_resolve()
 * refuses. */
static bool take_shape(const char **at, struct layout *layout) {
    if (!take(at, "("))
        return false;
    for (layout->ndim = 0; !take(at, ")"); layout->ndim++) {
        uint64_t length;
        const char *end = text_read_digits(*at, &length);
        if (!end)
            return false;
        if (layout->ndim < VKM_MAX_DIMS)
            layout->shape[layout->ndim] = length;
        *at = end + (*end == 'L'); /* Python 2's long integers */
        if (!take(at, ",") && **at != ')')
            return false;
    }
    return true;
}

static bool parse_header(const char *text, struct header *header, struct error *error) {
    const char *at = text;
    bool has_order = false;
    bool has_shape = false;
    bool good = take(&at, "{");
    while (good && !take(&at, "}")) {
        char key[16] = "";
        good = take_string(&at, key, sizeof key) && take(&at, ":");
        if (good && strcmp(key, "descr") == 0) {
            if (take(&at, "["))
                return FAIL(error, VKM_UNSUPPORTED,
                            "the .npy dtype is structured; save one field as a plain array");
            good = take_string(&at, header->descr, sizeof header->descr);
        } else if (good && strcmp(key, "fortran_order") == 0) {
            header->fortran_order = take(&at, "True");
            good = has_order = header->fortran_order || take(&at, "False");
        } else {
            good = has_shape =
                good && strcmp(key, "shape") == 0 && take_shape(&at, &header->layout);
        }
        good = good && (take(&at, ",") || *at == '}');
    }
    if (!good)
        return BAD(error, "the .npy header is damaged at its byte %td", at - text);
    if (!header->descr[0] || !has_order || !has_shape)
        return BAD(error, "the .npy header lacks descr, fortran_order or shape");
    return true;
}

static bool resolve_dtype(struct header *header, struct error *error) {
    const char *code = header->descr + (strchr("<>|=", header->descr[0]) != NULL);
    if (strcmp(code, "b1") == 0)
        code = "u1";
    for (vkm_dtype dtype = 1; dtype_name(dtype); dtype++) {
        if (npy_holds(dtype) && code[0] == kind_of(dtype) &&
            code[1] == (char)('0' + dtype_size(dtype)) && !code[2]) {
            header->layout.dtype = dtype;
            return true;
        }
    }
    return FAIL(error, VKM_UNSUPPORTED,
                "the .npy dtype '%s' is not supported; convert the array with astype() to a type "
                "that 'vkmill --help' lists",
                header->descr);
}

static bool resolve_order(struct header *header, struct error *error) {
    struct layout *layout = &header->layout;
    if (!layout_resolve(layout, error))
        return false;
    if (!header->fortran_order || layout->elements == 0)
        return true;
    uint64_t stride = 1;
    for (uint32_t axis = 0; axis < layout->ndim; axis++) {
        layout->strides[axis] = stride;
        stride *= layout->shape[axis];
    }
    layout->has_strides = true;
    return layout_resolve(layout, error);
}

static void swap_bytes(char *data, const struct layout *layout) {
    unsigned size = dtype_size(layout->dtype);
    for (char *element = data; element < data + layout->span; element += size) {
        for (unsigned i = 0; i < size / 2; i++) {
            char byte = element[i];
            element[i] = element[size - 1 - i];
            element[size - 1 - i] = byte;
        }
    }
}

/* extract_header() copies the header's text, and finds where the data starts. */
static bool extract_header(const char *bytes, size_t size, char *text, size_t *data_start,
                           struct error *error) {
    if (!npy_has_magic(bytes, size))
        return BAD(error, "not a .npy file: it does not start with \\x93NUMPY");
    const unsigned char *version = (const unsigned char *)bytes + MAGIC_BYTES;
    size_t length_bytes = size > MAGIC_BYTES && version[0] == 1 ? 2 : 4;
    size_t start = MAGIC_BYTES + 2 + length_bytes;
    if (size < start)
        return BAD(error, "the .npy file is truncated before its header");
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return FAIL(error, VKM_UNSUPPORTED, ".npy version %d.%d is not one of 1.0, 2.0 and 3.0",
                    version[0], version[1]);
    uint32_t length = 0;
    memcpy(&length, version + 2, length_bytes);
    if (length > MAX_HEADER_BYTES)
        return FAIL(error, VKM_TOO_LARGE, "the .npy header has %" PRIu32 " bytes; the limit is %d",
                    length, MAX_HEADER_BYTES);
    if (length > size - start)
        return BAD(error, "the .npy file is truncated within its header");
    memcpy(text, bytes + start, length);
    text[length] = '\0';
    *data_start = start + length;
    return true;
}

bool npy_parse(char *bytes, size_t size, struct array *array, struct error *error) {
    char text[MAX_HEADER_BYTES + 1];
    size_t start = 0;
    struct header header = {0};
    if (!extract_header(bytes, size, text, &start, error) || !parse_header(text, &header, error) ||
        !resolve_dtype(&header, error) || !resolve_order(&header, error))
        return false;
    const struct layout *layout = &header.layout;
    if (size - start != layout->span)
        return BAD(error, "the .npy file %s: %s %s needs %" PRIu64 " bytes of data, and it has %zu",
                   size - start < layout->span ? "is truncated" : "goes on after its array",
                   dtype_name(layout->dtype), layout_shape_text(layout).text, layout->span,
                   size - start);
    if (header.descr[0] == '>')
        swap_bytes(bytes + start, layout);
    array->layout = *layout;
    array->data = bytes + start;
    array->is_boolean = strstr(header.descr, "b1") != NULL;
    return true;
}

void npy_write_header(FILE *stream, const struct layout *layout) {
    struct shape_text shape = layout_shape_text(layout);
    unsigned size = dtype_size(layout->dtype);
    char text[sizeof shape + 80];
    int length = snprintf(
        text, sizeof text, "{'descr': '%c%c%u', 'fortran_order': False, 'shape': (%.*s%s)}",
        size == 1 ? '|' : '<', kind_of(layout->dtype), size, (int)strlen(shape.text) - 2,
        shape.text + 1, layout->ndim == 1 ? "," : "");
    int before = (int)MAGIC_BYTES + 4;
    int padded = (before + length + DATA_ALIGNMENT) / DATA_ALIGNMENT * DATA_ALIGNMENT - before;
    fprintf(stream, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, padded & 255, padded >> 8, padded - 1, text);
}

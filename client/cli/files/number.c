#include "client/cli/files/number.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/dtype.h"
#include "proto/names.h"

/* Below this, f64 holds every integer. */
#define EXACT_INTEGERS 0x1p53
/* From this value up, most digits of a whole bf16 are meaningless, so it is printed with an
 * exponent. */
#define WHOLE_BFLOATS 0x1p16

/* unsigned_part() skips the sign, which may be the typographic minus, U+2212. */
static const char *unsigned_part(const char *text, bool *negative) {
    static const char minus[] = "\xe2\x88\x92";
    if (strncmp(text, minus, sizeof minus - 1) == 0) {
        *negative = true;
        return text + sizeof minus - 1;
    }
    *negative = *text == '-';
    return text + (*text == '-' || *text == '+');
}

/* special_value() returns infinity or NaN for their spellings in C, Python, JSON, YAML, Windows' C
 * library and spreadsheets, and 0 for any other text. */
static double special_value(const char *text) {
    static const char *const infinities[] = {"inf",    "infinity",     ".inf",
                                             "1.#inf", "\xe2\x88\x9e", NULL};
    static const char *const nans[] = {"nan", "nan(ind)", ".nan", "1.#ind", "1.#qnan", NULL};
    if (names_find_any_case(infinities, text) >= 0)
        return INFINITY;
    return names_find_any_case(nans, text) >= 0 ? NAN : 0;
}

/* count_digits() is several times faster than strspn() on a few characters. */
static size_t count_digits(const char *text) {
    size_t count = 0;
    while (text[count] >= '0' && text[count] <= '9')
        count++;
    return count;
}

/* strtod() alone would also take hexadecimal, leading space and a second sign. */
static enum number_form decimal_form(const char *text) {
    size_t digits = count_digits(text);
    const char *at = text + digits;
    if (digits && !*at)
        return FORM_INTEGER;
    if (*at == '.') {
        size_t fraction = count_digits(at + 1);
        digits += fraction;
        at += fraction + 1;
    }
    if (*at == 'e' || *at == 'E') {
        at += 1 + (at[1] == '-' || at[1] == '+');
        size_t exponent = count_digits(at);
        if (!exponent)
            return FORM_NONE;
        at += exponent;
    }
    return digits && !*at ? FORM_FLOAT : FORM_NONE;
}

enum number_form number_form(const char *text) {
    bool negative = false;
    text = unsigned_part(text, &negative);
    enum number_form form = decimal_form(text);
    return form == FORM_NONE && special_value(text) != 0 ? FORM_FLOAT : form;
}

bool number_is_nan(const char *text) {
    bool negative = false;
    text = unsigned_part(text, &negative);
    /* Only Windows' spellings start with a digit. */
    bool is_decimal = *text >= '0' && *text <= '9' && (text[1] != '.' || text[2] != '#');
    return !is_decimal && isnan(special_value(text));
}

/* nearest() returns the float type's nearest value. f32 uses strtof(), so that it rounds only
 * once. */
static double nearest(const char *text, vkm_dtype dtype) {
    if (dtype == VKM_F32)
        return strtof(text, NULL);
    return float_value(float_bits(strtod(text, NULL), dtype), dtype);
}

static enum number_status parse_integer(const char *text, enum number_form form, bool negative,
                                        vkm_dtype dtype, void *element) {
    uint64_t magnitude = 0;
    if (form == FORM_INTEGER) {
        /* strtoull() would take a seventh of the time that a file of integers needs. */
        for (; *text; text++) {
            if (__builtin_mul_overflow(magnitude, 10, &magnitude) ||
                __builtin_add_overflow(magnitude, *text - '0', &magnitude))
                return NUMBER_OUT_OF_RANGE;
        }
    } else {
        errno = 0;
        double value = strtod(text, NULL);
        if (form == FORM_NONE || value != floor(value) || (errno && value == 0))
            return NUMBER_NOT_WHOLE;
        if (value >= EXACT_INTEGERS)
            return value >= 0x1p64 ? NUMBER_OUT_OF_RANGE : NUMBER_INEXACT;
        magnitude = (uint64_t)value;
    }
    uint64_t all_ones = UINT64_MAX >> (64 - 8 * dtype_size(dtype));
    uint64_t limit = dtype_is_signed_integer(dtype) ? all_ones / 2 + negative
                     : negative                     ? 0
                                                    : all_ones;
    if (magnitude > limit)
        return NUMBER_OUT_OF_RANGE;
    uint64_t bits = negative ? -magnitude : magnitude;
    memcpy(element, &bits, dtype_size(dtype));
    return NUMBER_FINE;
}

enum number_status number_parse(const char *text, vkm_dtype dtype, void *element) {
    bool negative = false;
    text = unsigned_part(text, &negative);
    enum number_form form = decimal_form(text);
    double value = form == FORM_NONE ? special_value(text) : 0;
    if (form == FORM_NONE && value == 0)
        return NUMBER_INVALID;
    if (!dtype_is_float(dtype))
        return parse_integer(text, form, negative, dtype, element);
    if (form != FORM_NONE) {
        value = nearest(text, dtype);
        if (isinf(value))
            return NUMBER_OUT_OF_RANGE;
    }
    uint64_t bits = float_bits(negative ? -value : value, dtype);
    memcpy(element, &bits, dtype_size(dtype));
    return NUMBER_FINE;
}

bool number_loses_digits(const char *text) {
    if (strlen(text) <= DBL_DIG || number_form(text) != FORM_INTEGER)
        return false;
    bool negative = false;
    text = unsigned_part(text, &negative);
    text += strspn(text, "0");
    char digits[DBL_MAX_10_EXP + 2];
    snprintf(digits, sizeof digits, "%.0f", strtod(text, NULL));
    return *text && strcmp(digits, text) != 0;
}

static int format_float(double value, vkm_dtype dtype, char *text) {
    if (isnan(value))
        return snprintf(text, NUMBER_TEXT_BYTES, "nan");
    if (value == floor(value) && fabs(value) < (dtype == VKM_BF16 ? WHOLE_BFLOATS : EXACT_INTEGERS))
        return snprintf(text, NUMBER_TEXT_BYTES, "%.1f", value);
    /* A normal number that needs fewer digits than its type always keeps loses the rest as
     * trailing zeros, so the search can start there. */
    int digits = dtype == VKM_F64 && fabs(value) >= DBL_MIN   ? DBL_DIG
                 : dtype == VKM_F32 && fabs(value) >= FLT_MIN ? FLT_DIG
                                                              : 1;
    int length = snprintf(text, NUMBER_TEXT_BYTES, "%.*g", digits, value);
    while (digits < DBL_DECIMAL_DIG && nearest(text, dtype) != value)
        length = snprintf(text, NUMBER_TEXT_BYTES, "%.*g", ++digits, value);
    if (number_form(text) == FORM_INTEGER)
        length += snprintf(text + length, NUMBER_TEXT_BYTES - (size_t)length, ".0");
    return length;
}

/* element_bits() returns an element's bits, with a signed integer's sign extended to 64 bits. */
static uint64_t element_bits(const void *element, vkm_dtype dtype) {
    uint64_t bits = 0;
    memcpy(&bits, element, dtype_size(dtype));
    uint64_t sign = dtype_is_signed_integer(dtype) ? UINT64_C(1) << (8 * dtype_size(dtype) - 1) : 0;
    return (bits ^ sign) - sign;
}

double number_value(const void *element, vkm_dtype dtype) {
    uint64_t bits = element_bits(element, dtype);
    if (dtype_is_float(dtype))
        return float_value(bits, dtype);
    return dtype_is_signed_integer(dtype) ? (double)(int64_t)bits : (double)bits;
}

bool number_fits(double value, vkm_dtype dtype) {
    return isnan(value) || float_value(float_bits(value, dtype), dtype) == value;
}

size_t number_format(const void *element, vkm_dtype dtype, char text[NUMBER_TEXT_BYTES]) {
    if (dtype_is_float(dtype))
        return (size_t)format_float(number_value(element, dtype), dtype, text);
    uint64_t bits = element_bits(element, dtype);
    return (size_t)(dtype_is_signed_integer(dtype)
                        ? snprintf(text, NUMBER_TEXT_BYTES, "%" PRId64, (int64_t)bits)
                        : snprintf(text, NUMBER_TEXT_BYTES, "%" PRIu64, bits));
}

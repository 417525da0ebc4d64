/* Converts one number to and from text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proto/vkmill_codes.h"

enum number_form {
    FORM_NONE,    /* not a number */
    FORM_INTEGER, /* digits, with or without a sign */
    FORM_FLOAT    /* with a point or an exponent, or a spelling of NaN or infinity */
};

enum number_form number_form(const char *text);
/* True if the text is one of the spellings of NaN. */
bool number_is_nan(const char *text);

enum number_status {
    NUMBER_FINE,
    NUMBER_INVALID,      /* not a number */
    NUMBER_OUT_OF_RANGE, /* beyond the type's limits */
    NUMBER_NOT_WHOLE,    /* for an integer type: a fraction, NaN or infinity */
    NUMBER_INEXACT       /* for an integer type: a float too large to name one integer */
};

/* number_parse() stores the text's value as one element of the type. It rounds floats to
 * nearest. */
enum number_status number_parse(const char *text, vkm_dtype dtype, void *element);

/* number_value() returns an element's value, rounded to f64 if need be. */
double number_value(const void *element, vkm_dtype dtype);
/* True if the float type holds the value without rounding it, as it does NaN. */
bool number_fits(double value, vkm_dtype dtype);

/* True if the text is an integer that f64 would round. */
bool number_loses_digits(const char *text);

/* number_format() writes the fewest digits that number_parse() reads back as the same element, and
 * returns the text's length. The text of a float always has FORM_FLOAT. */
#define NUMBER_TEXT_BYTES 32
size_t number_format(const void *element, vkm_dtype dtype, char text[NUMBER_TEXT_BYTES]);

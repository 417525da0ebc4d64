#include "daemon/option_values.h"

#include <ctype.h>
#include <errno.h>
#include <grp.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/options.h"
#include "proto/bounds.h"

/* This is about thirty years, which keeps the milliseconds well within 64 bits. */
#define MAX_SECONDS 1e9

static bool parse_flag(const char *text, void *field) {
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *(bool *)field = i % 2;
            return true;
        }
    }
    return false;
}

static bool parse_text(const char *text, void *field) {
    *(const char **)field = text;
    return *text;
}

/* Returns what follows the digits and any spaces, or NULL. */
static const char *parse_digits(const char *text, uint64_t *value) {
    char *rest;
    errno = 0;
    *value = strtoull(text, &rest, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? rest + strspn(rest, " ") : NULL;
}

static bool parse_within(const char *text, uint64_t least, uint64_t most, uint64_t *value) {
    const char *rest = parse_digits(text, value);
    return rest && !*rest && *value >= least && *value <= most;
}

static bool parse_count(const char *text, void *field) {
    return parse_within(text, 1, UINT32_MAX, field);
}

static bool parse_depth(const char *text, void *field) {
    return parse_within(text, 1, PROTO_MAX_IN_FLIGHT, field);
}

static bool parse_port(const char *text, void *field) {
    return parse_within(text, 1, UINT16_MAX, field);
}

static bool parse_descriptor(const char *text, void *field) {
    uint64_t number;
    bool parsed = parse_within(text, 0, INT_MAX, &number);
    *(int *)field = (int)number;
    return parsed;
}

static bool parse_group(const char *text, void *field) {
    const struct group *group = getgrnam(text);
    uint64_t number = group ? group->gr_gid : 0;
    bool parsed = group || parse_within(text, 0, NO_GROUP - 1, &number);
    *(gid_t *)field = (gid_t)number;
    return parsed;
}

static bool parse_seconds(const char *text, void *field) {
    char *rest;
    double seconds = strtod(text, &rest);
    if (*rest || !(seconds > 0 && seconds <= MAX_SECONDS))
        return false;
    *(uint64_t *)field = (uint64_t)ceil(seconds * 1000);
    return true;
}

static bool parse_percent(const char *text, struct amount *amount) {
    *amount = (struct amount){0};
    const char *rest = parse_digits(text, &amount->percent);
    return rest && strcmp(rest, "%") == 0 && amount->percent >= 1 && amount->percent <= 100;
}

static bool parse_bytes(const char *text, void *field) {
    static const char units[] = "KMGT";
    struct amount *amount = field;
    *amount = (struct amount){0};
    const char *rest = parse_digits(text, &amount->count);
    if (!rest || !amount->count || !*rest)
        return rest && amount->count;
    const char *unit = strchr(units, toupper((unsigned char)*rest));
    return unit && (!rest[1] || strcasecmp(rest + 1, "iB") == 0) &&
           !__builtin_mul_overflow(amount->count, UINT64_C(1) << 10 * (unit - units + 1),
                                   &amount->count);
}

static bool parse_size(const char *text, void *field) {
    return parse_percent(text, field) || parse_bytes(text, field);
}

/* An amount of 0 means "not given", so 0 is stored as one byte, which holds nothing either. */
static bool parse_size_or_none(const char *text, void *field) {
    return parse_size(strcmp(text, "0") == 0 || strcmp(text, "0%") == 0 ? "1" : text, field);
}

static bool parse_queue_bytes(const char *text, void *field) {
    return parse_bytes(text, field) &&
           ((struct amount *)field)->count >= 2 * PROTO_MAX_MESSAGE_BYTES;
}

static bool parse_portion(const char *text, void *field) {
    struct amount *amount = field;
    if (parse_percent(text, amount))
        return true;
    amount->percent = 0;
    return parse_count(text, &amount->count);
}

const struct value_kind value_flag = {NULL, "yes or no", parse_flag};
const struct value_kind value_dir = {"DIR", "a directory", parse_text};
const struct value_kind value_file = {"FILE", "a file", parse_text};
const struct value_kind value_device = {"INDEX|NAME", "an index or a name", parse_text};
const struct value_kind value_tuning = {"NAME=VALUE,...", "NAME=VALUE", parse_text};
const struct value_kind value_group = {"GROUP", "the name or number of a group", parse_group};
const struct value_kind value_descriptor = {"N", "an open descriptor", parse_descriptor};
const struct value_kind value_count = {"N", "a whole number above 0", parse_count};
const struct value_kind value_depth = {"N", "a number from 1 to 256", parse_depth};
const struct value_kind value_port = {"PORT", "a port from 1 to 65535", parse_port};
const struct value_kind value_seconds = {"SECONDS", "a number of seconds above 0", parse_seconds};
const struct value_kind value_queue_bytes = {"BYTES", "a size of at least 32M", parse_queue_bytes};
const struct value_kind value_size = {"SIZE", "a size above 0, such as 512M, 2GiB or 25%",
                                      parse_size};
const struct value_kind value_size_or_none = {"SIZE", "a size, such as 0, 512M, 2GiB or 25%",
                                              parse_size_or_none};
const struct value_kind value_portion = {"N", "a whole number above 0, or a share such as 25%",
                                         parse_portion};

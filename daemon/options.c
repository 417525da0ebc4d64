#include "daemon/options.h"

#include <ctype.h>
#include <fcntl.h>
#include <getopt.h>
#include <grp.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/bounds.h"
#include "proto/containers.h"
#include "proto/names.h"
#include "proto/text.h"

#define AT(field) offsetof(struct options, field)

/* Each lane takes a mapping, and Linux gives a process 65,530. */
#define DEFAULT_CLIENTS 8192
/* These allow 256 connections their most requests in flight, and 32 their most bytes. */
#define DEFAULT_USER_QUEUE 65536
#define DEFAULT_USER_QUEUE_BYTES (UINT64_C(4) << 30)
/* This is about thirty years, which keeps the milliseconds well within 64 bits. */
#define MAX_SECONDS 1e9

static bool parse_flag(const char *text, void *field) {
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1", NULL};
    int index = names_find_any_case(words, text);
    *(bool *)field = index % 2 == 1;
    return index >= 0;
}

static bool parse_text(const char *text, void *field) {
    *(const char **)field = text;
    return *text;
}

/* Returns what follows the digits and any spaces, or NULL. */
static const char *parse_digits(const char *text, uint64_t *value) {
    const char *rest = text_read_digits(text, value);
    return rest ? rest + strspn(rest, " ") : NULL;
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

/* A kind of value that an option takes. parse() sets the option's field, whose type it knows. */
struct value_kind {
    const char *label;  /* its name in the help, or NULL for a flag */
    const char *wanted; /* what an error message says that it must be */
    bool (*parse)(const char *text, void *field);
};

static const struct value_kind value_flag = {NULL, "yes or no", parse_flag};
static const struct value_kind value_dir = {"DIR", "a directory", parse_text};
static const struct value_kind value_file = {"FILE", "a file", parse_text};
static const struct value_kind value_device = {"INDEX|NAME", "an index or a name", parse_text};
static const struct value_kind value_tuning = {"NAME=VALUE,...", "NAME=VALUE", parse_text};
static const struct value_kind value_group = {"GROUP", "the name or number of a group",
                                              parse_group};
static const struct value_kind value_descriptor = {"N", "an open descriptor", parse_descriptor};
static const struct value_kind value_count = {"N", "a whole number above 0", parse_count};
static const struct value_kind value_depth = {"N", "a number from 1 to 256", parse_depth};
static const struct value_kind value_port = {"PORT", "a port from 1 to 65535", parse_port};
static const struct value_kind value_seconds = {"SECONDS", "a number of seconds above 0",
                                                parse_seconds};
static const struct value_kind value_queue_bytes = {"BYTES", "a size of at least 32M",
                                                    parse_queue_bytes};
static const struct value_kind value_size = {"SIZE", "a size above 0, such as 512M, 2GiB or 25%",
                                             parse_size};
static const struct value_kind value_size_or_none = {"SIZE", "a size, such as 0, 512M, 2GiB or 25%",
                                                     parse_size_or_none};
static const struct value_kind value_portion = {
    "N", "a whole number above 0, or a share such as 25%", parse_portion};

static const struct setting {
    const char *name;
    const struct value_kind *kind;
    size_t field;
    const char *help;
    const char *heading; /* the title of the help's section that starts here, or NULL */
} settings[] = {
    {"dir", &value_dir, AT(dir), "listen here (default: $XDG_RUNTIME_DIR/vkmill)", "Settings"},
    {"group", &value_group, AT(group), "let this group connect too", NULL},
    {"device", &value_device, AT(device), "use this device (default: the best)", NULL},
    {"cache-dir", &value_dir, AT(cache_dir),
     "keep compiled kernels here (default: ~/.cache/vkmill)", NULL},
    {"warm-up", &value_flag, AT(warm_up), "be ready only once the kernels are compiled", NULL},
    {"no-clock-hold", &value_flag, AT(no_clock_hold), "let an NVIDIA GPU's clock fall between jobs",
     NULL},
    {"no-polling", &value_flag, AT(no_polling), "keep no kernel on the GPU to wait for small jobs",
     NULL},
    {"metrics-port", &value_port, AT(metrics_port), "serve Prometheus metrics on 127.0.0.1", NULL},
    {"hang-timeout", &value_seconds, AT(hang_ms),
     "reset a device stuck this long (default: 30; CPU: 600)", NULL},
    {"idle-exit", &value_seconds, AT(idle_ms),
     "exit after this long with no client or named buffer", NULL},

    {"max-memory", &value_size, AT(memory), "device memory in all (default: 100%)", "Limits"},
    {"max-user-memory", &value_size, AT(user_memory), "device memory of one user", NULL},
    {"max-client-memory", &value_size, AT(client_memory), "device memory of one connection", NULL},
    {"max-spare-memory", &value_size_or_none, AT(spare_memory),
     "freed device memory kept ready (default: 10%)", NULL},
    {"max-shared", &value_size, AT(shared), "pinned memory in all (default: 50% of the RAM)", NULL},
    {"max-user-shared", &value_size, AT(user_shared), "pinned memory of one user", NULL},
    {"max-client-shared", &value_size, AT(client_shared), "pinned memory of one connection", NULL},
    {"max-spill", &value_size_or_none, AT(spill),
     "RAM for jobs too large for the device (default: 75%)", NULL},
    {"max-user-spill", &value_size_or_none, AT(user_spill), "such RAM for one user", NULL},
    {"max-clients", &value_count, AT(clients.count), "connections in all (default: 8192)", NULL},
    {"max-user-clients", &value_portion, AT(user_clients), "connections of one user", NULL},
    {"max-user-queue", &value_count, AT(user_queue), "jobs of one user (default: 65536)", NULL},
    {"max-user-queue-bytes", &value_queue_bytes, AT(user_queue_bytes),
     "messages of one user (default: 4G)", NULL},
    {"max-client-queue", &value_depth, AT(client_queue),
     "requests of one connection (default: 256)", NULL},

    {"no-import", &value_flag, AT(no_import), "copy shared buffers, as some drivers must",
     "For testing"},
    {"validate", &value_flag, AT(validate), "run Vulkan's validation layer, and fail if it objects",
     NULL},
    {"tune", &value_tuning, AT(tune), "change the kernels' tuning, as in look_back=0", NULL},

    {"config", &value_file, AT(config), "read settings (default: ~/.config/vkmill/vkmilld.conf)",
     "Only on the command line"},
    {"ready-fd", &value_descriptor, AT(ready_fd), "once ready, write a newline to N and close it",
     NULL},
    {"detach", &value_flag, AT(detach), "go on in the background once ready, with limits lifted",
     NULL},
    {"list-devices", &value_flag, AT(list_devices), "show the devices, and exit", NULL},
    {"help", &value_flag, AT(help), "show this, and exit", NULL},
    {"version", &value_flag, AT(version), "show the release, and exit", NULL},
};
#define COMMAND_LINE_ONLY 6 /* how many at the table's end the file may not set */

_Static_assert(COUNT(settings) <= 64, "each has a bit");

void options_print_help(void) {
    puts("Usage: vkmilld [OPTIONS]\n\n"
         "Holds one Vulkan device, and runs scans, sorts, reductions and softmaxes for any "
         "process.");
    for (const struct setting *setting = settings; setting < settings + COUNT(settings);
         setting++) {
        char flag[64];
        snprintf(flag, sizeof flag, "--%s %s", setting->name,
                 setting->kind->label ? setting->kind->label : "");
        if (setting->heading)
            printf("\n%s:\n", setting->heading);
        printf("  %-28s  %s\n", flag, setting->help);
    }
    puts("\nA SIZE is bytes, with K, M, G or T in 1024s, or a share of the limit for all, as 25%.\n"
         "A user may have all the memory and connections, or with --group half of each.\n"
         "The configuration file has a line NAME = VALUE for each setting. Flags override it.\n\n"
         "SIGTERM, SIGINT and `vkmill stop` finish accepted work, then exit. SIGHUP does "
         "nothing.\n\n"
         "Exit status: 0 stopped as asked, 1 failure, 2 usage or bad configuration.");
}

static const struct setting *find_setting(const char *name, size_t length) {
    for (const struct setting *setting = settings; setting < settings + COUNT(settings);
         setting++) {
        if (name_is(setting->name, name, length))
            return setting;
    }
    return NULL;
}

static uint64_t bit_of(const struct setting *setting) {
    return UINT64_C(1) << (setting - settings);
}

static bool apply(struct options *options, const struct setting *setting, const char *dashes,
                  const char *value, struct error *error) {
    return setting->kind->parse(value, (char *)options + setting->field) ||
           BAD(error, "%s%s needs %s, not \"%s\"", dashes, setting->name, setting->kind->wanted,
               value);
}

bool options_configure(struct options *options, uint64_t *seen, const char *name, const char *value,
                       struct error *error) {
    const struct setting *setting = find_setting(name, strlen(name));
    if (!setting)
        return BAD(error, "unknown setting \"%s\"", name);
    if (setting >= settings + COUNT(settings) - COMMAND_LINE_ONLY)
        return BAD(error, "%s works only on the command line", name);
    if (*seen & bit_of(setting))
        return BAD(error, "%s is set twice", name);
    *seen |= bit_of(setting);
    if (setting->kind == &value_dir && value[0] != '/')
        return BAD(error, "%s needs a path that starts with /, not \"%s\"", name, value);
    struct options overridden;
    if (options->given & bit_of(setting))
        return apply(&overridden, setting, "", value, error);
    char *flag = options->file_flags + options->file_flags_size;
    size_t capacity = sizeof options->file_flags - options->file_flags_size;
    size_t length = (size_t)snprintf(flag, capacity, "--%s=%s", name, value);
    if (length >= capacity)
        return BAD(error, "the values are too long");
    char *equals = strchr(flag, '=');
    if (!apply(options, setting, "", equals + 1, error))
        return false;
    if (!setting->kind->label)
        *equals = '\0';
    if (setting->kind->label || *((bool *)options + setting->field))
        options->file_flags_size += strlen(flag) + 1;
    return true;
}

/* The XDG specification says to ignore a relative path. */
bool options_xdg_path(char path[PATH_MAX], const char *variable, const char *fallback,
                      const char *name) {
    const char *base = getenv(variable), *home = getenv("HOME");
    if (base && base[0] == '/')
        return snprintf(path, PATH_MAX, "%s/%s", base, name) < PATH_MAX;
    return home && home[0] == '/' &&
           snprintf(path, PATH_MAX, "%s/%s/%s", home, fallback, name) < PATH_MAX;
}

/* `word` is the option as it was typed. An abbreviation is refused, since a later release's option
 * could make it ambiguous. */
static bool take_flag(struct options *options, int code, const char *word, struct error *error) {
    const char *name = code == 'h' ? "--help" : word;
    size_t length = strcspn(name, "=");
    const struct setting *setting = name[1] == '-' ? find_setting(name + 2, length - 2) : NULL;
    if (!setting)
        return BAD(error, "unknown option %s", word);
    if (code == ':' || code == '?')
        return BAD(error, "--%s %s value", setting->name, code == ':' ? "needs a" : "takes no");
    options->given |= bit_of(setting);
    return apply(options, setting, "--", setting->kind->label ? optarg : "yes", error);
}

bool options_parse(struct options *options, int argc, char **argv, bool restarted,
                   struct error *error) {
    struct option known[COUNT(settings) + 1] = {0};
    for (size_t i = 0; i < COUNT(settings); i++)
        known[i] =
            (struct option){.name = settings[i].name, .has_arg = settings[i].kind->label != NULL};
    *options = (struct options){.group = NO_GROUP, .ready_fd = -1};
    if (options_xdg_path(options->default_cache_dir, "XDG_CACHE_HOME", ".cache", "vkmill"))
        options->cache_dir = options->default_cache_dir;

    for (int at = 1, code; (code = getopt_long(argc, argv, "+:h", known, NULL)) != -1;
         at = optind) {
        if (!take_flag(options, code, argv[at], error))
            return false;
    }
    if (optind < argc)
        return BAD(error, "unexpected argument \"%s\"", argv[optind]);
    if (restarted) {
        options->ready_fd = -1;
        options->detach = false;
    }
    return options->ready_fd < 0 || fcntl(options->ready_fd, F_GETFD) != -1 ||
           BAD(error, "--ready-fd needs an open descriptor, not \"%d\"", options->ready_fd);
}

static uint64_t resolve(struct amount amount, uint64_t whole, uint64_t default_percent) {
    uint64_t percent = amount.percent ? amount.percent : default_percent;
    if (amount.count)
        return amount.count;
    return MAX(whole / 100 * percent + whole % 100 * percent / 100, 1);
}

static uint64_t resolve_within(struct amount amount, uint64_t whole, uint64_t default_percent) {
    return MIN(resolve(amount, whole, default_percent), whole);
}

struct quotas options_quotas(const struct options *options, uint64_t device_bytes,
                             uint64_t host_bytes) {
    uint64_t user_percent = options->group == NO_GROUP ? 100 : 50;
    uint64_t memory = resolve_within(options->memory, device_bytes, 100);
    uint64_t shared = resolve(options->shared, host_bytes, 50);
    uint64_t spill = resolve_within(options->spill, host_bytes, 75);
    uint64_t clients = resolve(options->clients, DEFAULT_CLIENTS, 100);
    return (struct quotas){
        .memory = memory,
        .user_memory = resolve_within(options->user_memory, memory, user_percent),
        .client_memory = resolve_within(options->client_memory, memory, 100),
        .spare_memory = resolve_within(options->spare_memory, memory, 10),
        .shared = shared,
        .user_shared = resolve_within(options->user_shared, shared, user_percent),
        .client_shared = resolve_within(options->client_shared, shared, 100),
        .spill = spill,
        .user_spill = resolve_within(options->user_spill, spill, user_percent),
        .clients = clients,
        .user_clients = resolve_within(options->user_clients, clients, user_percent),
        .user_queue = options->user_queue ? options->user_queue : DEFAULT_USER_QUEUE,
        .user_queue_bytes = resolve(options->user_queue_bytes, DEFAULT_USER_QUEUE_BYTES, 100),
        .client_queue = options->client_queue ? options->client_queue : PROTO_MAX_IN_FLIGHT,
    };
}

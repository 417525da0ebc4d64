#include "client/cli/usage/checks.h"

#include <string.h>

#include "client/cli/files/destination.h"
#include "client/cli/files/number.h"
#include "client/cli/files/output.h"
#include "client/cli/job/missing.h"
#include "client/cli/job/roles.h"
#include "proto/names.h"

/* check_options() requires the required options, and gathers the traits of the step. */
static bool check_options(struct arguments *arguments, const struct flags *flags, const bool seen[],
                          struct error *error) {
    const struct operation *operation = arguments->operation;
    arguments->traits |= operation->traits;
    for (size_t i = 0; operation->options[i].name; i++) {
        const struct option_spec *spec = &operation->options[i];
        if (spec->required && seen[i] == (spec->required == REQUIRED_OR_NEXT && seen[i + 1]))
            return BAD(error, "%s needs %s%s", dashed(operation->name).text,
                       flag_usage(&flags->list[i], " or ").text, seen[i] ? ", and not both" : "");
        arguments->traits |= seen[i] ? spec->traits : 0;
        if (spec->choice_traits) {
            const char *name = seen[i] ? arguments->options[i].value.text : spec->choices[0];
            arguments->traits |= spec->choice_traits[names_find(spec->choices, name, strlen(name))];
        }
    }
    return true;
}

static bool check_packing(const struct layout_options *given, const char *prefix,
                          struct error *error) {
    return given->has_pack_axis == (given->layout.pack_lanes != 0) ||
           BAD(error, "--%spack-axis and --%spack-lanes go together", prefix, prefix);
}

/* --column is a number from 1, or a name. A name needs a header, and a name made of digits that is
 * not such a number needs --header. */
static bool check_column(const struct text_options *text, const char *prefix, struct error *error) {
    uint64_t number = 0;
    if (!text->column || text->header == HEADER_PRESENT)
        return true;
    if (number_form(text->column) != FORM_INTEGER)
        return !text->header ||
               BAD(error, "with --%sno-header, --%scolumn needs a number", prefix, prefix);
    return (!number_parse(text->column, VKM_U64, &number) && number) ||
           BAD(error, "--%scolumn: columns count from 1; for one that is named %s, give --%sheader",
               prefix, text->column, prefix);
}

static bool check_input(struct arguments *arguments, size_t index, struct error *error) {
    struct input *input = &arguments->inputs[index];
    const struct short_text prefix_text = input_prefix(arguments->operation, index);
    const char *prefix = prefix_text.text, *problem = missing_skip_problem(arguments, index);
    input->text.can_skip = !problem;
    if (problem && input->text.skip_missing)
        return BAD(error, "--%sskip-missing would %s", prefix, problem);
    const char *name = input_array_name(input);
    if (name)
        return *name || BAD(error, "@ needs a name after it; for a file, write ./@");
    if (!check_packing(&input->given, prefix, error) || !check_column(&input->text, prefix, error))
        return false;
    return input_format(input) != FORMAT_RAW || input_dtype(input) ||
           BAD(error, "%s: raw data needs --%sdtype", input_name(input), prefix);
}

/* check_flag() checks that the input that a flag describes is given, and that the flag suits it. */
static bool check_flag(const struct arguments *arguments, const struct flag *flag, bool seen,
                       struct error *error) {
    const struct input *input = &arguments->inputs[flag->input];
    const char *name = flag->name.text;
    if (seen && flag->input && !input->path)
        return BAD(error, "--%s needs %s", name,
                   input_label(arguments->operation, flag->input).text);
    if (arguments->operation && flag->id == FLAG_OUTPUT_PATH && !seen && input->path &&
        arguments->operation->inputs[flag->input].role == ROLE_PAYLOAD)
        return BAD(error, "%s needs --%s", input_label(arguments->operation, flag->input).text,
                   name);
    bool is_for_files = flag->id >= FLAG_FORMAT && flag->id <= FLAG_PACK_LANES &&
                        flag->id != FLAG_DTYPE && flag->id != FLAG_SHAPE;
    return !seen || !is_for_files || !input_array_name(input) ||
           BAD(error, "--%s is for a file, and %s is a named array; give such options to put", name,
               input->path);
}

/* Inputs can share a stream only as columns of one table. */
static bool check_streams(const struct arguments *arguments, struct error *error) {
    const struct input *inputs = arguments->inputs;
    for (size_t b = 1; b < OPERATION_MAX_INPUTS; b++) {
        for (size_t a = 0; a < b; a++) {
            if (inputs[a].path && inputs[b].path && inputs_share_stream(&inputs[a], &inputs[b]) &&
                !(inputs[a].text.column && inputs[b].text.column))
                return BAD(error,
                           "only one input can come from %s, not both %s and %s; name a file, or a "
                           "column for each",
                           input_name(&inputs[a]), input_label(arguments->operation, a).text,
                           input_label(arguments->operation, b).text);
        }
    }
    return true;
}

static bool check_inputs(struct arguments *arguments, const struct flags *flags, const bool seen[],
                         struct error *error) {
    const struct operation *operation = arguments->operation;
    struct input *inputs = arguments->inputs;
    if (!inputs[0].path && (!operation || operation->inputs[0].name))
        inputs[0].path = "-";
    if (operation)
        roles_imply(arguments);
    for (size_t i = 1; operation && operation->inputs[i].name; i++) {
        if (!inputs[i].path && !operation->inputs[i].optional)
            inputs[i].path = "-";
    }
    const struct chain_command *chain = arguments->chain;
    if (chain && chain->check && !chain->check(arguments, error))
        return false;
    for (size_t i = 0; i < flags->count; i++) {
        if (!check_flag(arguments, &flags->list[i], seen[i], error))
            return false;
    }
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        if (inputs[i].path && !check_input(arguments, i, error))
            return false;
    }
    return check_streams(arguments, error);
}

/* An operation that allows --scalar needs either that or its last input, unless it is unary. */
static bool check_second_operand(const struct arguments *arguments, struct error *error) {
    const vkm_arg *op = arguments_option(arguments, OPTION_OP);
    size_t last = arguments_scalar_input(arguments);
    const struct short_text label = input_label(arguments->operation, last),
                            subject = op ? short_text("--op %s", op->value.text)
                                         : dashed(arguments->operation->name);
    int given = (arguments->inputs[last].path != NULL) +
                (arguments_option(arguments, OPTION_SCALAR) != NULL);
    if (arguments->traits & TRAIT_UNARY)
        return !given || BAD(error, "%s takes neither %s nor --scalar", subject.text, label.text);
    return given == 1 || BAD(error, "%s needs %s or --scalar%s", subject.text, label.text,
                             given ? ", and not both" : "");
}

static bool outputs_collide(const char *a, const char *b) {
    if (path_array_name(a) || path_array_name(b))
        return a && b && strcmp(a, b) == 0;
    return destinations_collide(a, b);
}

static bool resolve_format(struct output *output) {
    if (path_array_name(output->path))
        return true;
    if (!output->format)
        output->format = output_format(output->path);
    return output->format != FORMAT_UNKNOWN;
}

static bool check_outputs(struct arguments *arguments, const char *default_name,
                          struct error *error) {
    struct output *result = &arguments->outputs[0];
    if (!result->name)
        result->name = default_name;
    if (result->format && path_array_name(result->path))
        return BAD(error, "--out-format is for a file, and %s is a named array", result->path);
    if (!resolve_format(result))
        return BAD(error, "the output's format is unknown: %s, or give --out-format",
                   OUTPUT_NAME_ADVICE);
    for (struct output *other = result + 1; other < result + OPERATION_MAX_OUTPUTS; other++) {
        if (other->name && !resolve_format(other))
            return BAD(error, "the format of --%s-out is unknown: %s", dashed(other->name).text,
                       OUTPUT_NAME_ADVICE);
        if (other->name && outputs_collide(result->path, other->path))
            return BAD(error, "the %s and the %s would both go to %s", result->name, other->name,
                       output_name(other->path));
    }
    const struct layout *layout = &result->layout.layout;
    if ((layout->has_strides || layout->pack_lanes) && result->format != FORMAT_RAW)
        return BAD(error, "an output with strides or packing must be raw");
    return check_packing(&result->layout, "out-", error);
}

static bool check_names(const struct arguments *arguments, struct error *error) {
    const struct admin_command *admin = arguments->admin;
    if (admin->max_names && !arguments->name_count)
        return BAD(error, "%s needs a NAME", admin->name);
    for (size_t i = 0; i < arguments->name_count; i++) {
        if (!*arguments->names[i])
            return BAD(error, "the name is empty");
    }
    return !admin->has_input || *arguments->names[0] != '@' ||
           BAD(error, "give the name without its @, which only marks it as an input");
}

bool checks_pass(struct arguments *arguments, const struct flags *flags, const bool seen[],
                 struct error *error) {
    const struct operation *operation = arguments->operation;
    const struct admin_command *admin = arguments->admin;
    if (admin)
        return check_names(arguments, error) &&
               (!admin->has_input || check_inputs(arguments, flags, seen, error)) &&
               (!admin->has_output || check_outputs(arguments, arguments->names[0], error));
    if (!operation)
        return BAD(error, "no command is given");
    return check_options(arguments, flags, seen, error) &&
           check_outputs(arguments, operation->outputs[0].name, error) &&
           check_inputs(arguments, flags, seen, error) &&
           (!arguments_scalar_input(arguments) || check_second_operand(arguments, error));
}

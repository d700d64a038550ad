#include "cli/command.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#define MOST_FLAGS 40
#define FIRST_CODE 256

static const struct flag help_flag = {"help", NULL, "show this help", 'h'};

static size_t gather_flags(const struct command *command, const struct flag *all[MOST_FLAGS])
{
    size_t count = 0;

    for (const struct flag *flag = command->flags; flag && flag->name && count < MOST_FLAGS - 1; flag++)
        all[count++] = flag;
    all[count++] = &help_flag;
    return count;
}

static void print_help(const struct command *command, const struct flag *const *flags, size_t count)
{
    printf("Usage: runmoat %s [OPTION...] %s\n\n%s.\n", command->name, command->operands, command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    printf("\nOptions:\n");
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *form = mem_printf("--%s %s", flags[i]->name, flags[i]->value ? flags[i]->value : "");

        printf("  %s %-22s %s\n", flags[i]->letter ? (char[]){'-', flags[i]->letter, ',', 0} : "   ", form,
               flags[i]->help);
    }
}

static int mistake(const struct command *command, struct error *err)
{
    return error_hint(err, "Usage: runmoat %s [OPTION...] %s. See \"runmoat %s --help\".", command->name,
                      command->operands, command->name);
}

static const struct flag *flag_for(int code, const struct flag *const *flags, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (code == FIRST_CODE + (int)i || code == flags[i]->letter)
            return flags[i];
    return NULL;
}

int call_parse(const struct command *command, int count, char **words, struct call *call, struct error *err)
{
    const struct flag *flags[MOST_FLAGS];
    struct option options[MOST_FLAGS + 1] = {0};
    size_t flag_count = gather_flags(command, flags);
    AUTO_BUF letters = {0};

    /* The leading "-" has operands come in order, and leaves argv as it is. */
    buf_printf(&letters, "-:");
    for (size_t i = 0; i < flag_count; i++) {
        options[i] = (struct option){flags[i]->name, flags[i]->value ? required_argument : no_argument, NULL,
                                     FIRST_CODE + (int)i};
        if (flags[i]->letter)
            buf_printf(&letters, "%c%s", flags[i]->letter, flags[i]->value ? ":" : "");
    }
    for (int code, at = 1; (code = getopt_long(count, words, letters.data, options, NULL)) != -1; at = optind) {
        const struct flag *flag = flag_for(code, flags, flag_count);

        if (flag == &help_flag && !call->mistaken) {
            print_help(command, flags, flag_count);
            return 1;
        }
        if (code == 1) {
            strings_add(&call->operands, optarg);
        } else if (flag) {
            strings_add(&call->flag_names, flag->name);
            strings_add(&call->flag_values, flag->value ? optarg : "");
        } else if (command->passes_on) {
            optind = at;
            break;
        } else if (!call->mistaken) {
            error_set(err, code == ':' ? "the option %s needs a value" : "unknown option %s", words[at]);
            call->mistaken = true;
        }
    }
    call->leading_operands = call->operands.count;
    if (call->mistaken)
        return mistake(command, err);
    while (optind < count)
        strings_add(&call->operands, words[optind++]);
    if ((int)call->operands.count < command->fewest)
        error_set(err, "missing %s", command->operands);
    else if (command->most >= 0 && (int)call->operands.count > command->most)
        error_set(err, "unexpected argument \"%s\"", call->operands.items[command->most]);
    else
        return 0;
    return mistake(command, err);
}

void call_free(struct call *call)
{
    config_free(&call->config);
    strings_free(&call->operands);
    strings_free(&call->flag_names);
    strings_free(&call->flag_values);
}

const char *call_next(const struct call *call, const char *name, size_t *at)
{
    while (*at < call->flag_names.count)
        if (strcmp(call->flag_names.items[(*at)++], name) == 0)
            return call->flag_values.items[*at - 1];
    return NULL;
}

const char *call_flag(const struct call *call, const char *name)
{
    const char *last = NULL;
    size_t at = 0;

    for (const char *value; (value = call_next(call, name, &at));)
        last = value;
    return last;
}

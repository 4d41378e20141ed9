#include "client/commands/help.h"

#include "client/commands/commands.h"

#include <string.h>

static void print_options(const struct option_spec *spec, FILE *out)
{
    for (; spec && spec->name; spec++) {
        AUTO_FREE char *form =
            xasprintf("%c%c%c --%s %s", spec->letter ? '-' : ' ', spec->letter ?: ' ',
                      spec->letter ? ',' : ' ', spec->name, spec->value ?: "");
        fprintf(out, "  %-27s  %s\n", form, spec->help);
    }
}

void help_print_overview(FILE *out)
{
    fputs("Usage: kperfctl [--socket PATH | --embedded] COMMAND ...\n\n"
          "Shows where a program's time went, and why its threads stalled.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < n_commands; i++)
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nOptions:\n", out);
    print_options(global_options, out);
    fputs("\nExamples:\n  kperfctl record --flame build.html -- make\n  kperfctl report\n"
          "  kperfctl record --help\n",
          out);
}

void help_print_command(const struct command *command, FILE *out)
{
    fprintf(out, "Usage: kperfctl %s %s\n\n%s\n", command->name, command->synopsis,
            command->summary);
    if (command->details)
        fprintf(out, "\n%s", command->details);
    fputs("\nOptions:\n", out);
    for (size_t i = 0; i < COMMAND_OPTION_LISTS_MAX; i++)
        print_options(command->options[i], out);
    print_options(global_options, out);
    fputs("\nExamples:\n", out);
    AUTO_FREE char *examples = xstrdup(command->examples);
    for (char *rest = examples, *line; (line = strsep(&rest, "\n")) && line[0];)
        fprintf(out, "  %s\n", line);
}

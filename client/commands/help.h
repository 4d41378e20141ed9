/* --help, from the commands' descriptions. */
#pragma once

#include "client/cli/command.h"

void help_print_overview(FILE *out);
void help_print_command(const struct command *command, FILE *out);

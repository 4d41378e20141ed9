/* The language server's loop. Messages are handled in their order, in one thread. */
#pragma once

#include "client/cli/command.h"

/* Returns the exit status that the protocol asks for, or an error. */
int lsp_serve(const struct arguments *arguments, struct error *error);

/* Runs kperfd-inspector, which reads the programs' files that kperfctl itself does not. */
#pragma once

#include "proto/base/error.h"

/* ARGUMENTS has a free place first, for the program's name, and ends in a null. What it prints goes
 * to the descriptor OUTPUT. */
int inspector_run(char **arguments, int output, struct error *error);

/* Probes all the code that a function's name stands for, and says what that leaves out. */
#pragma once

#include "daemon/code/module/module.h"
#include "daemon/code/name/naming.h"
#include "daemon/code/probe/answer.h"

int function_find(struct search *search, struct naming *naming, const struct module *module,
                  struct error *error);

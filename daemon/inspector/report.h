/* Prints a row for each module, and under it what would improve it. */
#pragma once

#include "daemon/inspector/examine.h"

void report_heading(pid_t pid, const struct inspected_process *process);
/* IS_HOSTS says that the module's path leads to the same file for us. */
void report_file(struct inspected_process *process, struct module *module, bool is_hosts);
void report_generated_code(const struct inspected_process *process, struct module *module);

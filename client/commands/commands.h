/* Every command, in the order that help lists them. */
#pragma once

#include "client/cli/command.h"

extern const struct command *const commands[];
extern const size_t n_commands;

extern const struct command record_command;
extern const struct command report_command __attribute__((weak));
extern const struct command export_command __attribute__((weak));
extern const struct command dump_command;
extern const struct command diff_command __attribute__((weak));
extern const struct command top_command __attribute__((weak));
extern const struct command trace_command __attribute__((weak));
extern const struct command stalls_command __attribute__((weak));
extern const struct command latency_command __attribute__((weak));
extern const struct command events_command __attribute__((weak));
extern const struct command doctor_command __attribute__((weak));
extern const struct command sessions_command __attribute__((weak));
extern const struct command stop_command __attribute__((weak));
extern const struct command save_command __attribute__((weak));
extern const struct command call_command;

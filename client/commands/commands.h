/* Every command, in the order that help lists them. */
#pragma once

#include "client/cli/command.h"

extern const struct command *const commands[];
extern const size_t n_commands;

extern const struct command record_command;
extern const struct command report_command;
extern const struct command annotate_command;
extern const struct command export_command;
extern const struct command dump_command;
extern const struct command diff_command;
extern const struct command top_command;
extern const struct command trace_command;
extern const struct command stalls_command;
extern const struct command latency_command;
extern const struct command events_command;
extern const struct command doctor_command;
extern const struct command sessions_command;
extern const struct command stop_command;
extern const struct command save_command;
extern const struct command serve_command;
extern const struct command call_command;
extern const struct command lsp_command;

#include "client/commands/commands.h"

const struct command *const commands[] = {
    &record_command, &report_command, &annotate_command, &export_command, &dump_command,
    &diff_command,   &top_command,    &trace_command,    &stalls_command, &latency_command,
    &events_command, &doctor_command, &sessions_command, &stop_command,   &save_command,
    &serve_command,  &call_command,   &lsp_command,
};

const size_t n_commands = ARRAY_LENGTH(commands);

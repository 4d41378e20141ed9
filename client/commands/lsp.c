#include "client/commands/commands.h"
#include "client/lsp/server.h"

const struct command lsp_command = {
    .name = "lsp",
    .synopsis = "[OPTION...]",
    .summary = "Show hot lines in an editor, as a language server",
    .details =
        "The editor runs this, and speaks the Language Server Protocol on its standard\n"
        "input and output. It shows the workspace's " DEFAULT_RECORDING ", or a live session.\n",
    .examples = "kperfctl lsp\n",
    .options = {(const struct option_spec[]){
        {"stdio", 0, NULL, "use standard input and output, which is the default"}, {0}}},
    .run = lsp_serve,
};

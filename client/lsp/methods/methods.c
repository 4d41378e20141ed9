#include "client/lsp/methods/methods.h"

#include "client/lsp/methods/handlers.h"
#include "proto/base/text.h"

static const struct lsp_method methods[] = {
    {"initialize", lifecycle_initialize},
    {"shutdown", lifecycle_shut_down},
    {"exit", lifecycle_exit},
    {"workspace/didChangeWorkspaceFolders", lifecycle_change_folders},
    {"textDocument/didOpen", sync_open},
    {"textDocument/didChange", sync_change},
    {"textDocument/didClose", sync_close},
    {"textDocument/inlayHint", marks_list_hints, .needs_figures = true},
    {"textDocument/codeLens", marks_list_lenses, .needs_figures = true},
    {"textDocument/hover", hover_describe, .needs_figures = true},
    {"textDocument/prepareCallHierarchy", functions_prepare, .needs_figures = true},
    {"callHierarchy/incomingCalls", functions_list_callers, .needs_figures = true},
    {"callHierarchy/outgoingCalls", functions_list_callees, .needs_figures = true},
    {"workspace/symbol", functions_list, .needs_figures = true},
    {"workspace/executeCommand", actions_execute},
    {"window/workDoneProgress/cancel", actions_cancel_task},
};

const struct lsp_method *lsp_method_find(const char *name)
{
    ARRAY_FOREACH (method, methods, ARRAY_LENGTH(methods))
        if (text_equal(method->name, name))
            return method;
    return NULL;
}

/* The methods of the protocol that the server knows. */
#pragma once

#include "client/lsp/methods/request.h"

struct lsp_method {
    const char *name;
    request_handler *handle;
    bool needs_figures; /* it waits until a recording has been read */
};

/* Null if there is none. */
const struct lsp_method *lsp_method_find(const char *name);

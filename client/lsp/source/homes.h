/* Which file here each recorded path stands for. docs/editors.md gives the rules. */
#pragma once

#include "client/lsp/source/workspace.h"
#include "proto/query/symbols.h"

/* It starts zeroed. */
struct homes {
    struct table by_recorded; /* for homes_find(), which gives real paths */
    struct table doubts;      /* by recorded path, as text: why a likely file is not its home */

    /* Private. */
    struct table paths;
};

void homes_seek(struct homes *homes, struct workspace *workspace, const struct frame_list *frames);
void homes_done(struct homes *homes);

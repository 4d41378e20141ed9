/* Source files, each as it is now and as it was when the recording was first shown on it. */
#pragma once

#include "client/lsp/source/align.h"
#include "proto/base/table.h"
#include "proto/wire/stack.h"

/* It is a value of a table, whose key is its real path. */
struct document {
    char *uri;        /* as the editor spells it; null unless it is open there */
    struct lines now; /* the editor's, or else the file's */

    /* From document_compare(). */
    struct lines then;
    struct alignment alignment;
    char *doubt; /* why even the older text may not be the one that ran; or null */

    /* Private. */
    uint64_t read_at; /* the file's time of change, if that is where the text is from */
};

struct document *documents_get(struct table *documents, const char *path);
/* For another recording. */
void documents_forget(struct table *documents);
void documents_done(struct table *documents);

static inline const char *document_path(const struct document *document)
{
    return table_key(document);
}

void document_edit(struct document *document, size_t start, size_t end, struct span text);
void document_close(struct document *document);

/* Call it before those below. FRAME is one that the recording has in this file. */
void document_compare(struct document *document, const struct stream_frame *frame,
                      uint64_t recorded_at);
/* The index that a recorded LINE has now, or ALIGN_LOST. */
uint32_t document_follow(const struct document *document, uint32_t line);
/* The same, or else that of the nearest line above that is left. */
uint32_t document_approach(const struct document *document, uint32_t line);
/* The recorded line that is now at INDEX, or 0. */
uint32_t document_recall(const struct document *document, uint32_t index);
/* Why its figures may be wrong, or null. */
const char *document_staleness(const struct document *document);
